package deps

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/fathom/fathom/internal/disk"
)

// move says that what lay at from is now at to.
type move struct{ from, to string }

// moves are tried in order.
type moves []move

func (ms moves) path(path string) (string, bool) {
	for _, m := range ms {
		if disk.Within(path, m.from) {
			return m.to + path[len(m.from):], true
		}
	}
	return path, false
}

// pattern matches a moved path in a script or a setting, as its second group.
func (ms moves) pattern() *regexp.Regexp {
	var paths []string
	for _, m := range ms {
		paths = append(paths, regexp.QuoteMeta(strings.ToValidUTF8(m.from, "\uFFFD")))
	}
	return regexp.MustCompile(`(^|[^\w./-])(` + strings.Join(paths, "|") + `)([^\w.-]|$)`)
}

func (s Source) moves(c Copy) moves {
	var ms moves
	for _, origin := range s.Origins {
		ms = append(ms, move{origin, c.Seen})
	}
	return ms
}

// shape says, in globs, what of a folder a mirror must make itself. All else can be a link to the original.
type shape struct {
	// opened are the folders that hold the others.
	opened string
	// rewritten are the files that may name the project's path.
	rewritten string
	// dropped are caches, which tools must be able to write.
	dropped string
}

func shapeOf(kind Kind) shape {
	switch kind {
	case Node:
		return shape{opened: "{.bin,@*}", rewritten: ".bin/*", dropped: "{.cache,.tmp,.vite,.vite-temp,.vitest}"}
	case Virtualenv:
		return shape{
			opened:    "{bin,lib,lib/*,lib/*/site-packages}",
			rewritten: "{pyvenv.cfg,bin/*,lib/*/site-packages/{*.pth,*.egg-link,_*.py}}",
			dropped:   "lib/*/site-packages/__pycache__",
		}
	default:
		return shape{opened: "bin", rewritten: "bin/*"}
	}
}

// mirror rebuilds a dependency folder in the copy, for a sandbox that cannot mount it there.
type mirror struct {
	shape
	folder Folder
	copy   Copy
	moves  moves
	moved  *regexp.Regexp
}

func (s Source) mirror(f Folder, c Copy) mirror {
	ms := append(moves{{f.From, filepath.Join(c.Seen, f.Path)}, {s.Dir, c.Seen}}, s.moves(c)...)
	return mirror{shapeOf(f.Kind), f, c, ms, ms.pattern()}
}

// write makes the mirror. Packages become links to the original, which the command finds at original.
// If that is empty they are copied.
func (m mirror) write(ctx context.Context, original string) error {
	copier := disk.Copier{Retarget: m.retarget}
	return filepath.WalkDir(m.folder.From, func(from string, d fs.DirEntry, err error) error {
		name, below := strings.CutPrefix(from, m.folder.From+"/")
		if err != nil || !below {
			return err
		}
		to := filepath.Join(m.copy.Dir, m.folder.Path, name)
		is := func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) }
		if is(m.rewritten) {
			if script := disk.ReadSmall(from); script != nil && bytes.IndexByte(script, 0) < 0 {
				return disk.Create(to, bytes.NewReader(m.rewrite(script)), 0o755)
			}
		}
		switch {
		case d.IsDir() && is(m.opened):
			return os.Mkdir(to, 0o755)
		case is(m.dropped):
		case original == "" || d.Type() == fs.ModeSymlink:
			err = copier.Copy(ctx, from, to)
		default:
			err = os.Symlink(filepath.Join(original, name), to)
		}
		if err == nil && d.IsDir() {
			return fs.SkipDir
		}
		return err
	})
}

func (m mirror) rewrite(script []byte) []byte {
	var out []byte
	for {
		at := m.moved.FindSubmatchIndex(script)
		if at == nil {
			return append(out, script...)
		}
		to, _ := m.moves.path(string(script[at[4]:at[5]]))
		out, script = append(append(out, script[:at[4]]...), to...), script[at[5]:]
	}
}

// retarget leads a link into the copy if it led into the original project.
func (m mirror) retarget(link, target string) string {
	to, inside := m.moves.path(absolute(link, target))
	from, _ := m.moves.path(filepath.Dir(link))
	if relative, err := filepath.Rel(from, to); inside && err == nil {
		return relative
	}
	return to
}

func absolute(link, target string) string {
	if filepath.IsAbs(target) {
		return filepath.Clean(target)
	}
	return filepath.Join(filepath.Dir(link), target)
}
