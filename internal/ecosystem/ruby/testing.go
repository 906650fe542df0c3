package ruby

import (
	"embed"
	"regexp"
	"strings"

	runnerv1 "github.com/fathom/fathom/gen/fathom/runner/v1"
	"github.com/fathom/fathom/internal/ecosystem"
)

//go:embed support
var support embed.FS

var calls = regexp.MustCompile(`(^bundle exec |^|/)(rspec( |$)|rake( (test|spec)\b|$)|rails test\b|` +
	`ruby .*(-I ?(\S+:)?(test|spec)\b|_(test|spec)\.rb))`)

func testing() ecosystem.Testing {
	return ecosystem.Testing{
		Runners: []string{"rspec", "minitest", "test-unit"},
		Calls:   calls,
		Filters: []string{"--example", "-n", "--name"},
		Support: support,
		Prepare: prepare,
	}
}

// prepare writes the selection as lists, since the reporters cannot load a library for JSON.
func prepare(job *runnerv1.Job, s ecosystem.Selection) {
	job.SupportFiles["ruby/only"] = list(s.Only)
	job.SupportFiles["ruby/skip"] = list(ids(s.Skip))
	job.SupportFiles["ruby/tests"] = list(ids(s.Tests))
}

func list(items []string) []byte { return []byte(strings.Join(items, "\x00")) }

func ids(tests []*ecosystem.Result) (all []string) {
	for _, t := range tests {
		all = append(all, t.GetId())
	}
	return all
}
