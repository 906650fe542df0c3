package php

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/fathom/fathom/internal/lang/facts"
	"github.com/fathom/fathom/internal/lang/layout"
)

// includeMark starts an import path that is a file's. Any other is the full name of a class, function or constant.
const includeMark = "include:"

// Rules returns how PHP is linked.
func Rules() *layout.Rules {
	return &layout.Rules{
		Name:        "php",
		IsConfig:    func(file string) bool { return path.Base(file) == "composer.json" },
		NewResolver: newResolver,
		Constructor: "__construct",
		Invoke:      "__invoke",
		FoldCase:    true,
		IsTest:      layout.TestsStartWith("test"),
		Ecosystem:   "composer",
		Packaging:   packaging,
	}
}

type resolver struct {
	project *layout.Project
	// declared maps a lower-case full name to the files that declare it, so no autoloader is needed to find one.
	declared   map[string][]string
	namespaces map[string]bool
	// autoloads maps the folder of a composer.json to its PSR-4 prefixes and their folders.
	autoloads map[string]map[string]folders
	// classmaps maps such a folder to the files and folders that it lists.
	classmaps map[string][]string
}

// folders is one folder or a list of them.
type folders []string

func (f *folders) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]string)(f))
}

func newResolver(project *layout.Project) layout.Resolver {
	r := &resolver{project, map[string][]string{}, map[string]bool{}, map[string]map[string]folders{}, map[string][]string{}}
	for _, source := range project.Sources {
		for _, name := range source.Exports {
			name = strings.ToLower(name)
			if !slices.Contains(r.declared[name], source.Path) {
				r.declared[name] = append(r.declared[name], source.Path)
			}
			for i, c := range name {
				if c == '\\' {
					r.namespaces[name[:i]] = true
				}
			}
		}
	}
	for dir, content := range project.Named("composer.json") {
		type autoload struct {
			PSR4            map[string]folders `json:"psr-4"`
			Classmap, Files []string
		}
		prefixes := map[string]folders{}
		manifest := struct {
			Autoload autoload `json:"autoload"`
			Dev      autoload `json:"autoload-dev"`
		}{autoload{PSR4: prefixes}, autoload{PSR4: prefixes}}
		if !json.Valid(content) {
			project.Unreadable = append(project.Unreadable, path.Join(dir, "composer.json"))
		}
		_ = json.Unmarshal(content, &manifest) // PHP writes an empty map as [], and the rest is still read.
		r.autoloads[dir] = prefixes
		r.classmaps[dir] = slices.Concat(manifest.Autoload.Classmap, manifest.Autoload.Files, manifest.Dev.Classmap, manifest.Dev.Files)
	}
	return r.resolve
}

func (r *resolver) resolve(from, name string) layout.Module {
	if file, ok := strings.CutPrefix(name, includeMark); ok {
		return r.include(from, file)
	}
	if mark, rest, ok := strings.Cut(name, ":"); ok {
		return r.byConvention(from, mark+":", rest)
	}
	key := strings.ToLower(name)
	candidates := r.declared[key]
	function, isFunction := strings.CutSuffix(name, facts.CallMark)
	switch {
	case len(candidates) > 0:
		if file, ok := r.choose(from, name, candidates); ok {
			return layout.Module{Origin: layout.Internal, Name: file, Files: []string{file}, Member: name}
		}
		return layout.Module{}
	case r.namespaces[key], isFunction && !strings.Contains(name, `\`):
		return layout.Module{Origin: layout.Builtin, Name: function}
	}
	return layout.Module{Origin: layout.External, Name: function}
}

// choose picks among the files that declare one name: the file itself, the one that the nearest composer.json
// would load, or the nearest.
func (r *resolver) choose(from, name string, candidates []string) (string, bool) {
	if slices.Contains(candidates, from) {
		return from, true
	}
	for dir := range layout.Ancestors(from) {
		for cut := len(name) - 1; cut >= 0 && len(candidates) > 1 && r.autoloads[dir] != nil; cut-- {
			for _, folder := range r.autoloads[dir][name[:cut]] {
				if file := path.Join(dir, folder, strings.ReplaceAll(name[cut:], `\`, "/")+".php"); slices.Contains(candidates, file) {
					return file, true
				}
			}
		}
		for _, listed := range r.classmaps[dir] {
			at := path.Join(dir, listed)
			if i := slices.IndexFunc(candidates, func(file string) bool { return file == at || layout.Holds(at, file) }); i >= 0 {
				return candidates[i], true
			}
		}
	}
	return layout.Nearest(from, candidates)
}

func (r *resolver) include(from, file string) layout.Module {
	for dir := range layout.Ancestors(from) {
		if found := path.Join(dir, file); r.project.Has(found) {
			return layout.File(found)
		}
		if file[0] == '.' {
			break
		}
	}
	if _, library, ok := strings.Cut(file, "vendor/"); ok {
		return layout.Module{Origin: layout.External, Name: "vendor/" + library}
	}
	return layout.Module{}
}
