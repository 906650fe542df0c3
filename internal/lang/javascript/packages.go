package javascript

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fathom/fathom/internal/lang/layout"
)

func packaging(project *layout.Project, _ layout.Resolver) (p layout.Packaging) {
	r := newResolver(project)
	owned := project.Owned(func(dir string) bool { return r.packages[dir] != nil && r.packages[dir].Name != "" })
	for dir := range project.Named("package.json") {
		m := r.packages[dir]
		for _, required := range []map[string]string{m.Dependencies, m.DevDependencies, m.PeerDependencies} {
			for _, name := range slices.Sorted(maps.Keys(required)) {
				p.Require(dir, name, required[name])
			}
		}
		// Any file may be imported by its path, or through a pattern of "exports".
		paths := slices.Collect(maps.Keys(subpaths(m.Exports)))
		for _, source := range owned[dir] {
			file := strings.TrimPrefix(source.Path, dir+"/")
			stem := strings.TrimSuffix(strings.TrimSuffix(file, path.Ext(file)), "/index")
			paths = append(paths, "./"+file, "./"+stem, "./"+strings.TrimPrefix(stem, "src/"))
		}
		roots := map[string]layout.Module{}
		for _, within := range append(paths, ".") {
			if file := r.entry(dir, within[1:]); file != "" && path.Ext(file) != ".json" {
				roots[m.Name+within[1:]] = layout.File(file)
			}
		}
		if len(roots) > 0 {
			maps.Copy(p.Publish(dir, m.Name, m.Version), roots)
		}
	}
	return p
}
