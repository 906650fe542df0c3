package php

import (
	"encoding/json"
	"maps"
	"path"
	"slices"

	"github.com/fathom/fathom/internal/lang/layout"
)

func packaging(project *layout.Project, _ layout.Resolver) (p layout.Packaging) {
	owned := project.Owned(func(dir string) bool { return project.Has(path.Join(dir, "composer.json")) })
	for dir, content := range project.Named("composer.json") {
		var manifest struct {
			Name, Version, Type string
			Require             map[string]string
			Dev                 map[string]string `json:"require-dev"`
		}
		_ = json.Unmarshal(content, &manifest) // The resolver has told of one that is not valid.
		for _, required := range []map[string]string{manifest.Require, manifest.Dev} {
			for _, name := range slices.Sorted(maps.Keys(required)) {
				p.Require(dir, name, required[name])
			}
		}
		if manifest.Type == "project" {
			continue // Applications share namespaces such as App, and nothing depends on them.
		}
		roots := p.Publish(dir, manifest.Name, manifest.Version)
		for _, source := range owned[dir] {
			for _, name := range source.Exports {
				roots[name] = layout.Member([]string{source.Path}, name)
			}
		}
	}
	return p
}
