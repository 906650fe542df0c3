package golang

import (
	"cmp"
	"fmt"
	"go/ast"
	"strings"

	"github.com/fathom/fathom/internal/lang/facts"
)

// unwrap strips pointers, parentheses and type arguments from a type, and returns the arguments too.
func unwrap(t ast.Expr) (bare ast.Expr, arguments []ast.Expr) {
	for {
		switch x := t.(type) {
		case *ast.StarExpr:
			t = x.X
		case *ast.ParenExpr:
			t = x.X
		case *ast.IndexExpr:
			t, arguments = x.X, []ast.Expr{x.Index}
		case *ast.IndexListExpr:
			t, arguments = x.X, x.Indices
		default:
			return t, arguments
		}
	}
}

// typeName returns a named type's name without its package, and "" for any other type.
func typeName(t ast.Expr) string {
	switch bare, _ := unwrap(t); x := bare.(type) {
	case *ast.Ident:
		return x.Name
	case *ast.SelectorExpr:
		return x.Sel.Name
	}
	return ""
}

// named returns the named type that t is or points to.
func (w *walker) named(t ast.Expr) facts.Expr {
	bare, arguments := unwrap(t)
	for _, argument := range arguments {
		w.typed(argument)
	}
	switch x := bare.(type) {
	case *ast.Ident:
		return w.Name(x.Name)
	case *ast.SelectorExpr:
		return w.Member(w.Name(typeName(x.X)), x.Sel.Name)
	}
	return facts.Unknown
}

// typed returns a value of type t, and records the types that t mentions.
func (w *walker) typed(t ast.Expr) facts.Expr {
	if t == nil {
		return facts.Unknown
	}
	bare, _ := unwrap(t)
	if element := elementType(bare); element != nil {
		return w.Collection(w.typed(element))
	}
	switch x := bare.(type) {
	case *ast.StructType:
		object := w.Object()
		for _, field := range fields(x.Fields) {
			w.field(object, field)
		}
		return object
	case *ast.FuncType:
		return w.Function(facts.Parameters{}, cmp.Or(w.body(x, nil)...))
	}
	return w.Instance(w.Mention(w.named(t), w.line(t.Pos())))
}

func elementType(t ast.Expr) ast.Expr {
	switch x := t.(type) {
	case *ast.ArrayType:
		return x.Elt
	case *ast.Ellipsis:
		return x.Elt
	case *ast.MapType:
		return x.Value
	case *ast.ChanType:
		return x.Value
	}
	return nil
}

// shape describes a method's signature in a way that does not depend on the package that it is written in.
func shape(signature *ast.FuncType, generic bool) string {
	counts := fmt.Sprintf("%d,%d", signature.Params.NumFields(), signature.Results.NumFields())
	if generic {
		return counts
	}
	return counts + ":" + spell(signature)
}

func spell(t ast.Expr) string {
	switch x := t.(type) {
	case *ast.StarExpr:
		return "*" + spell(x.X)
	case *ast.ArrayType:
		return "[]" + spell(x.Elt)
	case *ast.Ellipsis:
		return "..." + spell(x.Elt)
	case *ast.MapType:
		return "[" + spell(x.Key) + "]" + spell(x.Value)
	case *ast.ChanType:
		return "chan " + spell(x.Value)
	case *ast.InterfaceType:
		return "any"
	case *ast.FuncType:
		return spellList(x.Params) + spellList(x.Results)
	}
	return typeName(t)
}

func spellList(list *ast.FieldList) string {
	var out strings.Builder
	for _, field := range fields(list) {
		out.WriteString(strings.Repeat(spell(field.Type)+",", max(len(field.Names), 1)))
	}
	return "(" + out.String() + ")"
}
