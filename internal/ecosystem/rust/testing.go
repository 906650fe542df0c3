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

//go:embed support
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
	var skip, tests []string
	for _, t := range s.Skip {
		// A whole program has no name to skip. Its empty line still has the next run use one thread.
		_, name, _ := strings.Cut(t.GetId(), "::")
		if t.GetRunner() == "cargo" {
			skip = append(skip, name+"\n")
		}
	}
	for _, t := range s.Tests {
		if t.GetRunner() == "cargo" {
			tests = append(tests, strings.Replace(t.GetId(), "::", "\t", 1)+"\n")
		}
	}
	for name, lines := range map[string][]string{"rust/skip": skip, "rust/tests": tests} {
		if len(lines) > 0 {
			job.SupportFiles[name] = []byte(strings.Join(lines, ""))
		}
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
		_, threaded := files[name+".threads"]
		reports = append(reports, readCargo(files[name], files[name+".files"], threaded))
	}
	return reports
}
