package project_test

import (
	"strings"
	"testing"

	"github.com/fathom/fathom/internal/ecosystem"
	"github.com/fathom/fathom/internal/project"
	"github.com/fathom/fathom/internal/snapshot/snapshottest"
)

// Each archive's comment has lines of changed files, and after "=>" the command that tests them.
var monorepos = map[string]string{
	"Go modules without a workspace": `
a/a.go => (cd ./a && go test ./...) && (cd ./c && go test ./...)
b/b.go => cd ./b && go test ./...
b/b.go README.md => cd ./b && go test ./...
shared.json => (cd ./a && go test ./...) && (cd ./b && go test ./...) && (cd ./c && go test ./...)
b/testdata/m/m.go => cd ./b && go test ./...
-- a/go.mod --
module a
-- a/a.go --
-- b/go.mod --
module b
require a v1.0.0
-- b/testdata/m/go.mod --
module m
-- c/go.mod --
module c
replace a => ../a
`,
	"a Go workspace": `
a/a.go => go test ./a/... ./b/...
c/c.go => go test ./c/...
go.work => go test ./a/... ./b/... ./c/...
-- go.work --
use (
	./a
	./b
	./c
)
-- a/go.mod --
module x.org/a
-- b/go.mod --
module x.org/b
-- b/b.go --
import "x.org/a/inner"
-- c/go.mod --
module x.org/c
`,
	"a pnpm workspace": `
packages/core/index.js .changeset/fix.md => (cd ./packages/app && npm test) && (cd ./packages/core && npm test)
packages/other/index.js => cd ./packages/other && npm test
tsconfig.json => npm test
-- package.json --
{"scripts": {"test": "pnpm -r test"}}
-- pnpm-workspace.yaml --
packages: ["packages/*"]
-- packages/core/index.js --
-- packages/core/package.json --
{"name": "core", "scripts": {"test": "mocha"}}
-- packages/app/package.json --
{"name": "app", "scripts": {"test": "ava"}, "dependencies": {"core": "workspace:*"}}
-- packages/other/package.json --
{"name": "other", "scripts": {"test": "jest"}}
`,
	"a yarn workspace that is tested from its root": `
packages/core/index.js => npm test
-- package.json --
{"workspaces": {"packages": ["packages/*"]}, "scripts": {"test": "jest"}}
-- packages/core/index.test.js --
-- packages/core/package.json --
{"name": "core"}
`,
	"a Cargo workspace": `
crates/a/src/lib.rs => cargo test --package a --package b
crates/b/src/lib.rs => cargo test --package b
Cargo.toml => cargo test --workspace
-- Cargo.toml --
workspace.members = ["crates/*"]
-- crates/a/src/lib.rs --
-- crates/a/Cargo.toml --
package.name = "a"
-- crates/b/Cargo.toml --
package.name = "b"
dependencies.a.path = "../a"
`,
	"Maven's modules": `
core/src/main/java/A.java => mvn --batch-mode --fail-at-end --also-make --projects 'core,web' test
-- pom.xml --
<project><artifactId>all</artifactId><modules><module>core</module><module>web</module><module>cli</module></modules></project>
-- core/src/main/java/A.java --
-- core/pom.xml --
<project><artifactId>core</artifactId></project>
-- web/pom.xml --
<project><artifactId>web</artifactId><dependencies><dependency><artifactId>core</artifactId></dependency></dependencies></project>
-- cli/pom.xml --
<project><artifactId>cli</artifactId></project>
`,
	"a service with a front end": `
app.py => python3 -m pytest
web/page.js => (python3 -m pytest) && (cd ./web && npm test)
-- pyproject.toml --
-- app.py --
-- test_app.py --
-- web/package.json --
{"scripts": {"test": "vitest"}}
`,
	"a configured command": `
a/a.go => make all
-- .fathom.yaml --
test: make all
-- a/go.mod --
-- a/a.go --
-- b/go.mod --
`,
}

func TestAMonorepoRunsWhatAPatchTouchesAndItsDependents(t *testing.T) {
	for name, archive := range monorepos {
		tree := snapshottest.Archive(t, archive)
		p, err := project.Load(t.Context(), tree)
		if err != nil {
			t.Fatal(err)
		}
		cases, _, _ := strings.Cut(strings.TrimSpace(archive), "\n-- ")
		for line := range strings.SplitSeq(cases, "\n") {
			changed, want, _ := strings.Cut(line, " => ")
			got := p.TestFor(ecosystem.NewFiles(t.Context(), tree.Entries, tree), strings.Fields(changed), false)
			if got != want {
				t.Errorf("%s, %s:\n got %s\nwant %s", name, changed, got, want)
			}
		}
	}
}
