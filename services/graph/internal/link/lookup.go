package link

import (
	"slices"

	"github.com/fathom/fathom/internal/lang/facts"
	"github.com/fathom/fathom/internal/lang/layout"
)

// module is the files that an import stands for, or that share a package.
type module struct {
	layout.Module
	files   []*file
	exports table
}

func (m *module) include(f *file) {
	m.files = append(m.files, f)
	for name, bindings := range f.exports {
		for _, b := range bindings {
			m.exports.add(name, b, false)
		}
	}
}

// search is a lookup of a name in a module or a symbol.
type search struct {
	module *module
	symbol *symbol
	name   string
}

func (l *Linker) module(language *language, found layout.Module) value {
	switch found.Origin {
	case layout.Missing:
		return value{}
	case layout.Builtin:
		return value{kind: isBuiltin, name: found.Name}
	case layout.External:
		return value{kind: isExternal, name: found.Name}
	}
	m := language.modules[found.Name]
	if m == nil {
		m = &module{Module: found}
		language.modules[found.Name] = m
		for _, path := range found.Files {
			if f := l.byPath[path]; f != nil && f.language == language {
				m.include(f)
			}
		}
	}
	if found.Member != "" {
		return l.pick(m.exports[language.key(found.Member)])
	}
	return value{kind: isModule, module: m}
}

// global looks up a name at the top level of a file.
func (l *Linker) global(f *file, name string) value {
	key := f.language.key(name)
	if bindings, ok := f.locals[key]; ok {
		return l.pick(bindings)
	}
	if f.shared != nil && f.shared.exports[key] != nil {
		return l.pick(f.shared.exports[key])
	}
	if v := l.wildcards(f.language, search{symbol: f.symbols[0], name: name}, f.locals); v.kind != isUnknown {
		return v
	}
	if f.language.builtins[name] {
		return value{kind: isBuiltin, name: name}
	}
	return value{}
}

// wildcards looks for a name in all that a table takes every name of.
func (l *Linker) wildcards(language *language, s search, t table) value {
	sources := t[facts.Wildcard]
	if len(sources) == 0 || l.searching[s] {
		return value{}
	}
	l.searching[s] = true
	defer delete(l.searching, s)
	for _, b := range sources {
		source := l.eval(b.file, b.value)
		// Nothing says which names a library has.
		if source.rank() < 2 || source.kind == isModule && !source.module.offers(language, s.name) {
			continue
		}
		if v := l.member(language, source, s.name); v.kind != isUnknown {
			return v
		}
	}
	return value{}
}

// offers reports whether a wildcard import of the module takes a name.
func (m *module) offers(language *language, name string) bool {
	if len(m.files) == 1 && m.files[0].offered != nil {
		return slices.Contains(m.files[0].offered, name)
	}
	return !language.IsPrivate(name)
}

func (l *Linker) member(language *language, of value, name string) value {
	if !l.spend() {
		return value{}
	}
	switch of.kind {
	case isBuiltin, isCollection:
		return value{kind: isBuiltin}
	case isExternal:
		return value{kind: isExternal, name: of.name + "." + name, inferred: of.inferred}
	case isModule:
		return l.exported(language, of, name).via(of)
	case isSymbol, isInstance, isSuper:
		v := l.inherited(language, of, name).via(of)
		for _, branch := range of.others {
			if other := l.inherited(language, branch, name); other.kind == isSymbol && other.symbol != v.symbol {
				v.others = append(slices.Clip(v.others), other)
			}
		}
		return v
	}
	return value{}
}

func (l *Linker) exported(language *language, of value, name string) value {
	m := of.module
	v := l.pick(m.exports[language.key(name)])
	if v.kind == isUnknown && m.exports[language.key(name)] == nil {
		v = l.wildcards(language, search{module: m, name: name}, m.exports)
	}
	if v.kind == isUnknown && m.Child != nil {
		v = l.module(language, m.Child(name))
	}
	if v.kind == isUnknown {
		v = l.member(language, l.pick(m.exports[facts.Whole]), name)
	}
	return v
}

// inherited looks up a member of a symbol: its own, one that it inherits, or one of what it holds.
func (l *Linker) inherited(language *language, of value, name string) value {
	s, key := of.symbol, language.key(name)
	lineage := l.lineage(s)
	if of.kind == isSuper {
		lineage = lineage[1:]
	}
	var v value
	switch i := slices.IndexFunc(lineage, func(t *symbol) bool { return t.members[key] != nil }); {
	case i >= 0:
		v = l.pick(lineage[i].members[key])
	case s.holdsValue():
		of.kind, of.others = isSymbol, nil
		return l.member(language, l.contents(of), name)
	case s.is(facts.Type):
		return l.member(language, l.yield(s, 0), name)
	case s.foreign != nil:
		v = l.member(language, *s.foreign, name)
		v.inferred = true
		return v
	default:
		v = l.wildcards(language, search{symbol: s, name: name}, s.members)
	}
	// Even a member that is not there may be in the subtypes, as a mixin's often is.
	if v.receiver == nil && (v.kind == isUnknown && of.virtual || v.kind == isSymbol && v.symbol.is(facts.Method)) {
		v.receiver, v.name, v.self, v.virtual = s, key, of.self, of.virtual
	}
	return v
}
