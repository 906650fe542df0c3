package javascript

import (
	"slices"

	"github.com/fathom/fathom/internal/lang/facts"
	"github.com/fathom/fathom/internal/lang/syntax"
)

// Generic types that stand for their first argument, and those that hold values of their last.
const (
	wrappers    = " Promise PromiseLike Awaited Readonly Partial Required NonNullable Omit Pick Exclude Extract NoInfer "
	collections = " Array ReadonlyArray Set ReadonlySet Map ReadonlyMap WeakMap Record Iterable IterableIterator AsyncIterable "
)

// typeParameters declares those of a definition, each with its constraint.
func (w *walker) typeParameters(def facts.Def, n syntax.Node) {
	for i, p := range slices.Collect(n.Field("type_parameters").Children()) {
		w.Declare(p.Field("name").Text(), facts.Unknown)
		w.annotation(p.Field("value").First())
		w.Declare(p.Field("name").Text(), w.TypeVariable(def, i, w.annotation(p.Field("constraint").First())))
	}
}

func (w *walker) typeArguments(n syntax.Node) (arguments []facts.Expr) {
	for t := range n.Field("type_arguments").Children() {
		arguments = append(arguments, w.annotation(t))
	}
	return arguments
}

// declared returns a value of a type that is written in the code or else in a doc comment.
func (w *walker) declared(written syntax.Node, documented string, at syntax.Node) facts.Expr {
	if written.Exists() || documented == "" {
		return w.annotation(written)
	}
	return w.Typed(&facts.Notation{
		Wrappers: wrappers, Collections: collections, Named: func(name string) facts.Expr { return w.namedType(name, at) },
	}, documented)
}

func (w *walker) namedType(name string, at syntax.Node, arguments ...facts.Expr) facts.Expr {
	switch name {
	case "any", "unknown", "void", "never", "null", "undefined", "object", "Object", "Function", "const":
		return facts.Unknown
	case "string", "number", "boolean", "bigint", "symbol":
		return w.Builtin()
	case "this":
		return w.Self(w.owner)
	}
	return w.Instance(w.Applied(w.Mention(w.Dotted(name, w.Name), at.Line()), arguments...))
}

// annotation returns a value of the type that n is, and records the types that it mentions.
func (w *walker) annotation(n syntax.Node) facts.Expr {
	switch n.Kind() {
	case "type_annotation", "parenthesized_type", "readonly_type", "optional_type", "rest_type":
		return w.annotation(n.First())
	case "predefined_type", "type_identifier", "nested_type_identifier", "this_type":
		return w.namedType(n.Text(), n)
	case "generic_type":
		return w.genericType(n)
	case "array_type":
		return w.Collection(w.annotation(n.First()))
	case "union_type":
		return w.Either(w.annotation(n.First()), w.annotation(n.First().Next()))
	case "intersection_type":
		both := w.Object()
		for part := range n.Children() {
			w.BindMember(both, facts.Wildcard, w.annotation(part))
		}
		return both
	case "conditional_type":
		w.annotation(n.Field("left"))
		w.annotation(n.Field("right"))
		return w.Either(w.annotation(n.Field("consequence")), w.annotation(n.Field("alternative")))
	case "function_type":
		return w.signature(n)
	case "object_type":
		object := w.Object()
		w.members(object, n, false)
		return object
	case "type_query":
		return w.value(n.First())
	case "lookup_type":
		whole := w.annotation(n.First())
		return w.First(w.Declared(whole, key(n.Last())), w.Element(whole))
	case "literal_type", "template_literal_type":
		if n.Text() != "null" && n.Text() != "undefined" {
			return w.Builtin()
		}
	default:
		w.value(n)
	}
	return facts.Unknown
}

func (w *walker) genericType(n syntax.Node) facts.Expr {
	name, arguments := n.Field("name").Text(), w.typeArguments(n)
	switch {
	case arguments == nil:
	case facts.Among(wrappers, name):
		return arguments[0]
	case facts.Among(collections, name):
		return w.Collection(arguments[len(arguments)-1])
	case name == "ReturnType" || name == "InstanceType":
		return w.Result(arguments[0], 0)
	}
	return w.namedType(name, n, arguments...)
}

// signature returns a value of the function type that n is.
func (w *walker) signature(n syntax.Node) (value facts.Expr) {
	w.at(place{owner: w.owner}, func() { value = w.Function(w.functionBody(0, n, "", nil)) })
	return value
}
