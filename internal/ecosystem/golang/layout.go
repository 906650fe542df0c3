package golang

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/fathom/fathom/internal/ecosystem"
)

func layout() ecosystem.Layout {
	return ecosystem.Layout{
		Languages: map[string]string{".go": "Go"},
		Manifests: []string{"go.mod", "go.work"},
		Frameworks: []ecosystem.Framework{
			{Name: "Gin", Pattern: `gin-gonic/gin v\S+\s*$`},
			{Name: "Echo", Pattern: `labstack/echo\S* v\S+\s*$`},
			{Name: "Fiber", Pattern: `gofiber/fiber\S* v\S+\s*$`},
			{Name: "chi", Pattern: `go-chi/chi\S* v\S+\s*$`},
		},
		Module:    module,
		Test:      testCommand,
		AnyFolder: true,
	}
}

func isModuleFile(file string) bool { return path.Base(file) == "go.mod" }

// used returns the folders of the modules that a folder's go.work names, from that folder.
func used(f ecosystem.Folder) (dirs []string) {
	work, err := modfile.ParseWork("go.work", []byte(f.Read("go.work")), nil)
	if err != nil {
		return nil
	}
	for _, use := range work.Use {
		if f.Has(path.Join(use.Path, "go.mod")) {
			dirs = append(dirs, path.Clean(use.Path))
		}
	}
	return dirs
}

func module(f ecosystem.Folder) (ecosystem.Module, bool) {
	content := f.Read("go.mod")
	m := ecosystem.Module{Dir: f.Dir, Name: modfile.ModulePath([]byte(content))}
	work, found := f.Tree.Nearest(path.Join(f.Dir, "go.mod"), "go.work")
	if found && slices.Contains(used(work), work.Relative(f.Dir)) {
		m.Workspace = work.Dir
	}
	// Outside a workspace, a module gets another's published version unless it replaces that.
	parsed := parseModule(content)
	for _, r := range parsed.Replace {
		m.Requires = append(m.Requires, r.Old.Path)
	}
	if m.Workspace != "" {
		for _, r := range parsed.Require {
			m.Requires = append(m.Requires, r.Mod.Path)
		}
		m.Requires = append(m.Requires, importedMembers(f, work)...)
	}
	return m, true
}

// importedMembers returns the modules of a workspace that the module in f imports. It need not require those.
func importedMembers(f, work ecosystem.Folder) (names []string) {
	var sources []string
	for name, entry := range f.Files {
		if path.Ext(name) == ".go" {
			sources = append(sources, entry.GetPath())
		}
	}
	f.Tree.Load(sources...)
	for _, dir := range used(work) {
		name := modfile.ModulePath([]byte(work.Read(path.Join(dir, "go.mod"))))
		if slices.ContainsFunc(sources, func(file string) bool { return strings.Contains(f.Tree.Read(file), `"`+name) }) {
			names = append(names, name)
		}
	}
	return names
}

func testCommand(f ecosystem.Folder, members []ecosystem.Module) string {
	// "./..." stops at the edge of a module, so each module of a workspace is named.
	dirs := used(f)
	if len(members) > 0 {
		dirs = nil
	}
	for _, m := range members {
		dirs = append(dirs, f.Relative(m.Dir))
	}
	if len(dirs) == 0 {
		return "go test ./..."
	}
	command := "go test"
	for _, dir := range dirs {
		command += " " + ecosystem.Quote("./"+path.Join(dir, "..."))
	}
	return command
}
