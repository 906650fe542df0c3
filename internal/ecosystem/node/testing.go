package node

import (
	"embed"
	"regexp"
	"strings"

	runnerv1 "github.com/fathom/fathom/gen/fathom/runner/v1"
	"github.com/fathom/fathom/internal/ecosystem"
)

//go:embed support/*js support/*.sh
var support embed.FS

const programs = `(jest|vitest|_?mocha|ava|tape?)`

var calls = regexp.MustCompile(`(^|/)` + programs + `( |$)|(^|/)(npm|yarn|pnpm) (run )?test\b|^node .*--test\b|` +
	`(^|/)(npx|nyc|c8) (\S+ )*` + programs + `( |$)`)

func testing() ecosystem.Testing {
	return ecosystem.Testing{
		Runners: []string{"node", "jest", "vitest", "mocha", "ava", "tape"},
		Calls:   calls,
		Filters: []string{"-t", "--test-name-pattern", "--testNamePattern", "--grep", "-g", "--fgrep", "--match"},
		Support: support,
		Shims:   map[string]string{"node": ""},
		Prepare: prepare,
		Read:    read,
	}
}

func prepare(job *runnerv1.Job, _ ecosystem.Selection) {
	// Vite refuses to load a file from outside the project, unless it lies in a folder of this name.
	for _, name := range []string{"vitest-reporter.mjs", "report.cjs", "titles.cjs"} {
		job.SupportFiles["node/node_modules/"+name] = job.GetSupportFiles()["node/"+name]
	}
}

// read reads what support/tap-reporter.cjs kept of each file that node-tap ran.
func read(result *runnerv1.Result, _ []ecosystem.Report) (reports []ecosystem.Report) {
	for _, name := range ecosystem.Named(result, "fathom-tap") {
		file, output, _ := strings.Cut(string(result.GetReports()[name]), "\n")
		reports = append(reports, ecosystem.ReadTAP(output, file))
	}
	return reports
}
