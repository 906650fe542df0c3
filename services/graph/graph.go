// Package graph links names to definitions and answers how code connects.
package graph

import (
	"context"

	"google.golang.org/grpc"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	graphv1 "github.com/fathom/fathom/gen/fathom/graph/v1"
)

// Options is what the service needs.
type Options struct {
	// Dir is the service's own data folder.
	Dir     string
	Catalog catalogv1.CatalogServiceClient
}

// Service implements GraphService.
type Service struct {
	graphv1.UnimplementedGraphServiceServer
	opts Options
}

// New opens the service.
func New(_ context.Context, opts Options) (*Service, error) { return &Service{opts: opts}, nil }

// Register adds the service to a server.
func (s *Service) Register(server grpc.ServiceRegistrar) {
	graphv1.RegisterGraphServiceServer(server, s)
}

// Close releases what the service holds.
func (s *Service) Close() error { return nil }

// Link builds a snapshot's graph.
func (s *Service) Link(context.Context, *graphv1.LinkRequest) (*graphv1.LinkResponse, error) {
	return &graphv1.LinkResponse{}, nil
}

// Prune deletes a repository's graphs but those of the snapshots to keep.
func (s *Service) Prune(context.Context, *graphv1.PruneRequest) (*graphv1.PruneResponse, error) {
	return &graphv1.PruneResponse{}, nil
}
