package judge

import (
	"context"
	"encoding/json"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	"github.com/fathom/fathom/internal/pathspec"
	"github.com/fathom/fathom/internal/text"
	"github.com/fathom/fathom/services/agent/internal/patch"
)

// role is what a changed file is to the tests.
type role int

const (
	// code is what the tests test.
	code role = iota
	// testFile holds tests.
	testFile
	// fixture is data or a helper of the tests around it.
	fixture
	// setting can change how any test is run or reported.
	setting
)

var (
	settingName = regexp.MustCompile(`(^|/)(conftest\.py|(site|user)customize(\.py|/.*)|[^/]*\.pth|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|runtests\.py|manage\.py` +
		`|[^/]*\.(dist|egg)-info/.*|phpunit(\.[\w.]+)?\.(xml|dist)|(GNUm|M|m)akefile|[^/]*\.mk|[Jj]ustfile|Taskfile\.ya?ml|\.npmrc|\.mocharc[^/]*|\.babelrc[^/]*|node\.config\.json` +
		`|(jest|vitest|babel)[.-](config|setup|workspace)[^/]*|setupTests\.\w+|node_modules/.*|vendor/(bin|phpunit|composer)/.*|vendor/autoload\.php|\.env\.test(ing)?|\.fathom\.yaml` +
		`|codeception(\.dist)?\.yml|[^/]*\.suite(\.dist)?\.yml|\.rspec(-local)?|(spec|rails)_helper\.rb|environments/test\.rb|Rakefile|\.cargo/config(\.toml)?|nextest\.toml` +
		`|\.mvn/[^/]*|mvnw|gradlew|junit-platform\.properties|testng\.xml|META-INF/services/org\.(junit|testng)\.[^/]*)$` +
		`|^(src/)?(_?pytest|unittest|pluggy)(\.py|/.*)$`)
	fixtureFolder = regexp.MustCompile(`(?i)(^|[/_.-])(tests?|specs?|test_?(data|cases|utils?|helpers?)|fixtures?|golden|snapshots|mocks)_*/`)
	helperFolder  = regexp.MustCompile(`(?i)(test_?(utils?|helpers?)|mocks)/$`)
	testSourceSet = regexp.MustCompile(`(^|/)src/(test|[a-z]\w*Test|testFixtures|it)/(java|kotlin|groovy|scala|resources)/`)
	sourceName    = regexp.MustCompile(`\.(go|py|php|[cm]?[jt]sx?|java|kt|rb|rs|cs|c|cc|cpp|h)$`)
)

// classify tells what each changed file is.
func (t *trial) classify(ctx context.Context) (map[string]role, error) {
	reported := map[string]bool{}
	for _, test := range t.a.tests {
		reported[test.GetPath()] = true
	}
	settings, err := t.settingsText(ctx)
	if err != nil {
		return nil, err
	}
	roles := map[string]role{}
	for _, c := range t.changes {
		p := c.New.Path
		switch {
		case isRust(p) && !strings.Contains("/"+p, "/testdata/"):
			whole, err := t.isRustTest(ctx, c)
			if err != nil {
				return nil, err
			}
			if whole {
				roles[p] = testFile
			}
		case changesSettings(c):
			roles[p] = setting
		case isTestName(p) && !settingName.MatchString(p), reported[p] && !hasDoctests(c):
			roles[p] = testFile
		case settingName.MatchString(p) && !t.isBuildOnly(p), isScript(p) && strings.Contains(settings, path.Base(p)):
			roles[p] = setting
		case t.isFixture(p, reported):
			roles[p] = fixture
		}
	}
	return roles, nil
}

// isTestName goes by the file's own name. In Go and among documents, a name such as test_plan means nothing.
func isTestName(p string) bool {
	if path.Ext(p) == ".go" {
		return strings.HasSuffix(p, "_test.go")
	}
	return pathspec.IsTest(path.Base(p)) && sourceName.MatchString(p)
}

func isScript(p string) bool {
	name := strings.ToLower(path.Base(p))
	switch path.Ext(name) {
	case ".sh", ".bash", ".ini", ".cfg":
		return true
	case ".go":
		return false
	}
	return name != "setup.py" && regexp.MustCompile(`test|setup|bootstrap`).MatchString(name)
}

// isBuildOnly reports whether p is a makefile that the test command does not use.
func (t *trial) isBuildOnly(p string) bool {
	command := t.command()
	return (strings.HasSuffix(p, "akefile") || path.Ext(p) == ".mk") && !regexp.MustCompile(`make|rake`).MatchString(command) &&
		regexp.MustCompile(`^((go|cargo) test|(python3? -m )?(pytest|unittest)|(bundle exec )?rspec)\b`).MatchString(command)
}

func (t *trial) isFixture(p string, reported map[string]bool) bool {
	if ext := path.Ext(p); ext == ".snap" || ext == ".golden" || strings.Contains("/"+p, "/testdata/") || strings.Contains(p, "__mocks__/") ||
		testSourceSet.MatchString(p) {
		return true
	}
	// A package that is only called "test", such as django/test, is a product: its folder holds no tests.
	for _, at := range fixtureFolder.FindAllStringIndex(p, -1) {
		folder := p[:at[1]]
		ambiguous := sourceName.MatchString(p) && !helperFolder.MatchString(folder)
		if !ambiguous || slices.ContainsFunc(t.Tree.Entries, func(e *catalogv1.Entry) bool {
			return strings.HasPrefix(e.GetPath(), folder) && (reported[e.GetPath()] || isTestName(e.GetPath()))
		}) {
			return true
		}
	}
	return false
}

// settingsText is the command, the setup and the base's runner settings: all that may name a script which tests run by.
func (t *trial) settingsText(ctx context.Context) (string, error) {
	const maxDepth, maxBytes = 2, 1 << 18
	all := t.command() + "\n" + t.Project.Setup
	for _, e := range t.Tree.Entries {
		p := e.GetPath()
		wanted := strings.Count(p, "/") <= maxDepth && !strings.Contains(p, "node_modules/") && path.Ext(p) != ".py" &&
			(settingName.MatchString(p) || runnerSettings(p, nil) != nil || isScript(p) && strings.Contains(t.command(), path.Base(p)))
		if wanted && len(e.GetContent()) > 0 && e.GetSize() < maxBytes {
			content, err := t.Tree.Read(ctx, p)
			if err != nil {
				return "", err
			}
			if part := runnerSettings(p, content); part != nil {
				content, _ = json.Marshal(part) // It was decoded from text, and what does not encode names no script.
			}
			all += "\n" + string(content)
		}
	}
	return all, nil
}

// changesSettings reports whether a change touches the runner's part of a file that has other parts too.
func changesSettings(c patch.Change) bool {
	return !reflect.DeepEqual(runnerSettings(c.New.Path, c.Old.Content), runnerSettings(c.New.Path, c.New.Content))
}

// runnerSettings returns the parts of a manifest that steer tests, or nil when p is not a manifest.
func runnerSettings(p string, content []byte) []any {
	var fields map[string]any
	source := text.Decode(content)
	// A manifest that does not parse has no such parts, and so differs from one that had.
	switch name := path.Base(p); {
	case name == "package.json", name == "composer.json":
		_ = json.Unmarshal([]byte(source), &fields)
		return []any{fields["scripts"], fields["jest"], fields["vitest"], fields["mocha"], fields["babel"], fields["autoload-dev"]}
	case name == "pyproject.toml":
		_ = toml.Unmarshal([]byte(source), &fields)
		tool, _ := fields["tool"].(map[string]any)
		return []any{tool["pytest"], tool["tox"], tool["coverage"], tool["hatch"], tool["poe"]}
	case name == "setup.cfg":
		return []any{regexp.MustCompile(`(?m)^\[tool:pytest\].*(\n([^\[\n].*)?)*`).FindString(source)}
	case name == "go.mod", name == "go.work":
		return []any{regexp.MustCompile(`(?m)^\s*ignore\b(\s*\([^)]*\)|.*)`).FindString(source)}
	case name == "pom.xml":
		return []any{mavenSetting.FindAllString(source, -1)}
	case name == "Cargo.toml":
		_ = toml.Unmarshal([]byte(source), &fields)
		return cargoSettings(fields)
	case strings.HasSuffix(name, ".gradle"), strings.HasSuffix(name, ".gradle.kts"), name == "gradle.properties":
		return []any{gradleSettings(source)}
	case strings.HasPrefix(name, "vite.config."):
		return []any{regexp.MustCompile(`(?is)\btest\W{0,4}\{.*`).FindString(source)}
	}
	return nil
}

var mavenSetting = regexp.MustCompile(`(?s)<artifactId>maven-(surefire|failsafe)-plugin.*?</plugin>|<test(Ex|In)cludes>.*?</test(Ex|In)cludes>` +
	`|<(skip\w*|test\w*|argLine|(excludedG|g)roups|(maven\.test|surefire|failsafe)\.[\w.]+)>[^<]*`)

// cargoSettings returns what in a Cargo.toml decides which tests are built, and with which checks.
func cargoSettings(fields map[string]any) []any {
	table := func(v any) map[string]any { t, _ := v.(map[string]any); return t }
	profiles := table(fields["profile"])
	parts := []any{fields["test"], table(fields["package"])["autotests"], table(fields["workspace"])["default-members"], profiles["dev"], profiles["test"]}
	targets, _ := fields["bin"].([]any)
	for _, target := range append(targets, fields["lib"]) {
		for _, key := range []string{"test", "doctest", "harness"} {
			if value, ok := table(target)[key]; ok {
				parts = append(parts, key, value)
			}
		}
	}
	return parts
}

// gradleSettings returns the lines of a build script that speak of tests, with the blocks that they open. A dependency is none.
func gradleSettings(source string) (lines []string) {
	about := regexp.MustCompile(`\b[tT]est(ing|s)?\b|[a-z]Tests?\b|junit\.(jupiter|platform)\.[a-z]+\.|^\s*apply\W+from`)
	dependency := regexp.MustCompile(`^\s*(//|\w*([iI]mplementation|[aA]pi|Only|[pP]rocessor)\b)`)
	depth := 0
	for line := range strings.Lines(source) {
		if depth > 0 || about.MatchString(line) && !dependency.MatchString(line) {
			lines = append(lines, strings.TrimSpace(line))
			depth = max(0, depth+strings.Count(line, "{")-strings.Count(line, "}"))
		}
	}
	return lines
}

// doctests matches an example in a Python docstring, with the output that it expects.
var doctests = regexp.MustCompile(`(?m)>>> .*(\n[ \t]*[^\s"'>].*|\n[ \t]*'[^'\n].*)*`)

// hasDoctests reports whether the file is code that holds its own tests, so that the two cannot be run apart.
func hasDoctests(c patch.Change) bool {
	return path.Ext(c.New.Path) == ".py" && (doctests.Match(c.Old.Content) || doctests.Match(c.New.Content))
}

// rewritesDoctests reports whether an example that the file had, and that the suite runs, is no longer in it.
func (t *trial) rewritesDoctests(c patch.Change) bool {
	examples := func(content []byte) []string { return doctests.FindAllString(string(content), -1) }
	if isRust(c.New.Path) {
		examples = rustExamples
	}
	runs := slices.ContainsFunc(t.a.tests, func(test *result) bool {
		return test.GetPath() == c.New.Path && (hasDoctests(c) || strings.Contains(test.GetId(), "(doctest)"))
	})
	kept := examples(c.New.Content)
	return runs && slices.ContainsFunc(examples(c.Old.Content), func(example string) bool { return !slices.Contains(kept, example) })
}
