// Package makefile is the ecosystem of make, which tests the projects that no other ecosystem has a command for.
package makefile

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/fathom/fathom/internal/ecosystem"
)

var (
	names    = []string{"GNUmakefile", "Makefile", "makefile"}
	testRule = regexp.MustCompile(`(?m)^(test|check)\s*:`)
	// rule matches the targets, the prerequisites and the recipe of a rule.
	rule = regexp.MustCompile(`(?m)^([^\s:=#][^:=#\n]*)::?([^=\n].*)?\n((?:\t.*\n?|\n)*)`)
	// aboutTests matches a rule or a variable that is named for tests, and what changes how every recipe runs.
	aboutTests = regexp.MustCompile(`(?im)^([^\s:=#]*(test|check)[^:=\n]*[:+?]?[:=]|export |\.IGNORE|\.?SHELL).*\n((?:\t.*\n?)*)`)
	variable   = regexp.MustCompile(`\$\([^()]*\)`)
)

// Ecosystem describes make.
func Ecosystem() *ecosystem.Ecosystem {
	return &ecosystem.Ecosystem{
		Name:    "make",
		Layout:  ecosystem.Layout{Test: testCommand},
		Testing: ecosystem.Testing{Calls: regexp.MustCompile(`(^|/)make (test|check)\b`)},
		Sides:   ecosystem.Sides{Split: split, Scripts: scripts},
	}
}

func testCommand(f ecosystem.Folder, _ []ecosystem.Module) string {
	if m := testRule.FindStringSubmatch(f.ReadAll(names...)); m != nil {
		return "make " + m[1]
	}
	return ""
}

func isMake(call []string) bool { return path.Base(call[0]) == "make" }

// split sets what a makefile says of tests apart from how it builds the product, if the test command reads it.
func split(s *ecosystem.Scene, file string) (ecosystem.Parts, bool) {
	isMakefile := slices.Contains(names, path.Base(file)) || path.Ext(file) == ".mk"
	if !isMakefile || !s.Patched.Has(file) || !slices.ContainsFunc(s.Commands, isMake) {
		return ecosystem.Parts{}, false
	}
	steering := func(content string) []string {
		lines := aboutTests.FindAllString(content, -1)
		for _, call := range s.Commands {
			if isMake(call) {
				lines = append(lines, recipes(content, call[1:], false)...)
			}
		}
		return lines
	}
	before := steering(s.Base.Read(file))
	changesTests := func(version string) bool { return !slices.Equal(before, steering(version)) }
	return ecosystem.SplitHunks(s.Base.Bytes(file), s.Patched.Bytes(file), changesTests), true
}

func scripts(f ecosystem.Folder, call []string) []string {
	if !isMake(call) {
		return nil
	}
	return recipes(f.ReadAll(names...), call[1:], true)
}

// recipes returns the commands of some targets. With prerequisites, it adds a call of make for those.
func recipes(makefile string, targets []string, prerequisites bool) (commands []string) {
	for _, m := range rule.FindAllStringSubmatch(makefile, -1) {
		if !slices.ContainsFunc(strings.Fields(m[1]), func(target string) bool { return slices.Contains(targets, target) }) {
			continue
		}
		if prerequisites {
			commands = append(commands, "make "+variable.ReplaceAllString(m[2], ""))
		}
		for line := range strings.Lines(strings.ReplaceAll(m[3], "\\\n", " ")) {
			line = strings.ReplaceAll(strings.TrimSpace(line), "$(MAKE)", "make")
			commands = append(commands, variable.ReplaceAllString(strings.TrimLeft(line, "@+"), `"$$VARIABLE"`))
		}
	}
	return commands
}
