package layout

import (
	"slices"
	"strings"
)

// Namespaces finds definitions by their full names, in languages whose files export them so.
type Namespaces struct {
	declared map[string][]string
	spaces   map[string]bool
}

// NewNamespaces reads the exports of a project, whose parts are joined by dots.
func NewNamespaces(project *Project) *Namespaces {
	n := &Namespaces{map[string][]string{}, map[string]bool{"": true}}
	for _, source := range project.Sources {
		for _, name := range source.Exports {
			if files := n.declared[name]; len(files) == 0 || files[len(files)-1] != source.Path {
				n.declared[name] = append(files, source.Path)
			}
			for i, c := range name {
				if c == '.' {
					n.spaces[name[:i]] = true
				}
			}
		}
	}
	return n
}

// Declaring returns the files that export a name, sorted.
func (n *Namespaces) Declaring(name string) []string { return n.declared[name] }

// Find returns the definition or the namespace with a full name. Of several files that declare it, those nearest to
// from count.
func (n *Namespaces) Find(from, name string) Module {
	if files := n.declared[name]; files != nil {
		return Member(Closest(from, files), name)
	}
	if !n.spaces[name] {
		return Module{}
	}
	return Module{Origin: Internal, Child: func(child string) Module { return n.Find(from, Join(name, child)) }}
}

// Member returns the module that is one name of some files.
func Member(files []string, name string) Module {
	if len(files) == 0 {
		return Module{}
	}
	return Module{Origin: Internal, Name: strings.Join(files, "\x00"), Files: files, Member: name}
}

// Join puts a name into a namespace, which may be the outermost.
func Join(namespace, name string) string {
	if namespace == "" {
		return name
	}
	return namespace + "." + name
}

// Enclosing returns a namespace and those around it, from the innermost to "".
func Enclosing(namespace string) (all []string) {
	for ; namespace != ""; namespace = namespace[:max(strings.LastIndexByte(namespace, '.'), 0)] {
		all = append(all, namespace)
	}
	return append(all, "")
}

// Closest returns from if it is among the files, and else those of them that share the most folders with it.
func Closest(from string, files []string) []string {
	if len(files) <= 1 {
		return files
	}
	if slices.Contains(files, from) {
		return []string{from}
	}
	for dir := range Ancestors(from) {
		if below := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !Holds(dir, file) }); len(below) > 0 {
			return below
		}
	}
	return nil
}

// Holds reports whether a file is somewhere below a folder.
func Holds(dir, file string) bool {
	return dir == "." || len(file) > len(dir) && file[len(dir)] == '/' && file[:len(dir)] == dir
}
