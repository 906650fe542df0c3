package judge

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/fathom/fathom/internal/ecosystem/rust/inline"
	"github.com/fathom/fathom/services/agent/internal/patch"
)

func isRust(p string) bool { return path.Ext(p) == ".rs" }

// isRustTest reports whether all of a Rust file is test code: an integration test, or a module that is declared for tests only.
func (t *trial) isRustTest(ctx context.Context, c patch.Change) (bool, error) {
	p := c.New.Path
	if dir, _, ok := strings.Cut("/"+p, "/tests/"); ok && t.Tree.Entry(path.Join(".", dir, "Cargo.toml")) != nil {
		return true, nil
	}
	if inline.Parse(c.Old.Content).OnlyTests() || !c.Old.Exists() && inline.Parse(c.New.Content).OnlyTests() {
		return true, nil
	}
	for module := strings.TrimSuffix(strings.TrimSuffix(p, ".rs"), "/mod"); module != "."; module = path.Dir(module) {
		dir := path.Dir(module)
		for _, parent := range []string{dir + ".rs", path.Join(dir, "mod.rs"), path.Join(dir, "lib.rs"), path.Join(dir, "main.rs")} {
			var content []byte
			// A file of the base is what the base declares it to be.
			if i := slices.IndexFunc(t.changes, func(o patch.Change) bool { return o.New.Path == parent }); i >= 0 && !c.Old.Exists() {
				content = t.changes[i].New.Content
			} else if len(t.Tree.Entry(parent).GetContent()) > 0 {
				var err error
				if content, err = t.Tree.Read(ctx, parent); err != nil {
					return false, err
				}
			}
			if inline.Parse(content).TestModule(path.Base(module)) {
				return true, nil
			}
		}
	}
	return false, nil
}

// divide sorts the changes into those to tests and those to code. A Rust file that holds both is split: each side
// gets the file with only its own part changed.
func (t *trial) divide() {
	for _, c := range t.changes {
		p := c.New.Path
		switch {
		case t.roles[p] != code:
			t.testChanges = append(t.testChanges, c)
			continue
		case !isRust(p) || !c.New.Exists():
			t.codeChanges = append(t.codeChanges, c)
			continue
		}
		before, after := inline.Parse(c.Old.Content), inline.Parse(c.New.Content)
		tests, rest := c, c
		if before.Code() != after.Code() || before.Tests() == after.Tests() {
			tests.New.Content = before.With(after, func(module string) bool { return t.addsTestsIn(p, module) })
			if before.Tests() != after.Tests() {
				rest.New.Content = after.With(before, func(string) bool { return false })
			}
			t.codeChanges = append(t.codeChanges, rest)
		}
		if joined := inline.Parse(tests.New.Content); joined.Tests() != before.Tests() || joined.Code() != before.Code() {
			t.testChanges, t.roles[p] = append(t.testChanges, tests), testFile
		}
	}
}

// addsTestsIn reports whether the patch adds a file with tests for a module that the file parent declares.
func (t *trial) addsTestsIn(parent, module string) bool {
	return slices.ContainsFunc(t.changes, func(c patch.Change) bool {
		below := func(dir string) bool {
			return c.New.Path == path.Join(dir, module+".rs") || strings.HasPrefix(c.New.Path, path.Join(dir, module)+"/")
		}
		return !c.Old.Exists() && (below(path.Dir(parent)) || below(strings.TrimSuffix(parent, ".rs"))) && inline.Parse(c.New.Content).Tests() != ""
	})
}

var (
	rustFence   = regexp.MustCompile("(?m)^[ \t]*//[/!] *```+(.*)\n((?:[ \t]*//[/!].*\n)*?)[ \t]*//[/!] *```")
	rustExample = regexp.MustCompile(`^(rust|should_panic|no_run|compile_fail|E\d+|edition\d+|[, \r])*$`)
)

// rustExamples returns the examples in a file's documentation that Cargo runs, each as its words.
func rustExamples(content []byte) (examples []string) {
	for _, m := range rustFence.FindAllStringSubmatch(string(content), -1) {
		if rustExample.MatchString(m[1]) {
			examples = append(examples, strings.Join(strings.Fields(m[1]+m[2]), " "))
		}
	}
	return examples
}
