package ruby

import (
	"embed"
	"regexp"

	"github.com/fathom/fathom/internal/ecosystem"
)

//go:embed support
var support embed.FS

func testing() ecosystem.Testing {
	return ecosystem.Testing{
		Runners: []string{"rspec"},
		Calls:   regexp.MustCompile(`(^|/)rspec( |$)|^bundle exec rspec\b`),
		Filters: []string{"--example"},
		Support: support,
	}
}
