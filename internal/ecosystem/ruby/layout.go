package ruby

import (
	"path"
	"regexp"
	"slices"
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

var (
	// testTask matches a Rakefile that has a task called test.
	testTask = regexp.MustCompile(`(?m)TestTask\.(new|create)\b[ (]*(:test\b|["']test["']|test:|do\b|\{|\)|$)|` +
		`\btask[ (]+(:test\b|test:)|\bHoe\.spec\b`)
	minitest = regexp.MustCompile(`(?i)\bminitest\b`)

	// testFiles are where Minitest's and test-unit's files lie by convention.
	testFiles = []struct{ dir, glob string }{
		{"test", "*_test.rb"}, {"test", "test_*.rb"}, {"test", "spec_*.rb"}, {"test", "*_spec.rb"}, {"spec", "*_spec.rb"},
	}
)

func testCommand(f ecosystem.Folder, _ []ecosystem.Module) string {
	bundle := ""
	if f.Has("Gemfile") {
		bundle = "bundle exec "
	}
	globs := testGlobs(f)
	setup := f.ReadAll("Gemfile", "*.gemspec", "spec/spec_helper.rb", "spec/helper.rb")
	onlyMinitest := minitest.MatchString(setup) && !strings.Contains(strings.ToLower(setup), "rspec")
	switch {
	case f.Has(".rspec"), slices.Contains(globs, "spec/**/*_spec.rb") && !onlyMinitest:
		return bundle + "rspec"
	case len(globs) > 0 && f.Has("bin/rails") && f.Has("config/application.rb"):
		return "bin/rails test"
	case testTask.MatchString(f.Read("Rakefile")):
		return bundle + "rake test"
	case len(globs) == 0:
		return ""
	}
	load := `Dir["` + strings.Join(globs, `", "`) + `"].sort.each { |file| require "./#{file}" }`
	return bundle + "ruby -Ilib -Itest -Ispec -e " + ecosystem.Quote(load)
}

// testGlobs returns the conventional patterns that match files of the project.
func testGlobs(f ecosystem.Folder) (globs []string) {
	for _, files := range testFiles {
		for name := range f.Tree.In(path.Join(f.Dir, files.dir)).Files {
			matched, _ := path.Match(files.glob, path.Base(name)) // The patterns are well formed.
			if matched && name != "test_helper.rb" && name != "spec_helper.rb" {
				globs = append(globs, files.dir+"/**/"+files.glob)
				break
			}
		}
	}
	return globs
}
