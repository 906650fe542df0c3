package locate

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/fathom/fathom/services/retrieval/internal/corpus"
)

// maxNamesakes is how many files a mention may fit equally well and still say something.
const maxNamesakes = 8

// frame is a stack frame that lies in a suspect file.
type frame struct {
	place
	weight float64
}

// directory finds files by the end of their path, since a ticket's paths are from another machine.
type directory struct {
	byName map[string][]*suspect
	// byModule is by the name without its extension, or for a package's own file by its folder.
	byModule map[string][]*suspect
}

func newDirectory(files []*suspect) directory {
	d := directory{map[string][]*suspect{}, map[string][]*suspect{}}
	for _, s := range files {
		name, module := path.Base(s.Path), path.Base(modulePath(s.Path))
		d.byName[name], d.byModule[module] = append(d.byName[name], s), append(d.byModule[module], s)
	}
	return d
}

func modulePath(file string) string {
	module := strings.TrimSuffix(file, path.Ext(file))
	if name := path.Base(module); name == "__init__" || name == "index" || name == "mod" {
		return path.Dir(module)
	}
	return module
}

// sharedTail counts the trailing elements that two paths share, and says whether that is all of either.
func sharedTail(a, b string) (n int, whole bool) {
	x, y := strings.Split(a, "/"), strings.Split(b, "/")
	for n < min(len(x), len(y)) && x[len(x)-1-n] == y[len(y)-1-n] {
		n++
	}
	return n, n == min(len(x), len(y))
}

// closest returns the files that share the longest tail with name, and how sure each match is.
func closest(files []*suspect, name string, pathOf func(string) string) (best []*suspect, certainty float64) {
	for _, s := range files {
		shared, whole := sharedTail(pathOf(s.Path), name)
		c := float64(shared)
		if whole {
			c += 0.5
		}
		if c > certainty {
			best, certainty = nil, c
		}
		if c == certainty {
			best = append(best, s)
		}
	}
	if len(best) == 0 || len(best) > maxNamesakes {
		return nil, 0
	}
	switch certainty {
	case 1: // The folders differ: it may be a library's file.
		certainty = 0.25
	case 1.5:
		certainty = 0.8
	default:
		certainty = 1
	}
	return best, certainty / float64(len(best))
}

// find resolves a path, or a dotted name that starts with a module.
func (d directory) find(name string) ([]*suspect, float64) {
	name = strings.TrimPrefix(path.Clean(name), "/")
	if files, certainty := closest(d.byName[path.Base(name)], name, path.Clean); files != nil {
		return files, certainty
	}
	parts := strings.FieldsFunc(name, func(r rune) bool { return r == '.' || r == '/' })
	for n := len(parts); n > 1; n-- {
		files, certainty := closest(d.byModule[parts[n-1]], strings.Join(parts[:n], "/"), modulePath)
		if files != nil && certainty*float64(len(files)) > 0.9 {
			// An import in an example says less than a path that someone typed.
			return files, certainty / 2
		}
		if strings.Contains(name, "/") {
			break // Only a dotted name goes on into a module's members.
		}
	}
	return nil, 0
}

// readPlaces credits the files that the ticket quotes, and those of its stack frames, the innermost most.
func (l *locator) readPlaces() {
	type located struct {
		place
		files     []*suspect
		certainty float64
	}
	var outerFirst, innerFirst []located
	known := map[string]located{}
	for _, p := range l.ticket.places {
		at, ok := known[p.name]
		if !ok {
			at.files, at.certainty = l.directory.find(p.name)
			known[p.name] = at
		}
		switch at.place = p; {
		case at.files == nil:
		case p.line == 0:
			for _, s := range at.files {
				s.raise(quotedPath, at.certainty, "the ticket names "+p.name)
			}
		case strings.HasSuffix(p.name, ".py"):
			outerFirst = append(outerFirst, at)
		default:
			innerFirst = append(innerFirst, at)
		}
	}
	slices.Reverse(outerFirst)
	depth := 0.0
	for _, at := range slices.Concat(outerFirst, innerFirst) {
		weight := at.certainty * (0.5 + 0.5/(1+depth/2))
		for _, s := range at.files {
			s.raise(stackFrame, weight, fmt.Sprintf("the ticket points at line %d", at.line))
			if depth < 0.5 {
				s.values[innermost] = max(s.values[innermost], at.certainty)
			}
			if len(s.frames) < maxNamesakes*maxNamesakes {
				s.frames = append(s.frames, frame{at.place, weight})
			}
		}
		if at.files[0].Role != corpus.Test {
			depth += at.certainty
		}
	}
}
