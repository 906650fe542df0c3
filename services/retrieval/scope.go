package retrieval

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	retrievalv1 "github.com/fathom/fathom/gen/fathom/retrieval/v1"
	"github.com/fathom/fathom/services/retrieval/internal/index"
)

// maxAlwaysOpened is how many repositories are sure to be ranked, however many documentation sources compete with them.
const maxAlwaysOpened = 16

// answer resolves a scope, once, and makes a reply from its snapshots. A reply that ranks also reads the documentation
// sources of the scope's repositories. Grep's does not, since its matches stand for what those repositories hold.
func answer[Reply any](ctx context.Context, x *index.Index, scope *catalogv1.Scope, fn func(*index.Reader) (*Reply, error)) (*Reply, error) {
	_, isGrep := any(new(Reply)).(*retrievalv1.GrepResponse)
	resolved, err := x.Catalog.Resolve(ctx, &catalogv1.ResolveRequest{Scope: scope, WithDocumentation: !isGrep})
	if err != nil {
		return nil, err
	}
	code := slices.DeleteFunc(slices.Clone(resolved.GetSnapshots()), (*catalogv1.Snapshot).GetDocumentation)
	if isGrep || len(code) == len(resolved.GetSnapshots()) {
		return read(ctx, x, resolved, nil, fn)
	}
	first := code
	if len(code) > maxAlwaysOpened {
		first = nil
	}
	reply, err := read(ctx, x, resolved, first, fn)
	located, isLocate := any(reply).(*retrievalv1.LocateResponse)
	if err != nil || !isLocate {
		return reply, err
	}
	// No ticket changes a documentation source, so the suspects are ranked as if there were none.
	if reply = new(Reply); len(code) > 0 {
		if reply, err = read(ctx, x, &catalogv1.ResolveResponse{Snapshots: code}, nil, fn); err != nil {
			return nil, err
		}
	}
	suspects := any(reply).(*retrievalv1.LocateResponse)
	suspects.Docs, suspects.Snapshots = located.GetDocs(), union(located.GetSnapshots(), suspects.GetSnapshots())
	suspects.Notices = union(located.GetNotices(), suspects.GetNotices())
	return reply, nil
}

// read makes a reply from resolved snapshots, of which some are opened first.
func read[Reply any](ctx context.Context, x *index.Index, resolved *catalogv1.ResolveResponse, first []*catalogv1.Snapshot, fn func(*index.Reader) (*Reply, error)) (reply *Reply, err error) {
	err = x.Read(ctx, resolved, func(r *index.Reader) (err error) {
		for _, s := range first {
			if _, err := r.Open(ctx, s); err != nil {
				return err
			}
		}
		reply, err = fn(r)
		return err
	})
	return reply, err
}

// union adds to a those of b that it lacks.
func union[M proto.Message](a, b []M) []M {
	for _, m := range b {
		if !slices.ContainsFunc(a, func(other M) bool { return proto.Equal(m, other) }) {
			a = append(a, m)
		}
	}
	return a
}
