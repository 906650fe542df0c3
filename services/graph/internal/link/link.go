// Package link ties the names in a snapshot's files to their definitions, by scope and import. It knows no language:
// what differs between them comes from the facts and from layout.Rules.
package link

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	"github.com/fathom/fathom/internal/lang"
	"github.com/fathom/fathom/internal/lang/facts"
	"github.com/fathom/fathom/internal/lang/layout"
	"github.com/fathom/fathom/internal/pathspec"
	"github.com/fathom/fathom/services/graph/internal/boundary"
	"github.com/fathom/fathom/services/graph/internal/store"
)

// Version changes whenever the same facts would give another graph.
const Version = "4"

// Linker builds one snapshot's graph.
type Linker struct {
	// dialects maps a file's language to its rules, or to nil. languages has each of those once.
	dialects  map[string]*language
	languages []*language
	paths     []string
	fileNodes map[string]store.ID
	files     []*file
	byPath    map[string]*file
	// holders are the types that may implement an interface without saying so, and the interfaces.
	holders []*symbol
	graph   store.Graph
	// outside holds the nodes that have no path.
	outside  map[outsider]store.ID
	unparsed []string

	// fuel is how many steps the reference that is being resolved may still take.
	fuel int
	// searching holds the wildcard lookups that are under way.
	searching map[search]bool
	overrides map[override][]*symbol

	// documents are the files that mention names, and rpcs the gRPC methods by their boundary.Method.
	documents []document
	rpcs      map[string][]*symbol
	outgoing  boundary.Collector
	tallies   map[string]*store.Coverage
}

type outsider struct {
	role store.Role
	name string
}

type language struct {
	*layout.Rules
	project  layout.Project
	resolve  layout.Resolver
	builtins map[string]bool
	modules  map[string]*module
	// packages maps a folder and a package's name to what its files share.
	packages map[[2]string]*module
	// parts maps the name of a partial type to its declarations.
	parts map[string][]*symbol
	// conversions and top are read from Rules.Conversions.
	conversions map[string][]string
	top         string
}

func (l *language) isTest(path string, d *catalogv1.Definition, parent *symbol) bool {
	function := (d.GetKind() == facts.Function || d.GetKind() == facts.Method) && !parent.is(facts.Function, facts.Method)
	return d.GetTest() || function && l.IsTest != nil && l.IsTest(path, d.GetName())
}

func (l *language) wants(path string) bool { return l.IsConfig != nil && l.IsConfig(path) }

// key returns a name as tables hold it.
func (l *language) key(name string) string {
	if l.FoldCase {
		return strings.ToLower(name)
	}
	return name
}

// New returns a linker for a snapshot with these files, which are sorted by path.
func New(entries []*catalogv1.Entry) *Linker {
	l := &Linker{
		dialects: map[string]*language{}, fileNodes: map[string]store.ID{}, byPath: map[string]*file{},
		outside: map[outsider]store.ID{}, searching: map[search]bool{}, overrides: map[override][]*symbol{},
		rpcs: map[string][]*symbol{}, tallies: map[string]*store.Coverage{},
	}
	l.graph.Parts = map[store.Part][]byte{}
	for _, entry := range entries {
		l.paths = append(l.paths, entry.GetPath())
		if _, ok := l.dialects[entry.GetLanguage()]; !ok {
			l.dialects[entry.GetLanguage()] = l.language(lang.Rules(entry.GetLanguage()))
		}
	}
	return l
}

func (l *Linker) language(rules *layout.Rules) *language {
	if rules == nil {
		return nil
	}
	if i := slices.IndexFunc(l.languages, func(known *language) bool { return known.Name == rules.Name }); i >= 0 {
		return l.languages[i]
	}
	added := &language{Rules: rules, builtins: map[string]bool{}, modules: map[string]*module{}, packages: map[[2]string]*module{}}
	added.project.Configs, added.parts, added.conversions = map[string][]byte{}, map[string][]*symbol{}, map[string][]string{}
	for line := range strings.Lines(strings.TrimSpace(rules.Conversions)) {
		names := strings.Fields(line)
		added.top, added.conversions[names[0]] = names[0], names[1:]
	}
	delete(added.conversions, added.top)
	for name := range strings.FieldsSeq(rules.Builtins) {
		added.builtins[name] = true
	}
	l.languages = append(l.languages, added)
	return added
}

// WantsFacts reports whether Add needs a file's facts.
func (l *Linker) WantsFacts(entry *catalogv1.Entry) bool {
	return (l.dialects[entry.GetLanguage()] != nil || entry.GetCollection() == catalogv1.Collection_COLLECTION_DOCS) && len(entry.GetFacts()) > 0
}

// WantsConfig reports whether a file may say how imports are resolved.
func (l *Linker) WantsConfig(path string) bool {
	return slices.ContainsFunc(l.languages, func(known *language) bool { return known.wants(path) })
}

// AddConfig gives the linker a file that it wants.
func (l *Linker) AddConfig(path string, content []byte) {
	for _, known := range l.languages {
		if known.wants(path) {
			known.project.Configs[path] = content
		}
	}
}

// Add takes each of the snapshot's files, in order. found is nil unless the linker wants them.
func (l *Linker) Add(entry *catalogv1.Entry, found *catalogv1.FileFacts) {
	node := store.Node{Role: store.File, Path: entry.GetPath(), Test: pathspec.IsTest(entry.GetPath())}
	dialect := l.dialects[entry.GetLanguage()]
	switch {
	case entry.GetSkipReason() != "":
		node.Caveat = "it was skipped (" + entry.GetSkipReason() + ")"
	case found == nil || dialect == nil:
		node.Caveat = store.NotCovered
	case found.GetFallbackReason() != "":
		node.Caveat = "it was not parsed (" + found.GetFallbackReason() + ")"
		l.unparsed = append(l.unparsed, entry.GetPath())
	case found.GetSyntaxErrors():
		node.Caveat = "it has syntax errors"
	default:
		node.Caveat = dialect.Limit
	}
	l.fileNodes[entry.GetPath()] = l.addNode(node)
	if mentions := found.GetNames().GetMentions(); mentions != nil {
		l.documents = append(l.documents, document{l.fileNodes[entry.GetPath()], mentions})
	}
	if family := lang.Family(entry.GetLanguage()); found != nil && dialect != nil {
		if l.tallies[family] == nil {
			l.tallies[family] = &store.Coverage{Language: family}
		}
		l.addFile(entry.GetPath(), dialect, l.tallies[family], found)
	}
}

func (l *Linker) addNode(node store.Node) store.ID {
	node.ID = store.ID(len(l.graph.Nodes))
	l.graph.Nodes = append(l.graph.Nodes, node)
	return node.ID
}

// Link returns the graph, which depends on nothing but the files.
func (l *Linker) Link(ctx context.Context) (*store.Graph, error) {
	for _, known := range l.languages {
		known.project.Paths = l.paths
		known.resolve = known.NewResolver(&known.project)
		for _, name := range slices.Sorted(maps.Keys(known.parts)) {
			l.joinParts(known.parts[name])
		}
	}
	for _, pass := range []func(*file){l.bindImports, l.attachMembers, (*file).forget, l.inherit} {
		for _, f := range l.files {
			pass(f)
		}
	}
	l.matchInterfaces()
	l.findServices()
	for _, f := range l.files {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		l.linkFile(f)
	}
	l.linkDocuments()
	exports := l.publish()
	l.finish()
	return &l.graph, boundary.Attach(&l.graph, exports, &l.outgoing)
}

func (l *Linker) finish() {
	g := &l.graph
	slices.SortFunc(g.Edges, func(a, b store.Edge) int {
		if a.From != b.From {
			return int(a.From - b.From)
		}
		return int(cmp.Or(a.Line-b.Line, int32(a.To-b.To), int32(a.Kind-b.Kind), int32(a.Resolution-b.Resolution)))
	})
	g.Edges = slices.CompactFunc(g.Edges, func(a, b store.Edge) bool {
		return a.From == b.From && a.To == b.To && a.Line == b.Line && a.Kind == b.Kind
	})
	for _, e := range g.Edges {
		if e.Resolution == store.Dangling {
			g.Summary.Unresolved++
		} else if e.Kind != store.Contains {
			g.Summary.Edges++
		}
	}
	for _, n := range g.Nodes {
		if n.Role != store.Unresolved {
			g.Summary.Nodes++
		}
	}
	for _, family := range slices.Sorted(maps.Keys(l.tallies)) {
		g.Summary.Languages = append(g.Summary.Languages, *l.tallies[family])
	}
	g.Parts[store.Ranks] = rank(g)
	var unreadable []string
	for _, known := range l.languages {
		unreadable = append(unreadable, known.project.Unreadable...)
	}
	slices.Sort(unreadable)
	unreadable = slices.Compact(unreadable)
	l.warn("Imports may be unresolved, because a config file is not valid", unreadable)
	l.warn("Edges are missing for code that could not be parsed", l.unparsed)
}

func (l *Linker) warn(problem string, paths []string) {
	if len(paths) == 0 {
		return
	}
	message := problem + ": " + paths[0]
	if len(paths) > 1 {
		message += fmt.Sprintf(" and %d more", len(paths)-1)
	}
	l.graph.Summary.Warnings = append(l.graph.Summary.Warnings, message+".")
}
