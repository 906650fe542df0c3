// Package query answers questions from stored graphs.
package query

import (
	"context"
	"slices"

	graphv1 "github.com/fathom/fathom/gen/fathom/graph/v1"
	"github.com/fathom/fathom/services/graph/internal/store"
)

// maxEdges bounds the edges that one query collects, over all its pages.
const maxEdges = 20000

// Graph is one repository's open graph.
type Graph struct {
	store.Reader
	Repo    string
	Summary store.Summary
}

func (g *Graph) message(n store.Node) *graphv1.Node {
	return &graphv1.Node{
		Repo: g.Repo, Path: n.Path, Name: n.Name, Kind: n.Kind, StartLine: n.StartLine, EndLine: n.EndLine,
		Signature: n.Signature, Doc: n.Doc, External: n.Role == store.External,
	}
}

func (g *Graph) messages(nodes []store.Node, limit int) (messages []*graphv1.Node) {
	for _, n := range nodes[:min(len(nodes), limit)] {
		messages = append(messages, g.message(n))
	}
	return messages
}

// neighbours returns the nodes that some edges lead to, each once and in the edges' order. It leaves out what is
// unresolved and what is only possible.
func (g *Graph) neighbours(ctx context.Context, of []store.Node, direction store.Direction, kinds ...store.Kind) ([]store.Node, error) {
	edges, err := g.Edges(ctx, ids(of), direction, kinds, maxMembers)
	if err != nil {
		return nil, err
	}
	var found []store.ID
	seen := map[store.ID]bool{}
	for _, e := range edges {
		if far := e.Far(direction); !seen[far] && (e.Resolution == store.Exact || e.Resolution == store.Inferred) {
			found, seen[far] = append(found, far), true
		}
	}
	return g.Nodes(ctx, found)
}

// maxMembers is far above the number of definitions in any file or type.
const maxMembers = 1 << 20

// withMembers returns some nodes and all that is defined within them, sorted. It enters only those that enter accepts.
func (g *Graph) withMembers(ctx context.Context, nodes []store.Node, enter func(store.Node) bool) ([]store.Node, error) {
	var all []store.Node
	seen := map[store.ID]bool{}
	for len(nodes) > 0 {
		var owners, members []store.Node
		for _, n := range nodes {
			if seen[n.ID] {
				continue
			}
			all, seen[n.ID] = append(all, n), true
			if n.Role != store.File && enter(n) {
				owners = append(owners, n)
			} else if enter(n) {
				inFile, err := g.Below(ctx, n.Path)
				if err != nil {
					return nil, err
				}
				members = append(members, inFile...)
			}
		}
		contained, err := g.neighbours(ctx, owners, store.Out, store.Contains)
		if err != nil {
			return nil, err
		}
		nodes = slices.Concat(members, contained)
	}
	slices.SortFunc(all, func(a, b store.Node) int { return int(a.ID - b.ID) })
	return all, nil
}

// files returns the files of some nodes, which are sorted. An external node stands for itself.
func (g *Graph) files(ctx context.Context, nodes []store.Node) (files []store.Node, err error) {
	for i, n := range nodes {
		if n.Role != store.Definition {
			files = append(files, n)
		} else if i == 0 || nodes[i-1].Path != n.Path {
			inFile, err := g.Below(ctx, n.Path)
			if err != nil {
				return nil, err
			}
			files = append(files, inFile[0])
		}
	}
	return files, nil
}

func ids(nodes []store.Node) []store.ID {
	found := make([]store.ID, len(nodes))
	for i, n := range nodes {
		found[i] = n.ID
	}
	return found
}

func filter(nodes []store.Node, keep func(store.Node) bool) []store.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n store.Node) bool { return !keep(n) })
}

func everything(store.Node) bool     { return true }
func isFile(n store.Node) bool       { return n.Role == store.File }
func isDefinition(n store.Node) bool { return n.Role == store.Definition }
func notFunction(n store.Node) bool  { return !n.IsFunction() }

// label writes a node as a target that names it.
func label(n store.Node) string {
	if n.Path != "" && n.Name != "" {
		return n.Path + "::" + n.Name
	}
	return n.Path + n.Name
}
