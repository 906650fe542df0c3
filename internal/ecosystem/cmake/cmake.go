// Package cmake is the ecosystem of C and C++ projects.
package cmake

import "github.com/fathom/fathom/internal/ecosystem"

// Ecosystem describes C and C++.
func Ecosystem() *ecosystem.Ecosystem {
	return &ecosystem.Ecosystem{
		Name:    "cmake",
		Install: install(),
		Layout:  ecosystem.Layout{Languages: map[string]string{".c": "C", ".cc": "C++", ".cpp": "C++"}},
	}
}
