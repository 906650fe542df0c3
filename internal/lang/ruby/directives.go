package ruby

import (
	"slices"
	"strings"

	"github.com/fathom/fathom/internal/lang/facts"
	"github.com/fathom/fathom/internal/lang/syntax"
)

// literal returns the text of a symbol or a plain string, and else "".
func literal(n syntax.Node) string {
	if n.Kind() == "simple_symbol" {
		return n.Text()[1:]
	}
	if n.Kind() == "string" && n.First() == n.Last() && n.First().Kind() == "string_content" {
		return n.First().Text()
	}
	return ""
}

// directive walks a call with no receiver if it defines or imports something, and reports whether it does.
func (w *walker) directive(method string, n syntax.Node) bool {
	arguments := slices.Collect(n.Field("arguments").Children())
	first, inBody := literal(n.Field("arguments").First()), w.method == 0 && w.class != facts.Unknown
	switch {
	case (method == "require" || method == "require_relative" || method == "autoload") && literal(n.Field("arguments").Last()) != "":
		w.Refer(facts.Import, w.Module(method+":"+literal(n.Field("arguments").Last())), n.Line())
	case facts.Among(" it test specify scenario ", method) && first != "" && n.Field("block").Exists():
		d := n.Definition(facts.Function, facts.Title(first), n.Field("block"))
		d.Test = true
		self := w.self
		w.self = w.Self(w.class)
		w.Within(w.Define(d), func() { w.block(n.Field("block"), facts.Unknown) })
		w.self = self
	case !inBody:
		return false
	case method == "include" || method == "prepend":
	case method == "extend":
		for _, module := range arguments {
			w.BindMember(w.class, facts.Wildcard, w.Instance(w.Mention(w.constant(module), n.Line())))
		}
	case method == "module_function" && arguments == nil:
		w.both = true
	case method == "attr_reader" || method == "attr_accessor":
		w.attributes(n, arguments)
	case method == "alias_method":
		w.alias(first, literal(n.Field("arguments").Last()))
	default:
		return false
	}
	return true
}

func (w *walker) attributes(n syntax.Node, names []syntax.Node) {
	for _, written := range names {
		if name := literal(written); name != "" {
			def := w.define(facts.Method, name, n)
			w.Yields(def, w.Declared(w.methodOwner(), "@"+name))
			w.bindMethod(name, w.Ref(def))
		}
	}
}

// methodOwner returns what has the methods that are defined here.
func (w *walker) methodOwner() facts.Expr {
	if w.static {
		return w.class
	}
	return w.Self(w.class)
}

func (w *walker) alias(name, original string) {
	w.bindMethod(strings.TrimPrefix(name, ":"), w.Member(w.methodOwner(), strings.TrimPrefix(original, ":")))
}
