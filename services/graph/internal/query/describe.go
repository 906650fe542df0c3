package query

import (
	"cmp"
	"context"
	"slices"

	graphv1 "github.com/fathom/fathom/gen/fathom/graph/v1"
	"github.com/fathom/fathom/internal/pathspec"
	"github.com/fathom/fathom/services/graph/internal/store"
)

const (
	maxListed  = 12
	maxMethods = 40
)

// Describe returns a subject's surroundings, which are empty if the graph lacks its file.
func (g *Graph) Describe(ctx context.Context, subject *graphv1.Subject) (*graphv1.Surroundings, error) {
	inFile, err := g.Below(ctx, subject.GetPath())
	if err != nil || len(inFile) == 0 || inFile[0].Path != subject.GetPath() {
		return &graphv1.Surroundings{}, err
	}
	file, node := inFile[:1], inFile[:1]
	if i := slices.IndexFunc(inFile, func(n store.Node) bool { return n.Name == subject.GetName() }); i > 0 {
		node = inFile[i : i+1]
	}
	covered, err := g.withMembers(ctx, node, everything)
	// Each of these does nothing after an error.
	around := func(of []store.Node, direction store.Direction, kinds ...store.Kind) (found []store.Node) {
		if err == nil {
			found, err = g.neighbours(ctx, of, direction, kinds...)
		}
		return found
	}
	rarestFirst := func(nodes []store.Node) []store.Node {
		if err == nil {
			err = g.sortByRarity(ctx, nodes)
		}
		return nodes
	}

	owner := filter(around(node, store.In, store.Contains), notFunction)
	class := node
	if node[0].IsFunction() {
		class = owner
	}
	methods := filter(around(class, store.Out, store.Contains), store.Node.IsFunction)
	own := map[store.ID]bool{}
	for _, n := range slices.Concat(covered, owner, methods) {
		own[n.ID] = true
	}
	used := around(slices.Concat(covered, file), store.Out, store.Calls, store.Instantiates, store.Uses, store.Extends, store.Implements)
	dependencies := rarestFirst(filter(used, func(n store.Node) bool { return isDefinition(n) && !own[n.ID] }))
	callers := testsLast(around(node, store.In, store.Calls, store.Instantiates))
	imported := rarestFirst(filter(around(file, store.Out, store.Imports), isFile))
	importers := testsLast(around(file, store.In, store.Imports))

	s := &graphv1.Surroundings{
		Node:         g.message(node[0]),
		Parents:      g.messages(around(class, store.Out, store.Extends, store.Implements), maxListed),
		Methods:      g.messages(methods, maxMethods),
		Dependencies: g.messages(dependencies, maxListed),
		Callers:      g.messages(callers, maxListed),
	}
	if len(owner) > 0 {
		s.Owner = g.message(owner[0])
	}
	// Taking turns keeps a long list of either kind from crowding out the other.
	for i := range maxListed {
		for _, files := range [][]store.Node{imported, importers} {
			if i < len(files) && len(s.RelatedFiles) < maxListed && !slices.Contains(s.RelatedFiles, files[i].Path) {
				s.RelatedFiles = append(s.RelatedFiles, files[i].Path)
			}
		}
	}
	return s, err
}

// sortByRarity puts first the nodes that the fewest edges lead to.
func (g *Graph) sortByRarity(ctx context.Context, nodes []store.Node) error {
	degrees, err := g.InDegrees(ctx, ids(nodes))
	if err != nil {
		return err
	}
	degree := map[store.ID]int{}
	for i, n := range nodes {
		degree[n.ID] = degrees[i]
	}
	slices.SortStableFunc(nodes, func(a, b store.Node) int { return cmp.Compare(degree[a.ID], degree[b.ID]) })
	return nil
}

func testsLast(nodes []store.Node) []store.Node {
	var code, tests []store.Node
	for _, n := range nodes {
		if pathspec.IsTest(n.Path) {
			tests = append(tests, n)
		} else {
			code = append(code, n)
		}
	}
	return append(code, tests...)
}
