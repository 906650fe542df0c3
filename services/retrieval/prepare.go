package retrieval

import (
	"context"

	retrievalv1 "github.com/fathom/fathom/gen/fathom/retrieval/v1"
)

// Prepare accepts a snapshot. The service keeps no index yet.
func (s *Service) Prepare(_ *retrievalv1.PrepareRequest, stream retrievalv1.RetrievalService_PrepareServer) error {
	return stream.Send(&retrievalv1.PrepareResponse{Event: &retrievalv1.PrepareResponse_Result{Result: &retrievalv1.PrepareResult{}}})
}

// Prune has nothing to delete while the service keeps no index.
func (s *Service) Prune(context.Context, *retrievalv1.PruneRequest) (*retrievalv1.PruneResponse, error) {
	return &retrievalv1.PruneResponse{}, nil
}
