// Package catalog keeps repositories, their snapshots and their files.
package catalog

import (
	"context"
	"errors"
	"path/filepath"

	"google.golang.org/grpc"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	"github.com/fathom/fathom/internal/config"
	"github.com/fathom/fathom/services/catalog/internal/blob"
	"github.com/fathom/fathom/services/catalog/internal/pack"
	"github.com/fathom/fathom/services/catalog/internal/store"
)

// Options is what the service needs.
type Options struct {
	// Dir is the service's own data folder.
	Dir    string
	Config config.Catalog
}

// Service implements CatalogService and WriterService.
type Service struct {
	catalogv1.UnimplementedCatalogServiceServer
	catalogv1.UnimplementedWriterServiceServer
	config config.Catalog
	rows   *store.Store
	packs  *pack.Packs
}

// New opens the service.
func New(ctx context.Context, opts Options) (*Service, error) {
	rows, err := store.Open(ctx, opts.Dir)
	if err != nil {
		return nil, err
	}
	packs, err := pack.New(rows, blob.Dir(filepath.Join(opts.Dir, "packs")))
	if err != nil {
		return nil, errors.Join(err, rows.Close())
	}
	return &Service{config: opts.Config, rows: rows, packs: packs}, nil
}

// Register adds the service to a server.
func (s *Service) Register(server grpc.ServiceRegistrar) {
	catalogv1.RegisterCatalogServiceServer(server, s)
	catalogv1.RegisterWriterServiceServer(server, s)
}

// Close releases what the service holds.
func (s *Service) Close() error { return s.rows.Close() }
