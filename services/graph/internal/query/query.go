package query

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	graphv1 "github.com/fathom/fathom/gen/fathom/graph/v1"
	"github.com/fathom/fathom/internal/fault"
	"github.com/fathom/fathom/internal/text"
	"github.com/fathom/fathom/services/graph/internal/store"
)

const (
	defaultPageSize = 200
	maxTargets      = 200
	// maxEdgeDocBytes keeps the largest page well inside the size of a message.
	maxEdgeDocBytes = 300
)

// Opener opens a snapshot's graph.
type Opener func(context.Context, *catalogv1.Snapshot) (*Graph, error)

// Run answers a query over the snapshots of its scope.
func Run(ctx context.Context, req *graphv1.QueryRequest, snapshots []*catalogv1.Snapshot, open Opener) (*graphv1.QueryResponse, error) {
	r, err := relationOf(req)
	if err != nil {
		return nil, err
	}
	target, seal := strings.TrimSpace(req.GetTarget()), seal(req, snapshots)
	offset, err := pageOffset(req.GetPageToken(), seal)
	if err != nil {
		return nil, err
	}
	var graphs []*Graph
	defer func() {
		for _, g := range graphs {
			_ = g.Close() // It was only read.
		}
	}()
	var walks []*walk
	for _, snap := range snapshots {
		g, err := open(ctx, snap)
		if err != nil {
			return nil, err
		}
		graphs = append(graphs, g)
		targets, err := g.match(ctx, target, r.ofFiles)
		if err == nil && len(targets) > 0 {
			var w *walk
			w, err = newWalk(ctx, g, r, targets)
			walks = append(walks, w)
		}
		if err != nil {
			return nil, fmt.Errorf("looking for %s in %s: %w", target, g.Repo, err)
		}
	}
	if len(walks) == 0 {
		return nil, notFound(ctx, graphs, target)
	}

	steps, cut, err := follow(ctx, walks, r.depth)
	if err != nil {
		return nil, err
	}
	reply := &graphv1.QueryResponse{Snapshots: snapshots}
	for _, w := range walks {
		reply.Targets = append(reply.Targets, w.messages(w.targets, maxTargets-len(reply.Targets))...)
	}
	if reply.Notices, err = notices(ctx, target, walks, len(steps) == 0, cut); err != nil {
		return nil, err
	}
	end := offset + cmp.Or(int(req.GetPageSize()), defaultPageSize)
	if end < len(steps) {
		reply.NextPageToken = strconv.Itoa(end) + "." + seal
	}
	reply.Edges, err = edgeMessages(ctx, steps[min(offset, len(steps)):min(end, len(steps))])
	return reply, err
}

// follow walks breadth first, so that a limit cuts off what is farthest away.
func follow(ctx context.Context, walks []*walk, maxDepth int) (steps []step, cut bool, err error) {
	for depth := 1; depth <= maxDepth; depth++ {
		for _, w := range walks {
			taken, cut, err := w.advance(ctx, depth, maxEdges-len(steps))
			if steps = append(steps, taken...); cut || err != nil {
				return steps, cut, err
			}
		}
	}
	return steps, false, nil
}

func edgeMessages(ctx context.Context, steps []step) (edges []*graphv1.Edge, _ error) {
	for len(steps) > 0 {
		g := steps[0].graph
		var ends []store.ID
		for i := 0; i < len(steps) && steps[i].graph == g; i++ {
			ends = append(ends, steps[i].From, steps[i].To)
		}
		nodes, err := g.Nodes(ctx, ends)
		if err != nil {
			return nil, err
		}
		for ; len(nodes) > 0; nodes, steps = nodes[2:], steps[1:] {
			s, from, to := steps[0], g.message(nodes[0]), g.message(nodes[1])
			from.Doc, to.Doc = text.Head(from.GetDoc(), maxEdgeDocBytes), text.Head(to.GetDoc(), maxEdgeDocBytes)
			edges = append(edges, &graphv1.Edge{From: from, To: to, Kind: s.Kind, Line: s.Line, Resolution: s.Resolution, Depth: int32(s.depth)})
		}
	}
	return edges, nil
}

// seal identifies a query and what it reads, so that a page token cannot continue another.
func seal(req *graphv1.QueryRequest, snapshots []*catalogv1.Snapshot) string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%d %d %q", req.GetRelation(), req.GetDepth(), req.GetTarget())
	for _, s := range snapshots {
		fmt.Fprintln(sum, s.GetRepoId(), s.GetId())
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:8])
}

func pageOffset(token, seal string) (int, error) {
	if token == "" {
		return 0, nil
	}
	number, sealed, ok := strings.Cut(token, ".")
	offset, err := strconv.Atoi(number)
	if !ok || err != nil || offset < 0 || offset > maxEdges {
		return 0, fault.Invalid("the page token is not one that a graph query returned")
	}
	if sealed != seal {
		return 0, fault.Precondition("the page token is of another query, or the index has changed since; start from the first page")
	}
	return offset, nil
}

func notFound(ctx context.Context, graphs []*Graph, target string) error {
	var near []suggestion
	for _, g := range graphs {
		found, err := g.suggest(ctx, target)
		if err != nil {
			return err
		}
		near = append(near, found...)
	}
	if len(near) == 0 {
		return fault.NotFound("no definition or file is named %q; a target is Name, Type.Name, path or path::Type.Name", target)
	}
	var labels []string
	for _, s := range best(near) {
		labels = append(labels, s.label)
	}
	return fault.NotFound("no definition or file is named %q; did you mean %s?", target, strings.Join(labels, ", "))
}
