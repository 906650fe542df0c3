// Package deps brings installed dependencies into a job's copy, such that they cannot be changed and whatever in them
// points at the project's own code points at the copy.
package deps

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/fathom/fathom/internal/disk"
	"github.com/fathom/fathom/internal/fault"
	"github.com/fathom/fathom/services/runner/internal/layout"
	"github.com/fathom/fathom/services/runner/internal/sandbox"
)

// Kind is the ecosystem of a folder.
type Kind int

// The kinds of folder.
const (
	Node Kind = iota
	Virtualenv
	Vendor
)

// Folder is a folder of installed dependencies.
type Folder struct {
	Kind Kind
	// Path is its place in the project, and From where it really lies.
	Path, From string
}

// Bin returns the place in the project of the folder's programs.
func (f Folder) Bin() string {
	if f.Kind == Node {
		return f.Path + "/.bin"
	}
	return f.Path + "/bin"
}

// Source is a tree that dependencies were installed into: a checkout, or what a setup command left.
type Source struct {
	// Dir is where the tree lies. It has no links.
	Dir string
	// Origins are the paths that the tree had when the dependencies were installed.
	Origins []string
	Folders []Folder
}

// Find lists the dependency folders in dir that the manifest does not hold. Only a user's own checkout is trusted:
// there a folder may be a link to another place, and the active virtualenv may have any name.
func Find(dir string, manifest *layout.Manifest, trusted bool) []Folder {
	var candidates []Folder
	for _, parent := range homes(manifest) {
		candidates = append(candidates,
			Folder{Kind: Node, Path: path.Join(parent, "node_modules")}, Folder{Kind: Vendor, Path: path.Join(parent, "vendor")},
			Folder{Kind: Virtualenv, Path: path.Join(parent, ".venv")}, Folder{Kind: Virtualenv, Path: path.Join(parent, "venv")})
	}
	active, inside := strings.CutPrefix(disk.Real(os.Getenv("VIRTUAL_ENV")), dir+"/")
	if named := (Folder{Kind: Virtualenv, Path: active}); trusted && inside && !slices.Contains(candidates, named) {
		candidates = slices.Insert(candidates, 0, named)
	}
	var found []Folder
	for _, f := range candidates {
		place := filepath.Join(dir, f.Path)
		if info, err := os.Stat(place); err != nil || !info.IsDir() || tracked(manifest, f.Path) {
			continue
		}
		f.From = disk.Real(place)
		// A link counts only if it leads to a folder of the same kind: another commit's files may have made it.
		linked := trusted && disk.Real(filepath.Dir(place)) == filepath.Dir(place) && !disk.Within(dir, f.From) &&
			(f.Kind == Virtualenv || filepath.Base(f.From) == path.Base(f.Path))
		if (f.From == place || linked) && (f.Kind != Virtualenv || isPython(f.From)) {
			found = append(found, f)
		}
	}
	return found
}

// packageFile is a file beside which a package manager installs.
var packageFile = regexp.MustCompile(`^(package\.json|composer\.json|go\.mod|Gemfile|Cargo\.toml|pyproject\.toml|setup\.(py|cfg)|requirements.*|Pipfile|manage\.py|\.gitignore)$`)

// homes lists the folders that may hold dependencies, parents first: those near the root, and those of packages.
// Looking in every folder of a large tree would slow each job.
func homes(manifest *layout.Manifest) []string {
	const near = 3
	packages := map[string]bool{}
	for _, name := range manifest.Paths {
		if packageFile.MatchString(path.Base(name)) {
			packages[path.Dir(name)] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(manifest.Dirs), func(dir string) bool { return strings.Count(dir, "/") >= near && !packages[dir] })
}

func isPython(dir string) bool { return len(disk.Glob(dir, "pyvenv.cfg", "conda-meta")) > 0 }

// tracked reports whether the snapshot has its own folder at dir. One that only holds its place does not count.
func tracked(manifest *layout.Manifest, dir string) bool {
	return manifest.Has(dir) || slices.ContainsFunc(manifest.Below(dir), func(name string) bool {
		return !slices.Contains([]string{".gitignore", ".gitkeep", ".keep", ".htaccess"}, name[len(dir)+1:])
	})
}

// Copy is the job's copy of the tree.
type Copy struct {
	// Dir is where it lies, and Seen where the command finds it.
	Dir, Seen string
}

// Install copies the folders into the copy, where a setup command may change them.
func (s Source) Install(ctx context.Context, c Copy) error {
	return s.each(c, func(f Folder) error { return s.mirror(f, c).write(ctx, "") })
}

// Attach makes the folders appear in the copy, and returns the mounts that the sandbox needs for it.
// layers is a folder for what tools write into them.
func (s Source) Attach(ctx context.Context, c Copy, box sandbox.Sandbox, layers string) (mounts []sandbox.Mount, err error) {
	if s.Dir == c.Dir {
		return nil, nil // They were installed in the copy itself.
	}
	canMount := box.Kind() == sandbox.Bubblewrap
	dependents := sync.OnceValue(s.dependsOnWorkspace)
	err = s.each(c, func(f Folder) error {
		if canMount && slices.Contains(s.Origins, c.Seen) && f.From == filepath.Join(s.Dir, f.Path) {
			m := sandbox.Mount{From: f.From, To: filepath.Join(c.Seen, f.Path)}
			if f.Kind == Node { // Vite and Babel write their caches into it.
				m.Layer = filepath.Join(layers, strconv.Itoa(len(mounts)))
			}
			if m.Layer == "" || box.CanOverlay(ctx, m.From, m.Layer) {
				mounts = append(mounts, m)
				return nil
			}
		}
		// PHP and Node go by a file's real path, so through a link they would find the original project.
		if f.Kind == Vendor && isComposer(f.From) || f.Kind == Node && dependents() {
			return s.mirror(f, c).write(ctx, "")
		}
		m := sandbox.Mount{From: f.From, To: f.From}
		if canMount {
			m.To = filepath.Join("/fathom/deps", f.Path)
		}
		mounts = append(mounts, m)
		return s.mirror(f, c).write(ctx, m.To)
	})
	return mounts, err
}

func isComposer(dir string) bool {
	return disk.Exists(filepath.Join(dir, "composer/autoload_real.php"))
}

// each calls fn on each folder after making an empty one in its place in the copy.
func (s Source) each(c Copy, fn func(Folder) error) error {
	for _, f := range s.Folders {
		if f.Kind == Vendor && isComposer(f.From) && f.From != filepath.Join(s.Dir, f.Path) {
			return fault.Precondition("%s is a link, so Composer's autoloader would not load the copy that is tested: "+
				"run `composer install` into a real folder", f.Path)
		}
		err := disk.MkdirBelow(c.Dir, f.Path)
		if errors.Is(err, disk.ErrNotFolder) {
			continue // The patch has put something else where the package was.
		}
		if place := filepath.Join(c.Dir, f.Path); err == nil {
			err = errors.Join(disk.Remove(place), os.Mkdir(place, 0o755))
		}
		if err == nil {
			err = fn(f)
		}
		if err != nil {
			return fmt.Errorf("bringing in %s: %w", f.Path, err)
		}
	}
	return nil
}
