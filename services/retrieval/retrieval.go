// Package retrieval finds code and documentation.
package retrieval

import (
	"context"

	"google.golang.org/grpc"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	graphv1 "github.com/fathom/fathom/gen/fathom/graph/v1"
	retrievalv1 "github.com/fathom/fathom/gen/fathom/retrieval/v1"
	"github.com/fathom/fathom/internal/config"
)

// Options is what the service needs.
type Options struct {
	// Dir is the service's own data folder.
	Dir string
	// ModelDir holds downloaded embedding models.
	ModelDir   string
	Embeddings config.Embeddings
	Catalog    catalogv1.CatalogServiceClient
	Graph      graphv1.GraphServiceClient
}

// Service implements RetrievalService.
type Service struct {
	retrievalv1.UnimplementedRetrievalServiceServer
	opts Options
}

// New opens the service.
func New(_ context.Context, opts Options) (*Service, error) { return &Service{opts: opts}, nil }

// Register adds the service to a server.
func (s *Service) Register(server grpc.ServiceRegistrar) {
	retrievalv1.RegisterRetrievalServiceServer(server, s)
}

// Close releases what the service holds.
func (s *Service) Close() error { return nil }
