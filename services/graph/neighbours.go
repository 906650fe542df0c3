package graph

import (
	"context"

	graphv1 "github.com/fathom/fathom/gen/fathom/graph/v1"
)

// Neighbours gives what is one edge from each of many symbols or files.
func (s *Service) Neighbours(ctx context.Context, req *graphv1.NeighboursRequest) (*graphv1.NeighboursResponse, error) {
	return s.engine.Neighbours(ctx, req)
}
