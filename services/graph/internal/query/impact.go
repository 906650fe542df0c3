package query

import (
	"context"
	"maps"
	"slices"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	graphv1 "github.com/fathom/fathom/gen/fathom/graph/v1"
	"github.com/fathom/fathom/internal/pathspec"
	"github.com/fathom/fathom/services/graph/internal/store"
)

// maxAffected bounds each list of an impact.
const maxAffected = 2000

// impact sorts what a walk reached.
func (w *walk) impact(ctx context.Context, said *report) (*graphv1.Impact, error) {
	var reached []place
	// near are the targets and what leads straight to them.
	near, seen := map[*Graph][]store.ID{}, map[place]bool{}
	impact := &graphv1.Impact{}
	for _, s := range w.starts {
		near[s.Graph], impact.Repos = ids(s.covered), append(impact.Repos, s.Repo)
		for _, n := range s.covered {
			if seen[place{s.Graph, n.ID}] = true; n.Test && isDefinition(n) {
				reached = append(reached, place{s.Graph, n.ID})
			}
		}
	}
	for _, s := range w.steps {
		if p := s.far(store.In); !seen[p] {
			if reached, seen[p] = append(reached, p), true; s.depth == 1 {
				near[p.graph] = append(near[p.graph], p.id)
			}
			if !slices.Contains(impact.GetRepos(), p.graph.Repo) {
				impact.Repos = append(impact.Repos, p.graph.Repo)
			}
		}
	}
	nodes, err := w.brief(ctx, reached)
	if err != nil {
		return nil, err
	}
	impact.Symbols, impact.Tests = apart(nodes)
	if impact.Docs, err = w.mentions(ctx, near); err != nil {
		return nil, err
	}
	impact.Symbols, impact.Tests, impact.Docs = bounded(said, "symbols", impact.Symbols), bounded(said, "tests", impact.Tests), bounded(said, "mentions in documents", impact.Docs)
	return impact, nil
}

func bounded[T any](said *report, what string, list []T) []T {
	if len(list) > maxAffected {
		said.add(catalogv1.NoticeKind_NOTICE_KIND_TRUNCATED, "", "Only the nearest %d affected %s are listed.", maxAffected, what)
	}
	return list[:min(len(list), maxAffected)]
}

// apart tells tests from other code. A file of tests stands for any other part of it, unless one of its tests is there.
func apart(nodes []*graphv1.Node) (symbols, tests []*graphv1.Node) {
	listed := map[[2]string]bool{}
	for _, n := range nodes {
		if n.GetTest() && n.GetName() != "" {
			listed[[2]string{n.GetRepo(), n.GetPath()}] = true
		}
	}
	for _, n := range nodes {
		n.Doc = ""
		switch file := [2]string{n.GetRepo(), n.GetPath()}; {
		case n.GetTest() && n.GetName() != "":
			tests = append(tests, n)
		case !pathspec.IsTest(n.GetPath()):
			symbols = append(symbols, n)
		case !listed[file]:
			tests, listed[file] = append(tests, &graphv1.Node{Repo: n.GetRepo(), Path: n.GetPath(), Test: true}), true
		}
	}
	return symbols, tests
}

func (w *walk) mentions(ctx context.Context, nodes map[*Graph][]store.ID) ([]*graphv1.Edge, error) {
	var steps []step
	for _, g := range slices.SortedFunc(maps.Keys(nodes), byRepo) {
		edges, err := g.Edges(ctx, nodes[g], store.In, []store.Kind{store.Mentions}, maxAffected+1-len(steps))
		if err != nil {
			return nil, err
		}
		for _, e := range edges {
			steps = append(steps, step{Edge: e, from: g, to: g})
		}
	}
	return w.edgeMessages(ctx, steps)
}
