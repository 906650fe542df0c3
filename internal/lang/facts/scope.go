package facts

import (
	"strings"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
)

// ScopeKind says how a scope sees the names around it.
type ScopeKind int

const (
	// Block sees what the scopes around it have declared so far.
	Block ScopeKind = iota
	// Hoisting is a block whose own names can be used before they are declared.
	Hoisting
	// Closure is a hoisting scope that runs later, and so sees the scopes around it as they are at their end.
	Closure
)

type scope struct {
	kind   ScopeKind
	outer  *scope
	locals map[string]local
	// pending holds a placeholder for each name that was used in the scope while it was not declared.
	pending map[string]Expr
}

type local struct {
	value Expr
	// typed is set if the value comes from a declared type, which assignments do not change.
	typed bool
}

// Scope runs walk in a new scope of local names.
func (b *Builder) Scope(kind ScopeKind, walk func()) {
	s := &scope{kind: kind, outer: b.scope}
	b.scope = s
	walk()
	b.scope = s.outer
	// The order does not show: compact numbers the expressions by where they are used.
	for name, placeholder := range s.pending {
		if l, ok := s.locals[name]; ok {
			b.steps[placeholder].operand = l.value
		} else {
			value := b.later(name)
			b.steps[placeholder].operand = value
		}
	}
}

// TopLevel reports whether no local scope is open.
func (b *Builder) TopLevel() bool { return b.scope == nil }

// Declare adds a name to the innermost scope.
func (b *Builder) Declare(name string, value Expr) { b.declare(name, local{value, false}) }

// DeclareTyped is Declare for a value that comes from a declared type, which assignments do not change.
func (b *Builder) DeclareTyped(name string, value Expr) {
	b.declare(name, local{value, value != Unknown})
}

func (b *Builder) declare(name string, l local) {
	b.set(b.scope, name, l)
}

// DeclareInFunction is Declare for a name that outlives the blocks around it.
func (b *Builder) DeclareInFunction(name string, value Expr) {
	s := b.scope
	for s.kind != Closure && s.outer != nil {
		s = s.outer
	}
	b.set(s, name, local{value: value})
}

func (b *Builder) set(s *scope, name string, l local) {
	old := s.locals[name]
	if old.typed && !l.typed {
		return
	}
	if s.locals == nil {
		s.locals = map[string]local{}
	}
	s.locals[name] = l
	if _, seen := b.replaced[variable{s, name}]; b.replaced != nil && !seen {
		b.replaced[variable{s, name}] = old.value
	}
}

type variable struct {
	scope *scope
	name  string
}

// Maybe walks code that may not run. After it, a variable that it set may also hold what it did before.
func (b *Builder) Maybe(walk func()) {
	outer := b.replaced
	b.replaced = map[variable]Expr{}
	walk()
	for v, old := range b.replaced {
		if l := v.scope.locals[v.name]; !l.typed {
			v.scope.locals[v.name] = local{value: b.Either(l.value, old)}
		}
		if _, seen := outer[v]; outer != nil && !seen {
			outer[v] = old
		}
	}
	b.replaced = outer
}

// Assign changes the nearest local variable of that name, and reports whether there is one.
func (b *Builder) Assign(name string, value Expr) bool {
	for s := b.scope; s != nil; s = s.outer {
		if _, ok := s.locals[name]; ok {
			b.set(s, name, local{value: value})
			return true
		}
	}
	return false
}

// Local returns what the nearest local variable of that name holds now.
func (b *Builder) Local(name string) (Expr, bool) {
	for s := b.scope; s != nil; s = s.outer {
		if l, ok := s.locals[name]; ok {
			return l.value, true
		}
	}
	return Unknown, false
}

// Name is what a name means here: a local variable's value, or else a global name.
func (b *Builder) Name(name string) Expr {
	for s := b.scope; s != nil; s = s.outer {
		if l, ok := s.locals[name]; ok {
			return l.value
		}
		if s.kind == Closure {
			break
		}
	}
	return b.later(name)
}

// Hoisted is Name for a local that may be declared further on. It is unknown if none is.
func (b *Builder) Hoisted(name string) Expr { return b.Name(localOnly + name) }

// DeclareHoisted is Declare for a name that Hoisted finds.
func (b *Builder) DeclareHoisted(name string, value Expr) { b.Declare(localOnly+name, value) }

const localOnly = " "

// later returns a placeholder for a name, which is filled when the nearest scope that may yet declare it ends.
func (b *Builder) later(name string) Expr {
	for s := b.scope; s != nil; s = s.outer {
		if s.kind == Block {
			if l, ok := s.locals[name]; ok {
				return l.value
			}
			continue
		}
		if s.pending == nil {
			s.pending = map[string]Expr{}
		}
		if s.pending[name] == Unknown {
			s.pending[name] = b.add(step{operator: catalogv1.Operator_OPERATOR_EITHER})
		}
		return s.pending[name]
	}
	if strings.HasPrefix(name, localOnly) {
		return Unknown
	}
	return b.Global(name)
}

// Release lets assignments change a variable of the innermost scope again.
func (b *Builder) Release(name string) {
	if l, ok := b.scope.locals[name]; ok {
		b.scope.locals[name] = local{value: l.value}
	}
}
