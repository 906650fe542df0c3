// Package known is the table of the ecosystems that Fathom can test.
package known

import (
	"slices"
	"strings"
	"sync"

	"github.com/fathom/fathom/internal/ecosystem"
	"github.com/fathom/fathom/internal/ecosystem/cmake"
	"github.com/fathom/fathom/internal/ecosystem/dotnet"
	"github.com/fathom/fathom/internal/ecosystem/golang"
	"github.com/fathom/fathom/internal/ecosystem/jvm"
	"github.com/fathom/fathom/internal/ecosystem/makefile"
	"github.com/fathom/fathom/internal/ecosystem/node"
	"github.com/fathom/fathom/internal/ecosystem/php"
	"github.com/fathom/fathom/internal/ecosystem/python"
	"github.com/fathom/fathom/internal/ecosystem/ruby"
	"github.com/fathom/fathom/internal/ecosystem/rust"
)

// All returns every ecosystem. Where two fit a project equally well, the earlier one is taken. They must not be changed.
var All = sync.OnceValue(func() []*ecosystem.Ecosystem {
	return []*ecosystem.Ecosystem{
		golang.Ecosystem(),
		python.Ecosystem(),
		php.Ecosystem(),
		node.Ecosystem(),
		jvm.Ecosystem(),
		rust.Ecosystem(),
		ruby.Ecosystem(),
		cmake.Ecosystem(),
		dotnet.Ecosystem(),
		makefile.Ecosystem(),
	}
})

func find(match func(*ecosystem.Ecosystem) bool) *ecosystem.Ecosystem {
	at := slices.IndexFunc(All(), match)
	if at < 0 {
		return &ecosystem.Ecosystem{}
	}
	return All()[at]
}

// OfFile returns the ecosystem of a source file. For any other file it returns an empty one.
func OfFile(file string) *ecosystem.Ecosystem {
	return find(func(e *ecosystem.Ecosystem) bool { return e.Owns(file) })
}

// OfRunner returns the ecosystem of the runner that reported a test, or an empty one.
func OfRunner(runner string) *ecosystem.Ecosystem {
	return find(func(e *ecosystem.Ecosystem) bool { return slices.Contains(e.Testing.Runners, runner) })
}

// OfCall returns the ecosystem whose tests a command runs, or an empty one.
func OfCall(call []string) *ecosystem.Ecosystem {
	line := strings.Join(call, " ")
	return find(func(e *ecosystem.Ecosystem) bool { return e.Testing.Calls != nil && e.Testing.Calls.MatchString(line) })
}

// Unit returns the path by which the tests in a file are selected.
func Unit(file string) string {
	if unit := OfFile(file).Testing.Unit; unit != nil {
		return unit(file)
	}
	return file
}
