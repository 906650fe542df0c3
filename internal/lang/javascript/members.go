package javascript

import (
	"cmp"
	"strings"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	"github.com/fathom/fathom/internal/lang/facts"
	"github.com/fathom/fathom/internal/lang/syntax"
)

func (w *walker) class(name string, n syntax.Node) facts.Expr {
	def, _ := w.define(facts.Class, name, n, n.Field("body"))
	w.Within(def, func() {
		w.Scope(facts.Block, func() {
			w.decorators(n.Parent())
			w.decorators(n)
			w.typeParameters(n)
			if own := n.Field("name").Text(); own != "" {
				w.Declare(own, w.Ref(def))
			}
			w.at(place{owner: w.Ref(def), parent: w.heritage(n.Child("class_heritage"))}, func() { w.members(w.Ref(def), n.Field("body"), true) })
		})
	})
	return w.Ref(def)
}

// heritage records what a class extends and implements, and returns the former.
func (w *walker) heritage(n syntax.Node) (parent facts.Expr) {
	for clause := range n.Children() {
		if clause.Kind() == "implements_clause" {
			w.baseTypes(facts.Implements, clause)
			continue
		}
		if clause.Kind() == "extends_clause" {
			w.children(clause.Field("type_arguments"))
			clause = clause.Field("value")
		}
		parent = w.callee(clause)
		w.Refer(facts.Extends, parent, clause.Line())
	}
	return parent
}

func (w *walker) baseTypes(kind catalogv1.ReferenceKind, clause syntax.Node) {
	for t := range clause.Children() {
		name, _, _ := strings.Cut(t.Text(), "<")
		w.Refer(kind, w.Dotted(name, w.Name), t.Line())
		w.children(t.Field("type_arguments"))
	}
}

// members walks the body of a class, an interface or an object type. Methods become definitions if define is set.
func (w *walker) members(owner facts.Expr, body syntax.Node, define bool) {
	for m := range body.Children() {
		name := key(cmp.Or(m.Field("name"), m.Field("property")))
		switch m.Kind() {
		case "decorator": // Walked with what it decorates.
		case "method_definition", "abstract_method_signature", "method_signature":
			if !define {
				w.children(m.Field("return_type"))
			} else if m.Kind() == "method_definition" || !isOverload(m) {
				w.method(owner, name, name, m)
			}
		case "field_definition", "public_field_definition", "property_signature":
			w.decorators(m)
			if initial := m.Field("value"); isFunction(initial) {
				w.method(owner, name, name, unwrap(initial))
			} else if signature := m.Field("type").First(); define && signature.Kind() == "function_type" && m.Kind() == "property_signature" {
				def, _ := w.define(facts.Method, name, m, syntax.Node{})
				w.Within(def, func() { w.at(place{function: def}, func() { w.functionBody(signature, "", facts.Unknown) }) })
				w.BindMember(owner, name, w.Ref(def))
			} else {
				doc, _ := m.Comment()
				w.BindMember(owner, name, cmp.Or(w.declared(m.Field("type"), facts.Tags(doc, "@type")[""], m), w.named(name, initial)))
			}
		default:
			w.value(m)
		}
	}
}

// method defines a function under the qualified name, and makes it a member.
func (w *walker) method(owner facts.Expr, name, qualified string, n syntax.Node) facts.Expr {
	method := w.namedFunction(facts.Method, qualified, n, owner)
	if !n.Child("set").Exists() {
		w.BindMember(owner, name, method)
	}
	return method
}

// object walks a literal into owner. Its methods are named after prefix. An arrow function in it is a definition
// only if the object is kept, since in an argument it is just a callback.
func (w *walker) object(n syntax.Node, owner facts.Expr, prefix string, kept bool) facts.Expr {
	for m := range n.Children() {
		name := key(cmp.Or(m.Field("key"), m.Field("name"), m))
		qualified := strings.TrimPrefix(prefix+"."+name, ".")
		switch value := unwrap(m.Field("value")); {
		case m.Kind() == "spread_element":
			w.BindMember(owner, facts.Wildcard, w.value(m.First()))
		case m.Kind() == "shorthand_property_identifier":
			w.BindMember(owner, name, w.Mention(w.Name(name), m.Line()))
		case m.Kind() == "method_definition":
			w.held(w.method(owner, name, qualified, m), m)
		case isFunction(value) && (kept || value.Kind() != "arrow_function"):
			w.held(w.method(owner, name, qualified, value), m)
		case value.Kind() == "object":
			w.BindMember(owner, name, w.object(value, w.Object(), qualified, kept))
		default:
			w.value(m.Field("key"))
			// Plain data is left out: a table of it can be most of a file.
			if held := w.value(m.Field("value")); held != facts.Unknown && held != w.Builtin() {
				w.BindMember(owner, name, held)
			}
		}
	}
	return owner
}

// held records that the definition around an object literal uses its method, which may have no other caller.
func (w *walker) held(method facts.Expr, at syntax.Node) {
	if !w.TopLevel() {
		w.Mention(method, at.Line())
	}
}

func (w *walker) typeDeclaration(kind catalogv1.DefinitionKind, n, body syntax.Node) facts.Expr {
	def, _ := w.define(kind, n.Field("name").Text(), n, n.Field("body"))
	w.Within(def, func() {
		w.Scope(facts.Block, func() {
			w.typeParameters(n)
			w.baseTypes(facts.Extends, n.Child("extends_type_clause"))
			if kind == facts.Interface || body.Kind() == "object_type" {
				w.at(place{owner: w.Ref(def)}, func() { w.members(w.Ref(def), body, true) })
			} else {
				w.Yields(def, w.annotation(body))
			}
		})
	})
	return w.Ref(def)
}

// typeParameters declares each as its constraint.
func (w *walker) typeParameters(n syntax.Node) {
	for p := range n.Field("type_parameters").Children() {
		bound := facts.Unknown
		if constraint := p.Field("constraint").First(); constraint.Kind() == "type_identifier" {
			bound = w.value(constraint)
		}
		w.Declare(p.Field("name").Text(), bound)
	}
}

// declared returns a value of a type that is written in the code or else in a doc comment.
func (w *walker) declared(written syntax.Node, documented string, at syntax.Node) facts.Expr {
	if written.Exists() {
		return w.annotation(written)
	}
	return w.typed(documented, at)
}

func (w *walker) annotation(n syntax.Node) facts.Expr {
	if n.Kind() == "type_annotation" {
		n = n.First()
	}
	if n.Kind() == "object_type" {
		object := w.Object()
		w.members(object, n, false)
		return object
	}
	w.value(n)
	return w.typed(n.Text(), n)
}

func (w *walker) typed(written string, at syntax.Node) facts.Expr {
	if written == "" {
		return facts.Unknown
	}
	return w.Typed(&facts.Notation{
		Wrappers:    " Promise PromiseLike Awaited Readonly Partial Required NonNullable Omit Pick ",
		Collections: " Array ReadonlyArray Set ReadonlySet Map ReadonlyMap WeakMap Record Iterable AsyncIterable ",
		Named: func(name string) facts.Expr {
			switch name {
			case "any", "unknown", "void", "never", "null", "undefined", "object", "Object", "Function":
				return facts.Unknown
			case "string", "number", "boolean", "bigint", "symbol":
				return w.Builtin()
			case "this":
				return w.Self(w.owner)
			}
			return w.Instance(w.Mention(w.Dotted(name, w.Name), at.Line()))
		},
	}, written)
}
