package csharp

import (
	"path"
	"strings"

	"github.com/fathom/fathom/internal/lang/layout"
)

const (
	// declared starts a full name that means nothing unless the repository has it.
	declared = "declared:"
	// globalUsings is the import path of all that a project's `global using` directives give. A file exports each of
	// its own as this and the namespace, with slashes.
	globalUsings = "global:"
)

// Rules returns how C# is linked.
func Rules() *layout.Rules {
	return &layout.Rules{
		Name:        "csharp",
		NewResolver: newResolver,
		Builtins:    ".Equals() .GetHashCode() .GetType() .HasFlag() .MemberwiseClone() .ReferenceEquals() .ToString() .<init>",
		Constructor: constructor,
		Closed:      true,
		Overloads:   true,
		Conversions: `
			bool Boolean
			byte short int long float double decimal
			short int long float double decimal
			char int long IComparable
			int Int32 long uint ulong short byte float double decimal IComparable
			long Int64 float double decimal IComparable
			float double
			double Double
			decimal Decimal
			string String IEnumerable ReadOnlySpan IComparable
			Type MemberInfo
			object`,
	}
}

type resolver struct {
	names *layout.Namespaces
	// usings maps the folder of a project to the namespaces that all its files use.
	usings map[string][]string
}

func newResolver(project *layout.Project) layout.Resolver {
	r := &resolver{layout.NewNamespaces(project), map[string][]string{}}
	for _, file := range project.Paths {
		if path.Ext(file) == ".csproj" {
			r.usings[path.Dir(file)] = nil
		}
	}
	for _, source := range project.Sources {
		for _, name := range source.Exports {
			if namespace, ok := strings.CutPrefix(name, globalUsings); ok {
				dir := r.project(source.Path)
				r.usings[dir] = append(r.usings[dir], strings.ReplaceAll(namespace, "/", "."))
			}
		}
	}
	return r.resolve
}

func (r *resolver) project(file string) string {
	for dir := range layout.Ancestors(file) {
		if _, ok := r.usings[dir]; ok {
			return dir
		}
	}
	return "."
}

func (r *resolver) resolve(from, name string) layout.Module {
	if name == globalUsings {
		return layout.Module{Origin: layout.Internal, Child: func(child string) layout.Module {
			for _, namespace := range r.usings[r.project(from)] {
				if found := r.find(from, layout.Join(namespace, child)); found.Member != "" {
					return found
				}
			}
			return layout.Module{}
		}}
	}
	name, optional := strings.CutPrefix(name, declared)
	if found := r.find(from, name); found.Origin == layout.Internal || optional {
		return found
	}
	return layout.Module{Origin: layout.External, Name: name}
}

func (r *resolver) find(from, name string) layout.Module {
	if strings.Contains(name, extensionMark) {
		return layout.Member(r.names.Declaring(name), name) // All are overloads of one another.
	}
	found := r.names.Find(from, name)
	if found.Child != nil {
		found.Child = func(child string) layout.Module { return r.find(from, layout.Join(name, child)) }
	}
	return found
}
