// Package generic finds definitions in languages that have no parser here: by the keywords that start them, and by
// the indentation that ends them.
package generic

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	"github.com/fathom/fathom/internal/lang/facts"
	"github.com/fathom/fathom/internal/lang/layout"
	"github.com/fathom/fathom/internal/text"
)

// Languages are those that the rule is applied to.
const Languages = ` kotlin scala groovy clojure fsharp vb objc swift dart zig nim lua perl r julia haskell ocaml elixir erlang elm
	lisp fortran pascal solidity cython shell powershell awk tcl sql graphql thrift terraform starlark cmake vue svelte `

// Rules returns those of a language of which only definitions are known.
func Rules() *layout.Rules {
	return &layout.Rules{
		Name: "generic",
		NewResolver: func(*layout.Project) layout.Resolver {
			return func(string, string) layout.Module { return layout.Module{} }
		},
		Limit: "the graph has only the definitions of its language",
	}
}

const (
	modifiers = `(?:(?:@\w+|public|private|protected|internal|fileprivate|open|final|abstract|sealed|static|override|async|suspend|inline|export|pub|local|data|case|mutating|operator|infix|enum|annotation|class|implicit|lazy|mutable|rec)\s+)*`
	name      = `([\pL_][\pL\pN_]*(?:[.:-][\pL_][\pL\pN_]*)*[?!]?)`
	maxLine   = 400
)

type rule struct {
	kind    catalogv1.DefinitionKind
	pattern *regexp.Regexp
}

var rules = sync.OnceValue(func() []rule {
	starting := func(kind catalogv1.DefinitionKind, keywords string) rule {
		return rule{kind, regexp.MustCompile(`^` + modifiers + `(?:` + keywords + `)\s+(?:<[^>]*>\s*)?"?` + name + `(?:$|[^=\s]|\s+[^=\s]|\s*=\s*[^=])`)}
	}
	return []rule{
		starting(facts.Function, `(?i:function|sub|subroutine|procedure)|fun|func|fn|def|defp|defmacrop?|cpdef|proc|macro|\(defn-?|\(defun|\(defmacro|(?i:create\s+(?:or\s+replace\s+)?(?:function|procedure|trigger))`),
		starting(facts.Interface, `interface|protocol|trait|defprotocol|service|@protocol`),
		starting(facts.Enum, `enum(?:\s+class)?`),
		starting(facts.Struct, `struct|(?i:create\s+(?:or\s+replace\s+)?(?:table|view)(?:\s+if\s+not\s+exists)?)`),
		starting(facts.Class, `class|object|actor|extension|mixin|contract|library|defmodule|@interface|@implementation`),
		starting(facts.Type, `type|typealias|newtype`),
		{facts.Function, regexp.MustCompile(`^(?:local\s+)?` + name + `\s*(?:\(\)\s*[{(]|(?:=|<-)\s*function\s*\(|::\s)`)},
		{facts.Function, regexp.MustCompile(`^(?:static\s+)?(?:void|[A-Z]\w*(?:<.*>)?\??|int|bool|double)\s+(\w+)\(.*(?:\{|=>.*)$`)},
	}
})

// Extract returns the definitions of source.
func Extract(source string) (*catalogv1.FileFacts, error) {
	s := &scanner{Builder: facts.NewBuilder(), lines: text.Lines(source)}
	s.scan(0, len(s.lines), facts.Function, 0)
	return s.Finish(false), nil
}

type scanner struct {
	*facts.Builder
	lines []string
}

const maxNesting = 16

// scan defines what starts on some lines. A function there is of the given kind.
func (s *scanner) scan(from, to int, function catalogv1.DefinitionKind, depth int) {
	for i := from; i < to && depth < maxNesting; i++ {
		line := text.Head(strings.TrimSpace(s.lines[i]), maxLine)
		at := slices.IndexFunc(rules(), func(r rule) bool { return r.pattern.MatchString(line) })
		if at < 0 {
			continue
		}
		end := s.end(i, to)
		d := facts.Definition{
			Kind: rules()[at].kind, Name: strings.ReplaceAll(rules()[at].pattern.FindStringSubmatch(line)[1], ":", "."),
			Signature: strings.TrimRight(line, "{ "), StartLine: i + 1, EndLine: end,
		}
		inner := facts.Method
		if d.Kind == facts.Function {
			d.Kind, inner = function, facts.Function
		}
		s.Within(s.Define(d), func() { s.scan(i+1, end, inner, depth+1) })
		i = end - 1
	}
}

var closing = regexp.MustCompile(`^(?:[})\]]|(?i:end)\b|@end)`)

// end returns the last line, counted from 1, of what starts at a line: all that is indented further, and what closes it.
func (s *scanner) end(start, limit int) int {
	indent := func(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
	last := start
	for i := start + 1; i < limit; i++ {
		line := strings.TrimSpace(s.lines[i])
		switch own := indent(s.lines[i]) - indent(s.lines[start]); {
		case line == "":
		case own > 0 || own == 0 && line == "{":
			last = i
		case own == 0 && closing.MatchString(line):
			// A closing bracket may also end a long list of parameters.
			if last = i; line[0] != ')' || strings.HasSuffix(line, ";") || len(line) == 1 {
				return last + 1
			}
		default:
			return last + 1
		}
	}
	return last + 1
}
