package node

import (
	"embed"
	"regexp"

	runnerv1 "github.com/fathom/fathom/gen/fathom/runner/v1"
	"github.com/fathom/fathom/internal/ecosystem"
)

//go:embed support/*js support/*.sh
var support embed.FS

const programs = `(jest|vitest|_?mocha)`

var calls = regexp.MustCompile(`(^|/)` + programs + `( |$)|(^|/)(npm|yarn|pnpm) (run )?test\b|^node .*--test\b|` +
	`(^|/)(npx|nyc|c8) (\S+ )*` + programs + `( |$)`)

func testing() ecosystem.Testing {
	return ecosystem.Testing{
		Runners: []string{"node", "jest", "vitest", "mocha"},
		Calls:   calls,
		Filters: []string{"-t", "--test-name-pattern", "--testNamePattern", "--grep", "-g", "--fgrep"},
		Support: support,
		Shims:   map[string]string{"node": ""},
		Prepare: prepare,
	}
}

func prepare(job *runnerv1.Job, _ ecosystem.Selection) {
	// Vite refuses to load a file from outside the project, unless it lies in a folder of this name.
	for _, name := range []string{"vitest-reporter.mjs", "report.cjs", "titles.cjs"} {
		job.SupportFiles["node/node_modules/"+name] = job.GetSupportFiles()["node/"+name]
	}
}
