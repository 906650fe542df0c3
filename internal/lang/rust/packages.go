package rust

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/fathom/fathom/internal/lang/layout"
)

func packaging(project *layout.Project, _ layout.Resolver) (p layout.Packaging) {
	r := newResolver(project)
	for dir := range project.Named("Cargo.toml") {
		m := r.manifests[dir]
		version, _ := m.Package.Version.(string)
		for above := range layout.Ancestors(dir + "/_") {
			if workspace := r.manifests[above]; workspace != nil {
				version = cmp.Or(version, workspace.Workspace.Package.Version)
			}
		}
		if project.Has(r.library(dir)) {
			p.Publish(dir, m.Package.Name, version)[m.crate()] = r.module(r.library(dir))
		}
		for _, dependencies := range []map[string]any{m.Dependencies, m.Dev, m.Workspace.Dependencies} {
			for _, name := range slices.Sorted(maps.Keys(dependencies)) {
				plain, _ := dependencies[name].(string)
				p.Require(dir, cmp.Or(setting(dependencies[name], "package"), name), cmp.Or(plain, setting(dependencies[name], "version")))
			}
		}
	}
	return p
}

// manifest is a Cargo.toml.
type manifest struct {
	Package struct {
		Name    string
		Version any
	}
	Lib          struct{ Name, Path string }
	Dependencies map[string]any
	Dev          map[string]any `toml:"dev-dependencies"`
	Workspace    struct {
		Package      struct{ Version string }
		Dependencies map[string]any
	}
}

func (m *manifest) crate() string {
	return strings.ReplaceAll(cmp.Or(m.Lib.Name, m.Package.Name), "-", "_")
}

// setting reads a key of a dependency that is written as a table.
func setting(dependency any, key string) string {
	table, _ := dependency.(map[string]any)
	value, _ := table[key].(string)
	return value
}
