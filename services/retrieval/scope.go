package retrieval

import (
	"context"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	"github.com/fathom/fathom/services/retrieval/internal/index"
)

// answer resolves a scope, once, and makes a reply from its snapshots.
func answer[Reply any](ctx context.Context, x *index.Index, scope *catalogv1.Scope, fn func(*index.Reader) (*Reply, error)) (*Reply, error) {
	resolved, err := x.Catalog.Resolve(ctx, &catalogv1.ResolveRequest{Scope: scope})
	if err != nil {
		return nil, err
	}
	var reply *Reply
	err = x.Read(ctx, resolved, func(r *index.Reader) (err error) {
		reply, err = fn(r)
		return err
	})
	return reply, err
}
