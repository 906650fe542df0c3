package golang

import (
	"embed"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	runnerv1 "github.com/fathom/fathom/gen/fathom/runner/v1"
	"github.com/fathom/fathom/internal/ecosystem"
)

//go:embed support/*.sh
var support embed.FS

func testing() ecosystem.Testing {
	return ecosystem.Testing{
		Runners:  []string{"go"},
		Calls:    regexp.MustCompile(`(^|/)go test\b`),
		Filters:  []string{"-run", "--run", "-test.run"},
		Support:  support,
		Shims:    map[string]string{"go": "go.sh"},
		Wrap:     wrap,
		Prepare:  prepare,
		Read:     read,
		Unit:     path.Dir,
		Isolated: true,
		Case:     regexp.MustCompile(`(?s)/.*`),
	}
}

// wrap also catches a go command that is named by its path.
func wrap(call []string) string {
	if len(call) > 1 && path.Base(call[0]) == "go" && call[1] == "test" {
		return `sh "$FATHOM_SUPPORT/go/go.sh" `
	}
	return ""
}

func prepare(job *runnerv1.Job, s ecosystem.Selection) {
	if skip := patterns(s.Skip); len(skip) > 0 {
		var lines strings.Builder
		for _, name := range slices.Sorted(maps.Keys(skip)) {
			lines.WriteString(name + " " + strings.Join(skip[name], "|") + "\n")
		}
		job.SupportFiles["go-skip"] = []byte(lines.String())
	}
	var wanted []string
	for _, tests := range patterns(s.Tests) {
		wanted = append(wanted, tests...)
	}
	if len(wanted) > 0 {
		slices.Sort(wanted)
		job.SupportFiles["go-run"] = []byte(strings.Join(wanted, "|"))
	}
}

// patterns returns what -run and -skip match these tests by, for each package.
func patterns(tests []*ecosystem.Result) map[string][]string {
	byPackage := map[string][]string{}
	for _, t := range tests {
		name, test, ok := strings.Cut(t.GetId(), "::")
		if ok && t.GetRunner() == "go" {
			byPackage[name] = append(byPackage[name], "^"+strings.ReplaceAll(regexp.QuoteMeta(test), "/", "$/^")+"$")
		}
	}
	return byPackage
}

func read(result *runnerv1.Result, _ []ecosystem.Report) (reports []ecosystem.Report) {
	for _, name := range ecosystem.Named(result, "fathom-go") {
		reports = append(reports, readGo(result.GetReports()[name]))
	}
	return reports
}
