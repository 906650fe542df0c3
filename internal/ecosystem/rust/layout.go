package rust

import (
	"path"
	"slices"

	"github.com/fathom/fathom/internal/ecosystem"
)

func layout() ecosystem.Layout {
	return ecosystem.Layout{
		Languages: map[string]string{".rs": "Rust"},
		Manifests: []string{manifest},
		Module:    module,
		Test:      testCommand,
	}
}

func readManifest(f ecosystem.Folder) ecosystem.Table { return ecosystem.TOML(f.Read(manifest)) }

func module(f ecosystem.Folder) (ecosystem.Module, bool) {
	fields := readManifest(f)
	m := ecosystem.Module{Dir: f.Dir, Name: fields.Table("package").Text("name")}
	for _, r := range requirements(manifest, f.Read(manifest)) {
		m.Requires = append(m.Requires, r.Name)
	}
	if fields["workspace"] != nil {
		// The dependencies that it declares for its members are not its own.
		m.Requires = nil
		for _, r := range declared(fields, "dependencies", "dev-dependencies", "build-dependencies") {
			m.Requires = append(m.Requires, r.Name)
		}
		return m, true
	}
	for dir := range ecosystem.Above(f.Dir) {
		root := f.Tree.In(dir)
		workspace := readManifest(root).Table("workspace")
		if workspace == nil {
			continue
		}
		excludes := func(excluded string) bool { return ecosystem.Within(root.Relative(f.Dir), path.Clean(excluded)) }
		if !slices.ContainsFunc(workspace.Texts("exclude"), excludes) {
			m.Workspace = dir
		}
		return m, true
	}
	// Without a workspace, a package inside another is a fuzzer, an example or a path dependency of that one.
	_, inside := f.Tree.Nearest(f.Dir, manifest)
	return m, !inside
}

func testCommand(f ecosystem.Folder, members []ecosystem.Module) string {
	switch {
	case !f.Has(manifest):
		return ""
	case len(members) > 0:
		command := "cargo test"
		for _, m := range members {
			command += " --package " + ecosystem.Quote(m.Name)
		}
		return command
	case readManifest(f)["workspace"] != nil:
		return "cargo test --workspace"
	}
	return "cargo test"
}
