package rust

import (
	"cmp"
	"embed"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	runnerv1 "github.com/fathom/fathom/gen/fathom/runner/v1"
	"github.com/fathom/fathom/internal/ecosystem"
)

//go:embed support/*.sh
var support embed.FS

func testing() ecosystem.Testing {
	return ecosystem.Testing{
		Runners: []string{"cargo"},
		Calls:   regexp.MustCompile(`(^|/)cargo test\b`),
		Support: support,
		Shims:   map[string]string{"cargo": "cargo.sh"},
		Prepare: prepare,
		Read:    read,
	}
}

func prepare(job *runnerv1.Job, s ecosystem.Selection) {
	job.Setup = cmp.Or(job.GetSetup(), build(job.GetCommand()))
	var skip string
	for _, t := range s.Skip {
		if _, name, ok := strings.Cut(t.GetId(), "::"); ok && t.GetRunner() == "cargo" {
			skip += name + "\n"
		}
	}
	if skip != "" {
		job.SupportFiles["cargo-skip"] = []byte(skip)
	}
}

// build returns a setup command that compiles the tests of a plain `cargo test`, or "" for any other command.
// Each job then starts from the unpatched tree's build, which no patch can alter, and compiles only what differs.
func build(command string) string {
	var ends []uint
	plain := true
	ecosystem.Walk(command, func(node syntax.Node) {
		call, ok := node.(*syntax.CallExpr)
		if !ok {
			return
		}
		words := ecosystem.Words(call)
		if at := slices.Index(words, "test"); at > 0 && words[0] == "cargo" {
			ends = append(ends, call.Args[at].End().Offset())
		} else {
			plain = plain && len(words) > 0 && words[0] == "cd"
		}
	})
	if !plain || len(ends) != 1 {
		return ""
	}
	// What does not compile is for the test command to report.
	return `[ ! -L "$HOME/.cargo/registry" ] || export CARGO_NET_OFFLINE=true` + "\n" +
		command[:ends[0]] + " --no-run" + command[ends[0]:] + "\nexit 0"
}

func read(result *runnerv1.Result, _ []ecosystem.Report) (reports []ecosystem.Report) {
	files := result.GetReports()
	for _, name := range ecosystem.Named(result, "fathom-cargo") {
		reports = append(reports, readCargo(files[name], files[name+".files"]))
	}
	return reports
}
