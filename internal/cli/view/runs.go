package view

import (
	"fmt"
	"strings"

	agentv1 "github.com/fathom/fathom/gen/fathom/agent/v1"
	rpcv1 "github.com/fathom/fathom/gen/fathom/rpc/v1"
	"github.com/fathom/fathom/internal/text"
)

const (
	maxListedTests = 15
	maxTitleBytes  = 70
	failureBytes   = 3000
)

// Patch is the exact bytes of a run's patch.
func Patch(run *agentv1.Run) []byte {
	if raw := run.GetRawPatch(); len(raw) > 0 {
		return raw
	}
	return []byte(run.GetPatch())
}

// StepLine is a step in one line.
func StepLine(step *agentv1.Step) string {
	line := fmt.Sprintf("  %-9s %s", step.GetKind(), step.GetSummary())
	if u := step.GetUsage(); u != nil {
		line += fmt.Sprintf(" [%d tokens]", u.GetInputTokens()+u.GetOutputTokens())
	}
	return line
}

func standing(run *agentv1.Run) string {
	if run.GetState() == agentv1.RunState_RUN_STATE_FINISHED {
		return run.GetVerdict().String()
	}
	return word(run.GetState(), "RUN_STATE_")
}

// Runs lists runs.
func (p *Printer) Runs(runs []*agentv1.Run) {
	if len(runs) == 0 {
		return
	}
	rows := [][]string{{"ID", "KIND", "REPO", "RESULT", "TOKENS", "TITLE"}}
	for _, r := range runs {
		rows = append(rows, []string{
			r.GetId(), word(r.GetKind(), "RUN_KIND_"), r.GetSnapshot().GetRepo(), standing(r),
			fmt.Sprint(r.GetUsage().GetInputTokens() + r.GetUsage().GetOutputTokens()), text.Head(r.GetTitle(), maxTitleBytes),
		})
	}
	p.table(rows)
}

// Run reports a run. The patch that a model wrote comes last, so that `git apply` accepts the whole report.
func (p *Printer) Run(run *agentv1.Run, withPatch bool) {
	e := run.GetEvidence()
	p.section(standing(run), e.GetReason()+run.GetError())
	if e == nil && run.GetError() == "" {
		p.Printf("\n%s\n", standing(run))
	}
	p.section("Root cause", run.GetRootCause())
	p.section("Targets", changes(e.GetTargets(), run.GetPatch() != "")...)
	p.section("Regressions", changes(e.GetRegressions(), true)...)
	p.section("Flaky", some(e.GetFlaky())...)
	p.section("Findings", some(findings(e.GetFindings()))...)
	p.section("Output", text.Clip(e.GetFailureOutput(), failureBytes))
	if review := run.GetReview(); review.GetApproved() {
		p.section("Critic", "Approved. "+review.GetComments())
	} else if review != nil {
		p.section("Critic", "Not approved. "+review.GetComments())
	}
	p.section("Hand-over", run.GetHandover())
	p.section("Notes", e.GetNotes()...)
	p.section("Run "+run.GetId(), facts(run)...)
	if withPatch && run.GetPatch() != "" && run.GetKind() != agentv1.RunKind_RUN_KIND_VERIFY {
		p.Printf("\n")
		p.Raw(Patch(run))
	}
}

func facts(run *agentv1.Run) []string {
	e, u := run.GetEvidence(), run.GetUsage()
	lines := []string{fmt.Sprintf("snapshot: %s (%s)", run.GetSnapshot().GetRepo(), Revision(run.GetSnapshot()))}
	if e.GetCommand() != "" {
		lines = append(lines, fmt.Sprintf("tests: %s (%d passed, %d failing with and without the patch)", e.GetCommand(), e.GetPassed(), e.GetFailingOnBoth()))
	}
	if box := e.GetSandbox(); box != nil {
		lines = append(lines, "sandbox: "+box.GetName())
		for _, gap := range box.GetGaps() {
			lines = append(lines, "  gap: "+gap)
		}
		for _, granted := range box.GetGranted() {
			lines = append(lines, "  granted: "+granted)
		}
	}
	if u.GetModelCalls() > 0 {
		used := fmt.Sprintf("model: %s, %d tokens in and %d out", strings.TrimSpace(count(u.GetModelCalls(), "call")+" "+to(run.GetModel())), u.GetInputTokens(), u.GetOutputTokens())
		if u.GetEstimated() {
			used += " (estimated)"
		}
		lines = append(lines, used, fmt.Sprintf("attempts: %d", run.GetAttempts()))
	}
	if run.GetTraceId() != "" {
		lines = append(lines, "trace: "+run.GetTraceId())
	}
	return lines
}

func to(model string) string {
	if model == "" {
		return ""
	}
	return "to " + model
}

func changes(tests []*agentv1.TestChange, patched bool) []string {
	var lines []string
	for _, t := range tests {
		line := t.GetId() + ": " + outcome(t.GetBefore())
		if patched {
			line += " -> " + outcome(t.GetAfter())
		}
		lines = append(lines, line)
	}
	return some(lines)
}

func outcome(o agentv1.Outcome) string {
	if o == agentv1.Outcome_OUTCOME_UNSPECIFIED {
		return "absent"
	}
	return word(o, "OUTCOME_")
}

func some(lines []string) []string {
	if len(lines) <= maxListedTests {
		return lines
	}
	return append(lines[:maxListedTests:maxListedTests], fmt.Sprintf("and %d more", len(lines)-maxListedTests))
}

// Transcript shows all of a step.
func (p *Printer) Transcript(step *agentv1.Step) {
	p.Printf("\n===%s\n", StepLine(step))
	message := func(heading string, m *agentv1.Message) {
		lines := []string{m.GetText()}
		for _, call := range m.GetToolCalls() {
			lines = append(lines, call.GetName()+" "+call.GetArguments())
		}
		p.section(heading, lines...)
	}
	for _, m := range step.GetRequest() {
		message("Request, "+m.GetRole(), m)
	}
	message("Reply", step.GetReply())
	p.section("Output", step.GetToolOutput()+step.GetTestRun().GetOutput())
	p.section("Patch", step.GetCandidate().GetPatch())
	p.section("Refusal", step.GetCandidate().GetRefusal())
}

// Checks lists a diagnosis.
func (p *Printer) Checks(checks []*rpcv1.Check) {
	var rows [][]string
	for _, c := range checks {
		rows = append(rows, []string{c.GetName(), word(c.GetState(), "CHECK_STATE_"), c.GetDetail()})
	}
	p.table(rows)
}
