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
	path        string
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

// symbol is a definition or an object literal.
type symbol struct {
	file *file
	// node is noNode for an object literal.
	node    store.ID
	kind    catalogv1.DefinitionKind
	owner   *symbol
	members table
	// values, shape and getter are those of its Typing.
	values []int32
	shape  string
	getter bool

	bases []reference
	// lineage is the symbol and what it inherits from, in the order that members are looked up. It is nil until known.
	lineage []*symbol
	// foreign is the first base outside the repository.
	foreign  *value
	subtypes []*symbol
}

const noNode = -1

func (s *symbol) is(kinds ...catalogv1.DefinitionKind) bool { return slices.Contains(kinds, s.kind) }

// holdsValue reports whether naming the symbol gives a value other than the symbol itself.
func (s *symbol) holdsValue() bool { return s.getter || s.is(facts.Variable, facts.Constant) }

func (l *Linker) addFile(filePath string, language *language, found *catalogv1.FileFacts) {
	f := &file{path: filePath, node: l.fileNodes[filePath], language: language}
	l.files, l.byPath[filePath] = append(l.files, f), f
	f.symbols = append(make([]*symbol, 0, len(found.GetDefinitions())+1), &symbol{file: f, node: f.node})
	for _, d := range found.GetDefinitions() {
		s := &symbol{file: f, kind: d.GetKind(), node: l.addNode(store.Node{
			Kind: d.GetKind(), Path: filePath, Name: d.GetName(), Signature: d.GetSignature(), Doc: d.GetDoc(),
			StartLine: d.GetStartLine(), EndLine: d.GetEndLine(),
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
	for _, r := range names.GetReferences() {
		added := reference{r.GetKind(), r.GetFrom(), r.GetTarget(), r.GetLine()}
		if f.references = append(f.references, added); added.kind == facts.Extends || added.kind == facts.Implements {
			f.symbol(added.from).bases = append(f.symbol(added.from).bases, added)
		}
	}
	for _, t := range names.GetTypings() {
		s := f.symbol(t.GetDefinition())
		s.values, s.shape, s.getter = t.GetValues(), t.GetShape(), t.GetGetter()
	}
	if !slices.Contains(names.GetWildcardNames(), facts.Wildcard) {
		f.offered = names.GetWildcardNames()
	}
	source := layout.Source{Path: filePath, Package: names.GetPackage(), Exports: f.bind(names.GetBindings())}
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
			owner.members.add(name, bound, false)
		} else if b.GetOwner() != 0 {
			f.pending = append(f.pending, b)
		}
		if b.GetVisibility() == facts.InFile || b.GetVisibility() == facts.Everywhere {
			f.locals.add(name, bound, true)
		}
		if b.GetVisibility() == facts.Exported || b.GetVisibility() == facts.Everywhere {
			f.exports.add(name, bound, true)
			exported = append(exported, b.GetName())
		}
	}
	return exported
}

// bindImports gives each import that has no name that of its package.
func (l *Linker) bindImports(f *file) {
	for _, b := range f.locals[facts.Whole] {
		f.locals.add(f.language.resolve(f.path, f.expression(b.value).name).Alias, b, false)
	}
}

// attachMembers adds the members that are declared away from their owners, such as Go's methods.
func (l *Linker) attachMembers(f *file) {
	for _, b := range f.pending {
		named := l.start(f, b.GetOwner())
		owner := l.contents(named)
		if owner.kind != isSymbol && (owner.kind != isInstance || owner.symbol.node != noNode) {
			owner = named // A variable that holds something else takes the member itself.
		}
		if owner.kind != isSymbol && owner.kind != isInstance || owner.inferred {
			continue
		}
		owner.symbol.members.add(f.language.key(b.GetName()), binding{f, b.GetValue()}, false)
		if member := f.literal(b.GetValue()); member != nil && member.owner == nil {
			l.adopt(named.symbol, member)
		}
	}
	f.pending = nil
}

func (l *Linker) adopt(owner, member *symbol) {
	if owner != nil && owner != member {
		member.owner = owner
		l.addEdge(owner.node, member.node, store.Contains, 0, store.Exact)
	}
}

// forget drops what was worked out while some members were still missing.
func (f *file) forget() {
	for i := range f.expressions {
		f.expressions[i].started, f.expressions[i].value = false, nil
	}
	for _, s := range f.symbols {
		s.lineage, s.foreign = nil, nil
	}
}
