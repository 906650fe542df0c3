package project

import (
	"cmp"
	"path"
	"slices"
	"strings"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	"github.com/fathom/fathom/internal/ecosystem"
	"github.com/fathom/fathom/internal/ecosystem/known"
	"github.com/fathom/fathom/internal/pathspec"
)

// module is a module of any ecosystem.
type module struct {
	ecosystem.Module
	kind *ecosystem.Ecosystem
}

func isManifest(e *ecosystem.Ecosystem, file string) bool {
	return slices.ContainsFunc(e.Layout.Manifests, func(glob string) bool {
		matched, _ := path.Match(glob, path.Base(file)) // The globs are constants.
		return matched
	})
}

// findModules returns the modules in and below a folder, the innermost first. What lies among test data or installed
// packages is none.
func findModules(f ecosystem.Folder) (modules []*module) {
	var manifests []string
	for name, entry := range f.Files {
		foreign := entry.GetSkipKind() == catalogv1.SkipKind_SKIP_KIND_VENDORED || pathspec.IsTest(path.Dir(path.Dir(name))+"/")
		if !foreign && slices.ContainsFunc(known.All(), func(e *ecosystem.Ecosystem) bool { return isManifest(e, name) }) {
			manifests = append(manifests, entry.GetPath())
		}
	}
	f.Tree.Load(manifests...)
	for _, kind := range known.All() {
		seen := map[string]bool{}
		for _, file := range manifests {
			dir := path.Dir(file)
			if kind.Layout.Module == nil || seen[dir] || !isManifest(kind, file) {
				continue
			}
			seen[dir] = true
			if m, ok := kind.Layout.Module(f.Tree.In(dir)); ok {
				modules = append(modules, &module{m, kind})
			}
		}
	}
	depth := func(m *module) int { return len(strings.TrimPrefix(m.Dir, ".")) }
	slices.SortStableFunc(modules, func(a, b *module) int { return depth(b) - depth(a) })
	return modules
}

// TestFor returns the command that tests the modules which some files belong to, and those that depend on them.
// With always, it runs the project's own command too. A command that is configured is used as it is.
func (p *Project) TestFor(files *ecosystem.Files, changed []string, always bool) string {
	if p.main == nil {
		return p.Test
	}
	modules := findModules(files.In(p.subdir))
	touched := map[*module]bool{}
	for _, file := range changed {
		owner := p.owner(modules, file)
		isWorkspace := func(m *module) bool { return owner != nil && m.kind == owner.kind && m.Workspace == owner.Dir }
		switch {
		case isProse(file) && (owner == nil || slices.ContainsFunc(modules, isWorkspace)):
		case owner == nil:
			always = true
		default:
			touched[owner] = true
		}
	}
	addDependents(modules, touched)
	var commands []string
	if always {
		commands = append(commands, p.Test)
	}
	chosen := slices.DeleteFunc(modules, func(m *module) bool { return !touched[m] })
	return cmp.Or(ecosystem.All(distinct(append(commands, p.commands(files, chosen)...))), p.Test)
}

func isProse(file string) bool {
	return slices.Contains([]string{".md", ".mdx", ".rst", ".adoc"}, path.Ext(file))
}

func distinct(commands []string) (kept []string) {
	for _, command := range commands {
		if command != "" && !slices.Contains(kept, command) {
			kept = append(kept, command)
		}
	}
	return kept
}

// owner returns the innermost module around a file. Among those of one folder it prefers the file's own ecosystem,
// and then the project's main one.
func (p *Project) owner(modules []*module, file string) (best *module) {
	fit := func(m *module) int {
		switch {
		case m.kind.Owns(file), isManifest(m.kind, file):
			return 2
		case m.kind == p.main.kind:
			return 1
		}
		return 0
	}
	for _, m := range modules {
		if ecosystem.Within(file, m.Dir) && (best == nil || m.Dir == best.Dir && fit(m) > fit(best)) {
			best = m
		}
	}
	return best
}

// addDependents adds the modules that require one of the set, however indirectly.
func addDependents(modules []*module, set map[*module]bool) {
	uses := func(user, used *module) bool {
		if user.kind == used.kind && used.Name != "" && slices.Contains(user.Requires, used.Name) {
			// An example names the project as its users would, and so may get a published version.
			first, _, _ := strings.Cut(user.Dir, "/")
			return user.Workspace != "" || !slices.Contains([]string{"example", "examples", "doc", "docs"}, first)
		}
		// No manifest says whether a module's tests reach into another one inside its folder.
		inWorkspace := user.kind == used.kind && used.Workspace != "" && ecosystem.Within(user.Dir, used.Workspace)
		return user.Dir != used.Dir && ecosystem.Within(used.Dir, user.Dir) && !inWorkspace
	}
	queue := slices.DeleteFunc(slices.Clone(modules), func(m *module) bool { return !set[m] })
	for ; len(queue) > 0; queue = queue[1:] {
		for _, m := range modules {
			if !set[m] && uses(m, queue[0]) {
				set[m] = true
				queue = append(queue, m)
			}
		}
	}
}

// commands returns one command for each workspace among the modules, and for each module outside any.
func (p *Project) commands(files *ecosystem.Files, modules []*module) (commands []string) {
	type place struct {
		kind *ecosystem.Ecosystem
		dir  string
	}
	slices.SortStableFunc(modules, func(a, b *module) int { return strings.Compare(a.Dir, b.Dir) })
	var places []place
	members, whole := map[place][]ecosystem.Module{}, map[place]bool{}
	for _, m := range modules {
		at := place{m.kind, cmp.Or(m.Workspace, m.Dir)}
		if members[at] == nil {
			places = append(places, at)
		}
		members[at] = append(members[at], m.Module)
		whole[at] = whole[at] || at.dir == m.Dir
	}
	for _, at := range places {
		switch {
		case whole[at] && at == place{p.main.kind, p.main.Dir}:
			commands = append(commands, p.Test)
		case whole[at]:
			commands = append(commands, ecosystem.InFolder(at.dir, at.kind.Layout.Test(files.In(at.dir), nil)))
		default:
			commands = append(commands, ecosystem.InFolder(at.dir, at.kind.Layout.Test(files.In(at.dir), members[at])))
		}
	}
	return commands
}
