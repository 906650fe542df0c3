// Package indexer reads sources, parses them, feeds the other services and publishes.
package indexer

import (
	"context"

	"google.golang.org/grpc"

	graphv1 "github.com/fathom/fathom/gen/fathom/graph/v1"
	indexerv1 "github.com/fathom/fathom/gen/fathom/indexer/v1"
	retrievalv1 "github.com/fathom/fathom/gen/fathom/retrieval/v1"
	"github.com/fathom/fathom/internal/config"
)

// Options is what the service needs.
type Options struct {
	// Dir is the service's own data folder.
	Dir    string
	Config config.Indexer
	// Catalog is the connection to the catalog, which has a reading and a writing service.
	Catalog   grpc.ClientConnInterface
	Retrieval retrievalv1.RetrievalServiceClient
	Graph     graphv1.GraphServiceClient
}

// Service implements IndexerService.
type Service struct {
	indexerv1.UnimplementedIndexerServiceServer
	opts Options
}

// New opens the service.
func New(_ context.Context, opts Options) (*Service, error) { return &Service{opts: opts}, nil }

// Register adds the service to a server.
func (s *Service) Register(server grpc.ServiceRegistrar) {
	indexerv1.RegisterIndexerServiceServer(server, s)
}

// Close releases what the service holds.
func (s *Service) Close() error { return nil }
