package php

import (
	"embed"
	"regexp"

	runnerv1 "github.com/fathom/fathom/gen/fathom/runner/v1"
	"github.com/fathom/fathom/internal/ecosystem"
)

//go:embed support
var support embed.FS

func testing() ecosystem.Testing {
	return ecosystem.Testing{
		Runners:    []string{"phpunit", "codeception"},
		Calls:      regexp.MustCompile(`(^|/)(phpunit|codecept run)( |$)|(^|/)composer (run )?test\b`),
		Filters:    []string{"--filter"},
		Support:    support,
		Read:       read,
		Separators: []string{" with data set "},
		Case:       regexp.MustCompile(`(?s) with data set .*`),
	}
}

func read(result *runnerv1.Result, _ []ecosystem.Report) (reports []ecosystem.Report) {
	files := result.GetReports()
	for _, name := range ecosystem.Named(result, "fathom-phpunit") {
		reports = append(reports, readPHPUnit(files[name], files[name+".junit"], result.GetExitCode()))
	}
	return reports
}
