package query

import (
	"cmp"
	"context"
	"slices"

	graphv1 "github.com/fathom/fathom/gen/fathom/graph/v1"
	"github.com/fathom/fathom/internal/fault"
	"github.com/fathom/fathom/services/graph/internal/store"
)

// relation says which edges a query follows.
type relation struct {
	direction store.Direction
	kinds     []store.Kind
	depth     int
	// ofFiles is set if the edges are between files.
	ofFiles bool
	// covers says which targets stand for their members too.
	covers func(store.Node) bool
}

func relationOf(req *graphv1.QueryRequest) (relation, error) {
	calls := []store.Kind{store.Calls, store.Instantiates}
	imports := []store.Kind{store.Imports}
	inherits := []store.Kind{store.Extends, store.Implements, store.Overrides}
	r, ok := map[graphv1.Relation]relation{
		graphv1.Relation_RELATION_CALLERS:    {store.In, calls, 1, false, notFunction},
		graphv1.Relation_RELATION_CALLEES:    {store.Out, calls, 1, false, everything},
		graphv1.Relation_RELATION_DEPS:       {store.Out, imports, 1, true, nil},
		graphv1.Relation_RELATION_DEPENDENTS: {store.In, imports, 1, true, nil},
		graphv1.Relation_RELATION_PARENTS:    {store.Out, inherits, 1, false, isFile},
		graphv1.Relation_RELATION_CHILDREN:   {store.In, inherits, 1, false, isFile},
		graphv1.Relation_RELATION_IMPACT:     {store.In, slices.Concat(calls, imports, inherits, []store.Kind{store.Uses}), 3, false, notFunction},
	}[req.GetRelation()]
	if !ok {
		return r, fault.Invalid("there is no relation %v", req.GetRelation())
	}
	r.depth = cmp.Or(int(req.GetDepth()), r.depth)
	return r, nil
}

// step is an edge that a walk took.
type step struct {
	store.Edge
	depth int
	graph *Graph
}

// walk is a query's progress in one graph.
type walk struct {
	*Graph
	relation
	targets []store.Node
	// starts are the targets with what they cover.
	starts   []store.Node
	frontier []store.ID
	seen     map[store.ID]bool
	// dangling are the edges that were met and lead nowhere.
	dangling []store.Edge
}

func newWalk(ctx context.Context, g *Graph, r relation, targets []store.Node) (w *walk, err error) {
	w = &walk{Graph: g, relation: r, targets: targets, seen: map[store.ID]bool{}}
	if r.ofFiles {
		w.starts, err = g.files(ctx, targets)
	} else {
		w.starts, err = g.withMembers(ctx, targets, r.covers)
	}
	// The parents and children of a file are those of its types, not of each method.
	if r.kinds[0] == store.Extends && isFile(targets[0]) {
		w.starts = filter(w.starts, notFunction)
	}
	w.visit(ids(w.starts))
	return w, err
}

func (w *walk) visit(nodes []store.ID) {
	for _, id := range nodes {
		if !w.seen[id] {
			w.frontier, w.seen[id] = append(w.frontier, id), true
		}
	}
}

// advance takes at most limit of the edges at the frontier.
func (w *walk) advance(ctx context.Context, depth, limit int) (steps []step, cut bool, err error) {
	slices.Sort(w.frontier)
	edges, err := w.Edges(ctx, w.frontier, w.direction, w.kinds, limit+1)
	if err != nil {
		return nil, false, err
	}
	cut, edges, w.frontier = len(edges) > limit, edges[:min(len(edges), limit)], nil
	slices.SortFunc(edges, store.Edge.Compare)
	for _, e := range edges {
		if e.Resolution == store.Dangling {
			w.dangling = append(w.dangling, e)
			continue
		}
		steps = append(steps, step{e, depth, w.Graph})
		w.visit([]store.ID{e.Far(w.direction)})
	}
	return steps, cut, nil
}
