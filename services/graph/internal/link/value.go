package link

import (
	"slices"
	"unicode"
	"unicode/utf8"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	"github.com/fathom/fathom/internal/lang/facts"
	"github.com/fathom/fathom/services/graph/internal/store"
)

// maxSteps bounds the work on one reference, whatever cycles and chains the code has.
const maxSteps = 20000

// maxBranches bounds the other types that one value may have.
const maxBranches = 16

type valueKind uint8

const (
	isUnknown valueKind = iota
	isBuiltin
	isExternal
	isModule
	// isSymbol is a definition itself, and isInstance a value of the type that it defines.
	isSymbol
	isInstance
	// isSuper is what a symbol inherits.
	isSuper
	isCollection
)

// value is what an expression turned out to be.
type value struct {
	kind valueKind
	// inferred is set once the type of a value has played a part.
	inferred bool
	// self marks a method's receiver and its methods, so that a method which returns it keeps the caller's type.
	self bool
	// virtual marks an instance whose type may be a subtype, and its members.
	virtual bool
	symbol  *symbol
	// receiver is the type in which a member was looked up.
	receiver *symbol
	module   *module
	element  *value
	// others are what the value is on other branches: instances of other types, or their members.
	others []value
	// name is an external value's, or else the one by which a member was looked up.
	name string
}

// rank orders values by how much they tell.
func (v value) rank() int {
	switch v.kind {
	case isUnknown:
		return 0
	case isBuiltin, isExternal:
		return 1
	case isCollection:
		return max(1, min(v.element.rank(), 2))
	case isSymbol:
		// A type or a namespace may share its name with the function or variable that calls go to.
		if !v.symbol.is(facts.Interface, facts.Type, facts.Namespace) {
			return 3
		}
	}
	return 2
}

// or returns v if it leads into the repository, and else other. Of two instances it keeps both.
func (v value) or(other value) value {
	if v.rank() < 2 && other.kind != isUnknown {
		return other
	}
	if v.kind == isInstance && other.kind == isInstance {
		for _, added := range append([]value{other}, other.others...) {
			same := func(known value) bool { return known.symbol == added.symbol }
			if added.others = nil; !same(v) && !slices.ContainsFunc(v.others, same) && len(v.others) < maxBranches {
				v.others = append(slices.Clip(v.others), added)
			}
		}
	}
	return v
}

// via returns v as it is when reached from another value.
func (v value) via(from value) value {
	v.inferred = v.inferred || from.inferred
	return v
}

// start evaluates a reference, with fresh fuel.
func (l *Linker) start(f *file, i int32) value {
	l.fuel = maxSteps
	return l.eval(f, i)
}

func (l *Linker) spend() bool {
	l.fuel--
	return l.fuel > 0
}

func (l *Linker) eval(f *file, i int32) value {
	e := f.expression(i)
	if e.value != nil {
		return *e.value
	}
	if e.started || !l.spend() {
		return value{}
	}
	e.started = true
	v := l.compute(f, e)
	e.value = &v
	return v
}

func (l *Linker) compute(f *file, e *expression) value {
	operand := l.eval(f, e.operand)
	switch e.operator {
	case catalogv1.Operator_OPERATOR_NAME:
		return l.global(f, e.name)
	case catalogv1.Operator_OPERATOR_DEFINITION:
		return value{kind: isSymbol, symbol: f.symbol(e.number)}
	case catalogv1.Operator_OPERATOR_OBJECT:
		return value{kind: isInstance, symbol: f.symbol(e.number)}
	case catalogv1.Operator_OPERATOR_MODULE:
		return l.module(f.language, f.language.resolve(f.path, e.name))
	case catalogv1.Operator_OPERATOR_MEMBER:
		return l.member(f.language, operand, e.name)
	case catalogv1.Operator_OPERATOR_RESULT:
		return l.result(f.language, l.contents(operand), int(e.number))
	case catalogv1.Operator_OPERATOR_INSTANCE:
		return instance(l.contents(operand), e.number == 0)
	case catalogv1.Operator_OPERATOR_SELF:
		if operand.kind == isSymbol || operand.kind == isInstance {
			return value{kind: isInstance, symbol: operand.symbol, self: true, virtual: true}
		}
	case catalogv1.Operator_OPERATOR_SUPER:
		if operand.kind == isSymbol {
			return value{kind: isSuper, symbol: operand.symbol, self: true}
		}
	case catalogv1.Operator_OPERATOR_COLLECTION:
		element := operand
		return value{kind: isCollection, element: &element}
	case catalogv1.Operator_OPERATOR_ELEMENT:
		return l.element(operand)
	case catalogv1.Operator_OPERATOR_EITHER:
		if operand.rank() == 3 {
			return operand
		}
		return operand.or(l.eval(f, e.number))
	case catalogv1.Operator_OPERATOR_BUILTIN:
		return value{kind: isBuiltin}
	}
	return value{}
}

func instance(of value, virtual bool) value {
	switch of.kind {
	case isSymbol:
		return value{kind: isInstance, symbol: of.symbol, inferred: true, virtual: virtual}
	case isExternal, isBuiltin:
		return value{kind: of.kind, name: of.name, inferred: true}
	}
	return value{}
}

// yield returns the i-th of the values that a symbol returns, holds or is made of.
func (l *Linker) yield(s *symbol, i int) value {
	if i < 0 || i >= len(s.values) {
		return value{}
	}
	return l.eval(s.file, s.values[i])
}

// contents looks through variables, properties and modules that are one value.
func (l *Linker) contents(v value) value {
	for l.spend() {
		switch {
		case v.kind == isSymbol && v.symbol.getter:
			v = l.returned(v, 0)
		case v.kind == isSymbol && v.symbol.holdsValue():
			v = l.yield(v.symbol, 0).via(v)
		case v.kind == isModule && v.module.exports[facts.Whole] != nil:
			v = l.pick(v.module.exports[facts.Whole]).via(v)
		default:
			return v
		}
	}
	return value{}
}

func (l *Linker) result(language *language, callee value, i int) value {
	switch callee.kind {
	case isSymbol:
		if callee.symbol.is(facts.Function, facts.Method) {
			return l.returned(callee, i)
		}
		return instance(callee, !callee.symbol.is(facts.Class)) // A conversion, unless it is a class.
	case isExternal:
		// A library's function may return anything, but what is named like a class makes one of its own.
		if first, _ := utf8.DecodeRuneInString(store.LastName(callee.name)); language.Constructor != "" && unicode.IsUpper(first) {
			return instance(callee, false)
		}
	}
	return value{}
}

func (l *Linker) returned(function value, i int) value {
	v := l.yield(function.symbol, i)
	if v.kind == isInstance && v.self && function.receiver != nil {
		v.symbol = function.receiver
	}
	v.self, v.inferred = v.self && function.self, true
	return v
}

func (l *Linker) element(v value) value {
	for v = l.contents(v); v.kind == isInstance && v.symbol.is(facts.Type) && l.spend(); {
		v = l.yield(v.symbol, 0)
	}
	if v.kind != isCollection {
		return value{}
	}
	element := *v.element
	element.inferred = true
	return element
}

// pick returns the first of a name's values that tells the most.
func (l *Linker) pick(bindings []binding) (best value) {
	for _, b := range bindings {
		if v := l.eval(b.file, b.value); v.rank() > best.rank() {
			if best = v; best.rank() == 3 {
				break
			}
		} else if best.kind == isInstance {
			best = best.or(v)
		}
	}
	return best
}
