// Package indexer reads sources, parses them, feeds the other services and publishes.
package indexer

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"google.golang.org/grpc"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	graphv1 "github.com/fathom/fathom/gen/fathom/graph/v1"
	indexerv1 "github.com/fathom/fathom/gen/fathom/indexer/v1"
	retrievalv1 "github.com/fathom/fathom/gen/fathom/retrieval/v1"
	"github.com/fathom/fathom/internal/config"
	"github.com/fathom/fathom/internal/fault"
)

// Options is what the service needs.
type Options struct {
	// Dir is the service's own data folder. The folder that holds it is Fathom's, and is never indexed.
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
	opts    Options
	catalog catalogv1.CatalogServiceClient
	writer  catalogv1.WriterServiceClient
}

// New opens the service.
func New(_ context.Context, opts Options) (s *Service, err error) {
	if opts.Config.MaxFileBytes <= 0 || opts.Config.FetchTimeout <= 0 {
		return nil, fault.Invalid("indexer.max_file_bytes and indexer.fetch_timeout must be above zero")
	}
	if opts.Dir, err = filepath.Abs(opts.Dir); err != nil {
		return nil, err
	}
	return &Service{
		opts:    opts,
		catalog: catalogv1.NewCatalogServiceClient(opts.Catalog), writer: catalogv1.NewWriterServiceClient(opts.Catalog),
	}, nil
}

// Register adds the service to a server.
func (s *Service) Register(server grpc.ServiceRegistrar) {
	indexerv1.RegisterIndexerServiceServer(server, s)
}

// Close releases what the service holds.
func (s *Service) Close() error { return nil }

// Index implements IndexerService.
func (s *Service) Index(req *indexerv1.IndexRequest, stream grpc.ServerStreamingServer[indexerv1.IndexResponse]) error {
	var mu sync.Mutex
	result, err := s.index(stream.Context(), req, func(p *catalogv1.Progress) {
		mu.Lock()
		defer mu.Unlock()
		// Sending fails only when the caller has gone, and then the context says so.
		_ = stream.Send(&indexerv1.IndexResponse{Event: &indexerv1.IndexResponse_Progress{Progress: p}})
	})
	if err != nil {
		return err
	}
	return stream.Send(&indexerv1.IndexResponse{Event: &indexerv1.IndexResponse_Result{Result: result}})
}

// Remove implements IndexerService.
func (s *Service) Remove(ctx context.Context, req *indexerv1.RemoveRequest) (*indexerv1.RemoveResponse, error) {
	found, err := s.catalog.GetRepository(ctx, &catalogv1.GetRepositoryRequest{Name: req.GetName()})
	if err != nil {
		return nil, err
	}
	j := &job{Service: s, repo: found.GetRepository(), report: func(*catalogv1.Progress) {}}
	if err := j.acquire(ctx); err != nil {
		return nil, err
	}
	return &indexerv1.RemoveResponse{}, j.hold(ctx, j.remove)
}

// remove deletes what was derived before the repository itself, so that after a failure it can be asked for again.
func (j *job) remove(ctx context.Context) error {
	if err := j.prune(ctx, nil); err != nil {
		return fmt.Errorf("removing %s: %w", j.repo.GetName(), err)
	}
	if err := os.RemoveAll(j.dir()); err != nil {
		return err
	}
	_, err := j.writer.DeleteRepository(ctx, &catalogv1.DeleteRepositoryRequest{Lease: j.lease})
	j.deleted = err == nil
	return err
}
