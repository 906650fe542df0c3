package python

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/fathom/fathom/internal/ecosystem"
)

// sampledTests is how many test files are read to tell which runner they are written for.
const sampledTests = 10

var (
	// packaging are the files that say what a project ships.
	packaging = []string{"pyproject.toml", "setup.cfg", "setup.py"}
	manifests = slices.Concat(packaging, []string{"requirements.txt", "requirements-dev.txt", "Pipfile", "tox.ini", "manage.py"})

	toxCommands    = regexp.MustCompile(`(?ms)^\[testenv\].*^commands\s*=`)
	pytestSettings = regexp.MustCompile(`(?m)^\[(tool[.:])?pytest\b`)
	declaredName   = regexp.MustCompile(`(?m)(?:^\s*|setup\(\s*)name\s*=\s*["']?([\w.-]+)`)
)

func layout() ecosystem.Layout {
	return ecosystem.Layout{
		Languages: map[string]string{".py": "Python"},
		Manifests: manifests,
		Frameworks: []ecosystem.Framework{
			{Name: "Django", Pattern: requires("django")},
			{Name: "FastAPI", Pattern: requires("fastapi")},
			{Name: "Flask", Pattern: requires("flask")},
		},
		Module: module,
		Test:   testCommand,
	}
}

// requires matches a requirement or an import of exactly this package, and not of a plug-in named after it.
func requires(name string) string {
	return `(^\s*|["']|name = |from )` + name + `\s*([<>=~!\["';.]|$)`
}

// canonical is a distribution's name in the form that its top package usually has.
func canonical(name string) string {
	return strings.NewReplacer("-", "_", ".", "_").Replace(strings.ToLower(name))
}

// distribution returns the name of the project in a folder, or "".
func distribution(f ecosystem.Folder) string {
	manifest := ecosystem.TOML(f.Read("pyproject.toml"))
	for _, table := range []ecosystem.Table{manifest.Table("project"), manifest.Table("tool", "poetry")} {
		if table.Text("name") != "" {
			return canonical(table.Text("name"))
		}
	}
	if m := declaredName.FindStringSubmatch(f.ReadAll("setup.cfg", "setup.py")); m != nil {
		return canonical(m[1])
	}
	return ""
}

func module(f ecosystem.Folder) (ecosystem.Module, bool) {
	m := ecosystem.Module{Dir: f.Dir, Name: distribution(f)}
	for _, name := range manifests {
		for _, r := range requirements(name, f.Read(name)) {
			m.Requires = append(m.Requires, r.Name)
		}
	}
	// A package may have a module called setup.py, and docs a list of requirements.
	return m, !f.Has("__init__.py") && (m.Name != "" || f.First("pyproject.toml", "manage.py") != "" || f.Dir == ".")
}

func testCommand(f ecosystem.Folder, _ []ecosystem.Module) string {
	var tests []string
	python := "python3"
	pytest := strings.Contains(f.ReadAll(manifests...), "pytest") || f.Has("pytest.ini")
	for p := range f.Files {
		name := path.Base(p)
		switch {
		case name == "conftest.py":
			pytest = true
		case path.Ext(name) == ".py" && (strings.HasPrefix(name, "test") || strings.HasSuffix(name, "_test.py")):
			tests = append(tests, p)
		case name == "__init__.py" && path.Dir(path.Dir(p)) == "src" && !f.Has("src/__init__.py"):
			python = "PYTHONPATH=src python3"
		}
	}
	switch {
	case f.Has("tests/runtests.py") && f.Has("django/__init__.py"):
		return "PYTHONPATH=. python3 tests/runtests.py"
	case len(tests) == 0 && (f.Has("pytest.ini") || pytestSettings.MatchString(f.ReadAll(manifests...))):
		return python + " -m pytest" // Its settings may name other files, or doctests.
	case len(tests) == 0 && toxCommands.MatchString(f.Read("tox.ini")):
		return "tox" // Only its commands know where the tests are.
	case len(tests) == 0:
		return ""
	case f.Has("manage.py") && !pytest:
		return python + " manage.py test"
	case pytest || slices.ContainsFunc(tests[:min(len(tests), sampledTests)], func(p string) bool { return needsPytest(p, f.Read(p)) }):
		return python + " -m pytest"
	}
	return unittest(f, python, tests)
}

func needsPytest(file, content string) bool {
	return !strings.Contains(content, "TestCase") || strings.Contains(content, "pytest") || strings.Contains(content, "\ndef test") ||
		!strings.HasPrefix(path.Base(file), "test")
}

// unittest returns a command that finds all the tests. Discovery enters packages only, and pytest finds the rest.
func unittest(f ecosystem.Folder, python string, tests []string) string {
	inPackages, inOneFolder := true, true
	for _, p := range tests {
		inOneFolder = inOneFolder && path.Dir(p) == path.Dir(tests[0])
		for dir := path.Dir(p); dir != "."; dir = path.Dir(dir) {
			inPackages = inPackages && isPackage(f.Tree, path.Join(f.Dir, dir))
		}
	}
	switch {
	case inPackages:
		return python + " -m unittest discover"
	case inOneFolder:
		return python + " -m unittest discover -s " + ecosystem.Quote(path.Dir(tests[0]))
	}
	return python + " -m pytest"
}

func isPackage(files *ecosystem.Files, dir string) bool {
	return files.Has(path.Join(dir, "__init__.py"))
}
