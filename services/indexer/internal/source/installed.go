package source

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fathom/fathom/internal/ecosystem"
	"github.com/fathom/fathom/internal/ecosystem/known"
)

// withoutInstalled drops the untracked files that are installed dependencies, as if git ignored them. The runner takes such
// a folder from the checkout, where its programs work. As files of a snapshot they would not.
func (d *disk) withoutInstalled(t *Tree, untracked []string) []string {
	if len(untracked) == 0 {
		return nil
	}
	isOwn := func(f ecosystem.Installed) bool {
		return f.Kind.MayBeSource || slices.ContainsFunc(t.Files, func(tracked File) bool {
			// A file such as .gitkeep only holds the folder's place.
			return ecosystem.Within(tracked.Name, f.Path) && !strings.HasPrefix(tracked.Name, f.Path+"/.")
		})
	}
	for _, f := range known.FindInstalled(d.repo.WorkTree, packageFolders(t, untracked), true, isOwn) {
		before := len(untracked)
		untracked = slices.DeleteFunc(untracked, func(name string) bool { return ecosystem.Within(name, f.Path) })
		if len(untracked) < before {
			t.warn("%s holds installed dependencies and is left out, though git does not ignore it; tests still use it", f.Path)
		}
	}
	return untracked
}

// packageFolders lists the root and the folders of packages that have untracked files below them, parents first.
func packageFolders(t *Tree, untracked []string) []string {
	above := map[string]bool{".": true}
	for _, name := range untracked {
		for dir := path.Dir(name); !above[dir]; dir = path.Dir(dir) {
			above[dir] = true
		}
	}
	packages := map[string]bool{}
	note := func(name string) {
		dir := path.Dir(name)
		if dir != "." && above[dir] && known.MarksPackage(path.Base(name)) {
			packages[dir] = true
		}
	}
	for _, f := range t.Files {
		note(f.Name)
	}
	for _, name := range untracked {
		note(name)
	}
	return append([]string{"."}, slices.Sorted(maps.Keys(packages))...)
}
