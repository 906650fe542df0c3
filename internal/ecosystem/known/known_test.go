package known_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fathom/fathom/internal/ecosystem/known"
)

var manifests = []struct{ file, content, want string }{
	{"go.mod", "module m\nrequire a.org/b v1.2.0\n", "a.org/b v1.2.0"},
	{"requirements.txt", "# Why.\n-r base.txt\nFlask[async] >= 2  # web\nsix\r\n", "flask >= 2|six "},
	{"requirements/dev.in", "py-test==8 \\\n  --hash=sha256:0\n", "py_test ==8 (optional)"},
	{"pyproject.toml", "[project]\ndependencies = ['a>1']\n[dependency-groups]\ndev = ['b']\n", "a >1|b  (optional)"},
	{"setup.cfg", "[options]\ninstall_requires =\n    a>1\n    b\npython_requires = >=3\n", "a >1|b "},
	{"setup.py", "setup(name='x', install_requires=['a[b]>1', \"c\"], version='1')", "a >1|c "},
	{"uv.lock", "[[package]]\nname='a'\nversion='1'\n[[package]]\nname='own'\nversion='2'\nsource={editable='.'}\n", "a ==1 (optional)"},
	{"package.json", `{"version": "2", "devDependencies": {"a": "^1"}}`, "a ^1"},
	{"package-lock.json", `{"packages": {"": {"version": "2"}, "node_modules/@a/b": {"version": "1.0.0"}}}`, "@a/b 1.0.0 (optional)"},
	{"pnpm-lock.yaml", "packages:\n  '@a/b@1.0.0':\n  c@2.0.0(d@1.0.0):\n  c@3.0.0:\n", "@a/b 1.0.0 (optional)|c 2.0.0 || 3.0.0 (optional)"},
	{"yarn.lock", "\"@a/b@^1\":\n  version \"1.2.0\"\n\nc@npm:2:\n  version: 2.0.0\n", "@a/b 1.2.0 (optional)|c 2.0.0 (optional)"},
	{"composer.json", `{"require": {"php": "8", "a/b": "^1"}}`, "a/b ^1"},
	{"Cargo.toml", "[dependencies]\na = '1'\n[target.'cfg(unix)'.dependencies]\nb = {package = 'c', version = '2'}\n", "a 1|c 2"},
	{"pom.xml", "<project><dependencies><dependency><artifactId>a</artifactId><version>1</version></dependency></dependencies></project>", "a 1"},
	{"build.gradle.kts", `implementation("a.b:c:1")`, "a.b:c 1"},
	{"Gemfile.lock", "PATH\n  specs:\n    own (2)\n\nGEM\n  specs:\n    a (1)\n", "a 1"},
	{"README.md", "a==1", ""},
}

func requirements(file, content string) string {
	var all []string
	for _, e := range known.All() {
		if e.Dependencies.Read == nil {
			continue
		}
		for _, r := range e.Dependencies.Read(file, content) {
			all = append(all, fmt.Sprint(r.Name, " ", r.Version, map[bool]string{true: " (optional)"}[r.Optional]))
		}
	}
	slices.Sort(all)
	return strings.Join(all, "|")
}

func TestAManifestSaysWhatItRequires(t *testing.T) {
	for _, m := range manifests {
		if got := requirements(m.file, m.content); got != m.want {
			t.Errorf("%s: got %q, want %q", m.file, got, m.want)
		}
	}
}

func FuzzRequirements(f *testing.F) {
	for _, m := range manifests {
		f.Add(m.content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		for _, m := range manifests {
			if first, second := requirements(m.file, content), requirements(m.file, content); first != second {
				t.Fatalf("%s reads as %q, and then as %q", m.file, first, second)
			}
		}
	})
}
