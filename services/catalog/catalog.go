// Package catalog keeps repositories, their snapshots and their files.
package catalog

import (
	"context"

	"google.golang.org/grpc"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	"github.com/fathom/fathom/internal/config"
)

// Options is what the service needs.
type Options struct {
	// Dir is the service's own data folder.
	Dir    string
	Config config.Catalog
}

// Service implements CatalogService.
type Service struct {
	catalogv1.UnimplementedCatalogServiceServer
	opts Options
}

// New opens the service.
func New(_ context.Context, opts Options) (*Service, error) { return &Service{opts: opts}, nil }

// Register adds the service to a server.
func (s *Service) Register(server grpc.ServiceRegistrar) {
	catalogv1.RegisterCatalogServiceServer(server, s)
}

// Close releases what the service holds.
func (s *Service) Close() error { return nil }
