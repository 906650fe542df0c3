package link

import (
	"path"
	"slices"
	"unique"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	"github.com/fathom/fathom/internal/lang/facts"
	"github.com/fathom/fathom/internal/lang/layout"
	"github.com/fathom/fathom/services/graph/internal/store"
)

// file is a source file's facts, in a form that is smaller than their message. Position 0 of each list is unused.
type file struct {
	path, pkg   string
	node        store.ID
	language    *language
	symbols     []*symbol
	expressions []expression
	references  []reference
	// locals is what the file's own code sees at the top level, and exports what other files do.
	locals, exports table
	// offered are the names that a wildcard import takes. Nil means all that are not private.
	offered []string
	// shared is the file's package, in a language that has them.
	shared *module
	// pending are the members whose owner has to be looked up.
	pending []*catalogv1.Binding
	// tally counts the references of the file's dialect.
	tally *store.Coverage
}

type expression struct {
	name            string
	operator        catalogv1.Operator
	operand, number int32
	started         bool
	// value is nil until it is known.
	value *value
}

type reference struct {
	kind               catalogv1.ReferenceKind
	from, target, line int32
	subject            int32
}

// binding is an expression of some file.
type binding struct {
	file  *file
	value int32
}

// table maps a name to its values, of which the first good one counts.
type table map[string][]binding

func (t *table) add(name string, b binding, first bool) {
	if *t == nil {
		*t = table{}
	}
	// A name that is bound many times, such as a field that every test sets, is settled by a few.
	const enough = 64
	switch bound := (*t)[name]; {
	case name != facts.Wildcard && (len(bound) >= enough || slices.Contains(bound, b)):
	case first:
		(*t)[name] = slices.Insert(bound, 0, b)
	default:
		(*t)[name] = append(bound, b)
	}
}

func (l *Linker) addFile(filePath string, language *language, tally *store.Coverage, found *catalogv1.FileFacts) {
	f := &file{path: filePath, pkg: found.GetNames().GetPackage(), node: l.fileNodes[filePath], language: language, tally: tally}
	tally.Files++
	tally.Definitions += int64(len(found.GetDefinitions()))
	l.files, l.byPath[filePath] = append(l.files, f), f
	f.symbols = append(make([]*symbol, 0, len(found.GetDefinitions())+1), &symbol{file: f, node: f.node})
	for _, d := range found.GetDefinitions() {
		s := &symbol{file: f, kind: d.GetKind(), node: l.addNode(store.Node{
			Kind: d.GetKind(), Path: filePath, Name: d.GetName(), Signature: d.GetSignature(), Doc: d.GetDoc(),
			StartLine: d.GetStartLine(), EndLine: d.GetEndLine(), Test: language.isTest(filePath, d, f.symbol(d.GetParent())),
		})}
		if d.GetParent() != 0 {
			l.adopt(f.symbol(d.GetParent()), s)
		}
		f.symbols = append(f.symbols, s)
	}
	names := found.GetNames()
	f.expressions = make([]expression, 1, len(names.GetExpressions())+1)
	for _, e := range names.GetExpressions() {
		added := expression{name: unique.Make(e.GetName()).Value(), operator: e.GetOperator(), operand: e.GetOperand(), number: e.GetNumber()}
		if added.operator == catalogv1.Operator_OPERATOR_OBJECT {
			added.number = int32(len(f.symbols))
			f.symbols = append(f.symbols, &symbol{file: f, node: noNode})
		}
		f.expressions = append(f.expressions, added)
	}
	f.references = make([]reference, 0, len(names.GetReferences()))
	source := layout.Source{Path: filePath, Package: names.GetPackage()}
	for _, r := range names.GetReferences() {
		added := reference{r.GetKind(), r.GetFrom(), r.GetTarget(), r.GetLine(), r.GetSubject()}
		switch f.references = append(f.references, added); {
		case added.kind == facts.Import && f.expression(added.target).operator == catalogv1.Operator_OPERATOR_MODULE:
			source.Imports = append(source.Imports, f.expression(added.target).name)
		case (added.kind == facts.Extends || added.kind == facts.Implements) && added.subject == 0:
			f.symbol(added.from).bases = append(f.symbol(added.from).bases, clause{f, added})
		}
	}
	for _, t := range names.GetTypings() {
		s := f.symbol(t.GetDefinition())
		s.values, s.shape, s.getter = t.GetValues(), t.GetShape(), t.GetGetter()
		s.parameters, s.required, s.variadic, s.extension, s.partial = t.GetParameters(), t.GetRequired(), t.GetVariadic(), t.GetExtension(), t.GetPartial()
	}
	if !slices.Contains(names.GetWildcardNames(), facts.Wildcard) {
		f.offered = names.GetWildcardNames()
	}
	source.Exports = f.bind(names.GetBindings())
	language.project.Sources = append(language.project.Sources, source)
	if language.Packages {
		key := [2]string{path.Dir(filePath), names.GetPackage()}
		if language.packages[key] == nil {
			language.packages[key] = &module{}
		}
		f.shared = language.packages[key]
		f.shared.include(f)
	}
}

// symbol and expression tolerate a position that is out of range, since facts arrive over the network.
func (f *file) symbol(i int32) *symbol {
	if i < 0 || int(i) >= len(f.symbols) {
		i = 0
	}
	return f.symbols[i]
}

func (f *file) expression(i int32) *expression {
	if i < 0 || int(i) >= len(f.expressions) {
		i = 0
	}
	return &f.expressions[i]
}

// literal returns the symbol that an expression names outright, or nil.
func (f *file) literal(i int32) *symbol {
	if e := f.expression(i); e.operator == catalogv1.Operator_OPERATOR_DEFINITION || e.operator == catalogv1.Operator_OPERATOR_OBJECT {
		return f.symbol(e.number)
	}
	return nil
}

// bind fills the file's tables, and returns the names that it exports. At the top level a later binding hides an
// earlier one.
func (f *file) bind(bindings []*catalogv1.Binding) (exported []string) {
	for _, b := range bindings {
		name, bound := f.language.key(b.GetName()), binding{f, b.GetValue()}
		if owner := f.literal(b.GetOwner()); owner != nil {
			owner.addMember(name, bound)
		} else if b.GetOwner() != 0 {
			f.pending = append(f.pending, b)
		}
		if b.GetVisibility() == facts.InFile || b.GetVisibility() == facts.Everywhere {
			f.locals.add(name, bound, true)
		}
		if b.GetVisibility() == facts.Exported || b.GetVisibility() == facts.Everywhere {
			f.exports.add(name, bound, true)
			exported = append(exported, b.GetName())
			if part := f.literal(b.GetValue()); part != nil && part.partial {
				f.language.parts[name] = append(f.language.parts[name], part)
			}
		}
	}
	return exported
}

// bindImports gives each import that has no name that of its package.
func (*Linker) bindImports(f *file) {
	for _, b := range f.locals[facts.Whole] {
		f.locals.add(f.language.resolve(f.path, f.expression(b.value).name).Alias, b, false)
	}
}

// forget drops what was worked out while some members were still missing.
func (f *file) forget() {
	for i := range f.expressions {
		f.expressions[i].started, f.expressions[i].value = false, nil
	}
	for _, s := range f.symbols {
		s.lineage, s.foreign, s.outside = nil, nil, nil
	}
}
