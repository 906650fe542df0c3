// Package lang parses source files into definitions, imports and references. Each language is a package below this
// one, and a row of the table here.
package lang

import (
	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	"github.com/fathom/fathom/internal/lang/facts"
	"github.com/fathom/fathom/internal/lang/golang"
)

// Version changes whenever the same source would give other facts. It is part of the key of stored facts.
const Version = "0"

// SyntaxError is one place where a file is not valid. Lines count from 1.
type SyntaxError = facts.SyntaxError

// language is what can be done with one language. An error from either function means that the parser gave up.
type language struct {
	extract func(source string) (*catalogv1.FileFacts, error)
	check   func(source string) ([]SyntaxError, error)
}

func lookup(name string) language {
	switch name {
	case "go":
		return language{golang.Extract, golang.Check}
	case "json":
		return language{check: checkJSON}
	case "jsonc":
		return language{check: checkJSONC}
	case "yaml":
		return language{check: checkYAML}
	case "toml":
		return language{check: checkTOML}
	}
	return language{}
}
