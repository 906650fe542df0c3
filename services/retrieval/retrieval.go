// Package retrieval finds code and documentation.
package retrieval

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"time"

	"google.golang.org/grpc"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	graphv1 "github.com/fathom/fathom/gen/fathom/graph/v1"
	retrievalv1 "github.com/fathom/fathom/gen/fathom/retrieval/v1"
	"github.com/fathom/fathom/internal/config"
	"github.com/fathom/fathom/services/retrieval/internal/embed"
	"github.com/fathom/fathom/services/retrieval/internal/grep"
	"github.com/fathom/fathom/services/retrieval/internal/index"
	"github.com/fathom/fathom/services/retrieval/internal/locate"
	"github.com/fathom/fathom/services/retrieval/internal/mapped"
	"github.com/fathom/fathom/services/retrieval/internal/pack"
	"github.com/fathom/fathom/services/retrieval/internal/search"
	"github.com/fathom/fathom/services/retrieval/internal/store"
)

const defaultLimit = 10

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
	index *index.Index
	graph graphv1.GraphServiceClient
}

// New opens the service. It reads nothing until the first request.
func New(_ context.Context, opts Options) (*Service, error) {
	models, err := embed.NewSource(opts.Embeddings, opts.ModelDir, os.Getenv)
	if err != nil {
		return nil, err
	}
	pool := &mapped.Pool{}
	return &Service{graph: opts.Graph, index: &index.Index{
		Dir: opts.Dir, Pool: pool, Store: store.NewLocal(filepath.Join(opts.Dir, "chunks"), pool), Models: models, Catalog: opts.Catalog,
	}}, nil
}

// Register adds the service to a server.
func (s *Service) Register(server grpc.ServiceRegistrar) {
	retrievalv1.RegisterRetrievalServiceServer(server, s)
}

// Close releases what the service holds.
func (s *Service) Close() error {
	s.index.Pool.Clear()
	s.index.Models.Close()
	return nil
}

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

// Search implements RetrievalService.
func (s *Service) Search(ctx context.Context, req *retrievalv1.SearchRequest) (*retrievalv1.SearchResponse, error) {
	return answer(ctx, s.index, req.GetScope(), func(r *index.Reader) (*retrievalv1.SearchResponse, error) {
		results, err := search.Search(ctx, r, req.GetQuery(), req.GetFilter(), cmp.Or(int(req.GetLimit()), defaultLimit))
		if err != nil {
			return nil, err
		}
		hits, err := search.Hits(r, results)
		return &retrievalv1.SearchResponse{Hits: hits, Snapshots: r.Snapshots(), Notices: r.Notices}, err
	})
}

// Grep implements RetrievalService.
func (s *Service) Grep(ctx context.Context, req *retrievalv1.GrepRequest) (*retrievalv1.GrepResponse, error) {
	g, err := grep.New(req)
	if err != nil {
		return nil, err
	}
	return answer(ctx, s.index, g.Scope(), func(r *index.Reader) (*retrievalv1.GrepResponse, error) {
		return g.Run(ctx, r, time.Now().Add(grep.TimeLimit))
	})
}

// Locate implements RetrievalService.
func (s *Service) Locate(ctx context.Context, req *retrievalv1.LocateRequest) (*retrievalv1.LocateResponse, error) {
	return answer(ctx, s.index, req.GetScope(), func(r *index.Reader) (*retrievalv1.LocateResponse, error) {
		return locate.Locate(ctx, r, req.GetTicket(), cmp.Or(int(req.GetLimit()), defaultLimit))
	})
}

// PackContext implements RetrievalService.
func (s *Service) PackContext(ctx context.Context, req *retrievalv1.PackContextRequest) (*retrievalv1.PackContextResponse, error) {
	return answer(ctx, s.index, req.GetScope(), func(r *index.Reader) (*retrievalv1.PackContextResponse, error) {
		return pack.Pack(ctx, r, s.graph, req)
	})
}

// Prepare implements RetrievalService.
func (s *Service) Prepare(req *retrievalv1.PrepareRequest, stream retrievalv1.RetrievalService_PrepareServer) error {
	result, err := s.index.Prepare(stream.Context(), req.GetSnapshot(), func(p *catalogv1.Progress) {
		// A stream that fails ends its context, and that ends the work.
		_ = stream.Send(&retrievalv1.PrepareResponse{Event: &retrievalv1.PrepareResponse_Progress{Progress: p}})
	})
	if err != nil {
		return err
	}
	return stream.Send(&retrievalv1.PrepareResponse{Event: &retrievalv1.PrepareResponse_Result{Result: result}})
}

// Prune implements RetrievalService.
func (s *Service) Prune(ctx context.Context, req *retrievalv1.PruneRequest) (*retrievalv1.PruneResponse, error) {
	if err := s.index.Prune(ctx, req.GetRepoId(), req.GetKeepSnapshotIds()); err != nil {
		return nil, err
	}
	return &retrievalv1.PruneResponse{}, nil
}
