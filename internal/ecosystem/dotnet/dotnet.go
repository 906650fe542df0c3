// Package dotnet is the ecosystem of .NET projects.
package dotnet

import "github.com/fathom/fathom/internal/ecosystem"

// Ecosystem describes .NET.
func Ecosystem() *ecosystem.Ecosystem {
	return &ecosystem.Ecosystem{
		Name:    "dotnet",
		Install: install(),
		Layout:  ecosystem.Layout{Languages: map[string]string{".cs": "C#"}},
	}
}
