package cmake

import (
	"regexp"
	"slices"

	"github.com/fathom/fathom/internal/ecosystem"
)

// buildFolder has a name that no project keeps files under.
const buildFolder = "cmake-build-fathom"

var (
	languages = map[string]string{
		".c": "C", ".h": "C/C++", ".cc": "C++", ".cpp": "C++", ".cxx": "C++", ".hh": "C++", ".hpp": "C++", ".hxx": "C++",
	}
	// testSwitch matches the name of an option that has all the tests built.
	testSwitch = regexp.MustCompile(`(?i)^(\w*(BUILD|ENABLE|WITH)_?(UNIT_?)?|[a-z0-9]+_)?TEST(S|ING)?$`)
	negative   = regexp.MustCompile(`(?i)(^|_)(NO|SKIP|DISABLE)_`)
)

func layout() ecosystem.Layout {
	return ecosystem.Layout{Languages: languages, Manifests: []string{manifest}, Module: module, Test: testCommand}
}

// module takes only the outermost script for a module, since the scripts below it are parts of its build.
func module(f ecosystem.Folder) (ecosystem.Module, bool) {
	_, inside := f.Tree.Nearest(f.Dir, manifest)
	return ecosystem.Module{Dir: f.Dir}, !inside && testCommand(f, nil) != ""
}

func enablesTests(c command) bool {
	return c.name == "enable_testing" || c.name == "include" && c.subject() == "CTest"
}

func testCommand(f ecosystem.Folder, _ []ecosystem.Module) string {
	commands := parse(f.Read(manifest))
	if !slices.ContainsFunc(commands, enablesTests) {
		return ""
	}
	configure := "cmake -S . -B " + buildFolder
	for _, c := range commands {
		if c.name == "option" && testSwitch.MatchString(c.subject()) && !negative.MatchString(c.subject()) {
			configure += " -D" + c.subject() + "=ON"
		}
	}
	return configure + " && cmake --build " + buildFolder + " && ctest --test-dir " + buildFolder
}
