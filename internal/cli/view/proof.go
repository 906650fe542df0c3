package view

import (
	"strings"

	agentv1 "github.com/fathom/fathom/gen/fathom/agent/v1"
	"github.com/fathom/fathom/internal/text"
)

// Proof writes a proof as Markdown. All that a ticket, a model or a test wrote stands in code blocks, where it can
// neither mention anybody nor pass for Fathom's own words.
func (p *Printer) Proof(proof *agentv1.Proof) {
	e := proof.GetEvidence()
	block := func(heading string, lines ...string) {
		if body := strings.Join(lines, "\n"); body != "" {
			p.Printf("### %s\n\n%s\n", heading, text.Fence("text", body))
		}
	}
	block("Task", proof.GetTitle())
	block("Root cause", proof.GetRootCause())
	block("Verdict: "+e.GetVerdict().String(), e.GetReason())
	block("Targets", changes(e.GetTargets(), true)...)
	block("Regressions", changes(e.GetRegressions(), true)...)
	block("Flaky", some(e.GetFlaky())...)
	block("Findings", some(findings(e.GetFindings()))...)
	block("Notes", e.GetNotes()...)
	block("How it was tested", facts(&agentv1.Run{Snapshot: proof.GetBase(), Evidence: e})...)
	p.Printf("To run it again, export the proof with `fathom runs proof %s`, and give it to `fathom verify --proof`.\n", proof.GetRunId())
}
