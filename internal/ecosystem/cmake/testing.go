package cmake

import (
	"embed"
	"regexp"
	"strings"

	runnerv1 "github.com/fathom/fathom/gen/fathom/runner/v1"
	"github.com/fathom/fathom/internal/ecosystem"
)

const runner = "ctest"

//go:embed support
var support embed.FS

// caseMark holds GoogleTest's own name for one case of a parameterized or typed test.
var caseMark = regexp.MustCompile(` \[(\S+)\]$`)

func testing() ecosystem.Testing {
	return ecosystem.Testing{
		Runners:       []string{runner},
		Calls:         regexp.MustCompile(`(^|/)ctest( |$)`),
		Filters:       []string{"-R", "--tests-regex"},
		Support:       support,
		NeedsManifest: true,
		Shims:         map[string]string{"cmake": "cmake.sh", "ctest": "ctest.sh"},
		Prepare:       prepare,
		Read:          read,
		Case:          caseMark,
	}
}

func prepare(job *runnerv1.Job, s ecosystem.Selection) {
	job.SupportFiles["cmake/skip"] = names(s.Skip)
	job.SupportFiles["cmake/tests"] = names(s.Tests)
}

// names lists tests by the names that GoogleTest or CTest has for them.
func names(tests []*ecosystem.Result) []byte {
	var lines strings.Builder
	for _, t := range tests {
		_, name, _ := strings.Cut(t.GetId(), "::")
		if m := caseMark.FindStringSubmatch(name); m != nil {
			name = m[1]
		}
		if t.GetRunner() == runner {
			lines.WriteString(name + "\n")
		}
	}
	return []byte(lines.String())
}

func read(result *runnerv1.Result, _ []ecosystem.Report) (reports []ecosystem.Report) {
	files := result.GetReports()
	for _, name := range ecosystem.Named(result, "fathom-cmake") {
		reports = append(reports, readFailedBuild(string(files[name])))
	}
	for _, name := range ecosystem.Named(result, "fathom-ctest") {
		reports = append(reports, readCTest(string(files[name]), string(files[name+".cases"])))
	}
	return reports
}
