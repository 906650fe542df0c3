package ruby

import (
	"strings"

	"github.com/fathom/fathom/internal/ecosystem"
)

func layout() ecosystem.Layout {
	return ecosystem.Layout{
		Languages:  map[string]string{".rb": "Ruby"},
		Manifests:  []string{"Gemfile", ".rspec", "*.gemspec"},
		Frameworks: []ecosystem.Framework{{Name: "Rails", Pattern: `gem ['"]rails['"]`}},
		Module:     module,
		Test:       testCommand,
	}
}

func module(f ecosystem.Folder) (ecosystem.Module, bool) {
	m := ecosystem.Module{Dir: f.Dir, Name: strings.TrimSuffix(f.First("*.gemspec"), ".gemspec")}
	for _, r := range requirements("Gemfile", f.ReadAll("Gemfile", "*.gemspec")) {
		m.Requires = append(m.Requires, r.Name)
	}
	return m, true
}

func testCommand(f ecosystem.Folder, _ []ecosystem.Module) string {
	for p := range f.Files {
		if p == ".rspec" || strings.HasPrefix(p, "spec/") && strings.HasSuffix(p, "_spec.rb") {
			if f.Has("Gemfile") {
				return "bundle exec rspec"
			}
			return "rspec"
		}
	}
	return ""
}
