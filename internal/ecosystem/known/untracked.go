package known

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fathom/fathom/internal/ecosystem"
)

// WithoutInstalled drops the untracked files of the checkout at dir that are installed dependencies, as if git ignored
// them. It also returns their folders. The runner takes such a folder from the checkout, where its programs work.
func WithoutInstalled(dir string, tracked, untracked []string) (rest, folders []string) {
	if len(untracked) == 0 {
		return nil, nil
	}
	isOwn := func(f ecosystem.Installed) bool {
		return f.Kind.MayBeSource || slices.ContainsFunc(tracked, func(name string) bool {
			// A file such as .gitkeep only holds the folder's place.
			return ecosystem.Within(name, f.Path) && !strings.HasPrefix(name, f.Path+"/.")
		})
	}
	for _, f := range FindInstalled(dir, packageFolders(tracked, untracked), true, isOwn) {
		before := len(untracked)
		untracked = slices.DeleteFunc(untracked, func(name string) bool { return ecosystem.Within(name, f.Path) })
		if len(untracked) < before {
			folders = append(folders, f.Path)
		}
	}
	return untracked, folders
}

// packageFolders lists the root and the folders of packages that have untracked files below them, parents first.
func packageFolders(tracked, untracked []string) []string {
	above := map[string]bool{".": true}
	for _, name := range untracked {
		for dir := path.Dir(name); !above[dir]; dir = path.Dir(dir) {
			above[dir] = true
		}
	}
	packages := map[string]bool{}
	for _, name := range slices.Concat(tracked, untracked) {
		dir := path.Dir(name)
		if dir != "." && above[dir] && MarksPackage(path.Base(name)) {
			packages[dir] = true
		}
	}
	return append([]string{"."}, slices.Sorted(maps.Keys(packages))...)
}
