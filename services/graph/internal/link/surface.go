package link

import (
	"slices"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
)

// sameSurface reports whether two versions of a file look the same from every other file. They may differ in lines,
// signatures, doc comments and references, and in the expressions that only references lead to.
func sameSurface(a, b *flat) bool {
	c := comparison{a, b, make([]int32, len(a.expressions)), make([]int32, len(b.expressions))}
	return c.text(a.packageName, b.packageName) &&
		slices.EqualFunc(a.imports, b.imports, c.text) && slices.EqualFunc(a.wildcardNames, b.wildcardNames, c.text) &&
		slices.EqualFunc(a.definitions, b.definitions, func(x, y definition) bool {
			return x.kind == y.kind && x.parent == y.parent && c.text(x.name, y.name)
		}) &&
		slices.EqualFunc(a.bindings, b.bindings, func(x, y declaration) bool {
			return x.visibility == y.visibility && c.text(x.name, y.name) && c.expression(x.owner, y.owner) && c.expression(x.value, y.value)
		}) &&
		slices.EqualFunc(a.clauses, b.clauses, func(x, y reference) bool {
			return x.kind == y.kind && x.from == y.from && c.expression(x.target, y.target) && c.expression(x.subject, y.subject)
		}) &&
		slices.EqualFunc(a.typings, b.typings, func(x, y typing) bool {
			return x.traits == y.traits && c.text(x.shape, y.shape) && c.expression(x.parameters, y.parameters) &&
				slices.EqualFunc(a.valuesOf(x), b.valuesOf(y), c.expression)
		})
}

// comparison pairs expressions one to one, because a value can depend on which of them are shared.
type comparison struct {
	a, b     *flat
	toB, toA []int32
}

func (c comparison) text(x, y span) bool { return c.a.text(x) == c.b.text(y) }

func (c comparison) expression(i, j int32) bool {
	if i != c.a.position(i) || j != c.b.position(j) {
		return false
	}
	if i == 0 || j == 0 {
		return i == j
	}
	if c.toB[i] != 0 || c.toA[j] != 0 {
		return c.toB[i] == j
	}
	c.toB[i], c.toA[j] = j, i
	x, y := c.a.expressions[i], c.b.expressions[j]
	if x.operator != y.operator || !c.text(x.name, y.name) || !c.expression(x.operand, y.operand) {
		return false
	}
	switch x.operator {
	case catalogv1.Operator_OPERATOR_EITHER, catalogv1.Operator_OPERATOR_FIRST, catalogv1.Operator_OPERATOR_LIST, catalogv1.Operator_OPERATOR_APPLIED,
		catalogv1.Operator_OPERATOR_CHOSEN, catalogv1.Operator_OPERATOR_FUNCTION, catalogv1.Operator_OPERATOR_CLOSURE:
		return c.expression(x.number, y.number)
	default:
		return x.number == y.number
	}
}
