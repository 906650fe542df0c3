// Package jvm is the ecosystem of the projects that Maven or Gradle builds.
package jvm

import (
	"path"
	"regexp"
	"strings"

	"github.com/fathom/fathom/internal/ecosystem"
)

const pom = "pom.xml"

var coordinates = regexp.MustCompile(`["']([\w.-]+:[\w.-]+)(?::([^"']+))?["']`)

// Ecosystem describes the JVM.
func Ecosystem() *ecosystem.Ecosystem {
	return &ecosystem.Ecosystem{
		Name:    "jvm",
		Install: install(),
		Layout:  layout(),
		Testing: testing(),
		Sides:   sides(),
		Dependencies: ecosystem.Dependencies{
			Read: requirements,
			Lacks: []ecosystem.Lack{
				{Pattern: regexp.MustCompile(`in offline mode and the artifact \S+ has not been downloaded`), Remedy: "mvn test"},
				{Pattern: regexp.MustCompile(`No cached version of \S+ available for offline mode`), Remedy: "gradle test"},
			},
		},
	}
}

func isGradleScript(file string) bool {
	return strings.HasSuffix(file, ".gradle") || strings.HasSuffix(file, ".gradle.kts")
}

func requirements(file, content string) (all []ecosystem.Requirement) {
	switch {
	case path.Base(file) == pom:
		for _, d := range readPOM(content).Dependencies {
			all = append(all, ecosystem.Requirement{Name: d.ArtifactID, Version: d.Version})
		}
	case isGradleScript(file):
		for _, m := range coordinates.FindAllStringSubmatch(content, -1) {
			all = append(all, ecosystem.Requirement{Name: m[1], Version: m[2]})
		}
	}
	return all
}
