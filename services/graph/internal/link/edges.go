package link

import (
	"cmp"
	"slices"
	"strings"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	graphv1 "github.com/fathom/fathom/gen/fathom/graph/v1"
	"github.com/fathom/fathom/internal/lang/facts"
	"github.com/fathom/fathom/internal/text"
	"github.com/fathom/fathom/services/graph/internal/store"
)

const maxNameBytes = 512

type resolution = graphv1.Resolution

func (l *Linker) addEdge(from, to store.ID, kind store.Kind, line int32, how resolution) {
	if from != noNode && to != noNode {
		l.graph.Edges = append(l.graph.Edges, store.Edge{From: from, To: to, Kind: kind, Line: line, Resolution: how})
	}
}

func (l *Linker) outsider(role store.Role, name string) store.ID {
	key := outsider{role, text.Head(name, maxNameBytes)}
	id, ok := l.outside[key]
	if !ok {
		id = l.addNode(store.Node{Role: role, Name: key.name})
		l.outside[key] = id
	}
	return id
}

func (v value) resolution() resolution {
	if v.inferred {
		return store.Inferred
	}
	return store.Exact
}

// fileLinker turns one file's references into edges.
type fileLinker struct {
	*Linker
	file *file
	// at is the reference that is being linked.
	at reference
	// imports holds the edge to each file or library that this file depends on.
	imports map[store.ID]store.Edge
	// packages are the imports that stand for several files, with their lines, and used the files that edges reach.
	packages map[*module]int32
	used     map[*file]bool
}

func (l *Linker) linkFile(f *file) {
	fl := &fileLinker{Linker: l, file: f, imports: map[store.ID]store.Edge{}, packages: map[*module]int32{}, used: map[*file]bool{}}
	for _, fl.at = range f.references {
		switch v := l.start(f, fl.at.target); fl.at.kind {
		case facts.Call, facts.New:
			fl.call(v)
		case facts.Import:
			fl.imported(v)
		case facts.Extends:
			fl.inherits(store.Extends)
		case facts.Implements:
			fl.inherits(store.Implements)
		case facts.Use:
			fl.use(v)
		}
	}
	fl.importPackages()
	for _, e := range fl.imports {
		l.graph.Edges = append(l.graph.Edges, e)
	}
	f.references = nil
}

func (fl *fileLinker) edge(to store.ID, kind store.Kind, how resolution) {
	if from := fl.file.symbol(fl.at.from).node; from != to || kind != store.Uses {
		fl.addEdge(from, to, kind, fl.at.line, how)
	}
}

// reach adds an edge to a definition. Naming one in another file also makes this file depend on that.
func (fl *fileLinker) reach(v value, kind store.Kind) {
	fl.edge(v.symbol.node, kind, v.resolution())
	fl.used[v.symbol.file] = true
	if !v.inferred && v.receiver == nil {
		fl.dependsOn(v.symbol.file.node, fl.at.line, store.Inferred)
	}
}

func (fl *fileLinker) dependsOn(to store.ID, line int32, how resolution) {
	if known, ok := fl.imports[to]; to != fl.file.node && (!ok || how < known.Resolution) {
		fl.imports[to] = store.Edge{From: fl.file.node, To: to, Kind: store.Imports, Line: line, Resolution: how}
	}
}

// unresolved records that the reference leads nowhere, under the last name that it has.
func (fl *fileLinker) unresolved(kind store.Kind) {
	e := fl.file.expression(fl.at.target)
	for i := 0; e.operator == catalogv1.Operator_OPERATOR_EITHER && i < maxLineage; i++ {
		e = fl.file.expression(e.operand)
	}
	fl.edge(fl.outsider(store.Unresolved, cmp.Or(strings.TrimSuffix(e.name, "()"), "(a computed value)")), kind, store.Dangling)
}

func (fl *fileLinker) use(v value) {
	switch {
	case v.kind != isSymbol:
	case v.symbol.getter:
		fl.reach(v, store.Calls)
	default:
		fl.reach(v, store.Uses)
	}
}

func (fl *fileLinker) call(named value) {
	kind := store.Calls
	if fl.at.kind == facts.New {
		kind = store.Instantiates
	}
	callee := fl.contents(named)
	if named.kind == isSymbol && named.symbol.holdsValue() {
		// A variable that only renames a definition is looked through. Any other is what the reader sees being called.
		if callee.kind != isSymbol || callee.inferred && !named.inferred || named.symbol.getter {
			fl.reach(named, kind)
			return
		}
		fl.reach(named, store.Uses)
	}
	if invoke := fl.file.language.Invoke; callee.kind == isInstance && invoke != "" && kind == store.Calls {
		callee = fl.member(fl.file.language, callee, invoke)
	}
	others := fl.dispatch(callee)
	for _, branch := range callee.others {
		if branch.kind == isSymbol && branch.symbol.is(facts.Function, facts.Method) {
			others = append(slices.Clip(others), branch.symbol)
		}
	}
	switch {
	case callee.kind == isSymbol:
		fl.callSymbol(callee, kind)
	case callee.kind == isExternal:
		fl.edge(fl.outsider(store.External, callee.name), kind, callee.resolution())
	case callee.kind != isBuiltin && len(others) == 0:
		fl.unresolved(kind)
	}
	if len(others) > maxOverrides {
		fl.unresolved(kind)
		return
	}
	for _, other := range others {
		fl.edge(other.node, store.Calls, store.Possible)
	}
}

func (fl *fileLinker) callSymbol(callee value, kind store.Kind) {
	s, language := callee.symbol, fl.file.language
	switch {
	case kind == store.Instantiates || s.is(facts.Class):
		fl.reach(callee, store.Instantiates)
		if constructor := firstMethod(fl.lineage(s), language.Constructor); constructor != nil {
			fl.edge(constructor.node, store.Calls, callee.resolution())
		}
	case s.is(facts.Function, facts.Method):
		fl.reach(callee, store.Calls)
		for _, variant := range s.variants(store.LastName(fl.graph.Nodes[s.node].Name)) {
			if s.file != fl.file {
				fl.edge(variant.node, store.Calls, store.Possible)
			}
		}
	default:
		fl.reach(callee, store.Uses) // A conversion.
	}
}

func (fl *fileLinker) inherits(kind store.Kind) {
	switch base, named := fl.base(fl.file, fl.at), fl.eval(fl.file, fl.at.target); {
	case base.kind == isSymbol:
		fl.reach(base, kind)
	case base.name != "" && base.rank() == 1:
		fl.edge(fl.outsider(store.External, base.name), kind, base.resolution())
	case named.kind == isSymbol:
		fl.reach(named, kind) // A variable that holds a class which is made at run time.
	default:
		fl.unresolved(kind)
	}
}

func (fl *fileLinker) imported(v value) {
	whole := fl.file.expression(fl.at.target).operator == catalogv1.Operator_OPERATOR_MODULE
	switch {
	case v.kind == isModule && fl.file.language.Packages:
		fl.packages[v.module] = cmp.Or(fl.packages[v.module], fl.at.line)
	case v.kind == isModule:
		for _, path := range v.module.Files {
			fl.dependsOn(fl.fileNodes[path], fl.at.line, store.Exact)
		}
	case v.kind == isSymbol:
		if fl.reach(v, store.Uses); whole {
			fl.dependsOn(v.symbol.file.node, fl.at.line, store.Exact)
		}
	case v.kind == isExternal && whole:
		fl.dependsOn(fl.outsider(store.External, v.name), fl.at.line, store.Exact)
	case v.kind == isUnknown && whole:
		fl.dependsOn(fl.outsider(store.Unresolved, fl.file.expression(fl.at.target).name), fl.at.line, store.Dangling)
	}
}

// importPackages makes the file depend on those files of a package that it uses, or on all if it uses none.
func (fl *fileLinker) importPackages() {
	for m, line := range fl.packages {
		usesNone := true
		for _, f := range m.files {
			usesNone = usesNone && !fl.used[f]
		}
		for _, f := range m.files {
			if usesNone || fl.used[f] {
				fl.dependsOn(f.node, line, store.Exact)
			}
		}
	}
}
