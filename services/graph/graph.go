// Package graph links names to definitions and answers how code connects.
package graph

import (
	"context"
	"fmt"

	"google.golang.org/grpc"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	graphv1 "github.com/fathom/fathom/gen/fathom/graph/v1"
	"github.com/fathom/fathom/internal/lang"
	"github.com/fathom/fathom/internal/snapshot"
	"github.com/fathom/fathom/services/graph/internal/link"
	"github.com/fathom/fathom/services/graph/internal/local"
	"github.com/fathom/fathom/services/graph/internal/query"
	"github.com/fathom/fathom/services/graph/internal/store"
)

// maxBuilds bounds the graphs that are in memory at once.
const maxBuilds = 2

// Options is what the service needs.
type Options struct {
	// Dir is the service's own data folder.
	Dir     string
	Catalog catalogv1.CatalogServiceClient
}

// Service implements GraphService.
type Service struct {
	graphv1.UnimplementedGraphServiceServer
	catalog catalogv1.CatalogServiceClient
	store   store.Store
	// builds holds a token for each graph that is being built.
	builds chan struct{}
}

// New opens the service.
func New(_ context.Context, opts Options) (*Service, error) {
	stamp := "linker " + link.Version + ", languages " + lang.Version
	return &Service{catalog: opts.Catalog, store: local.New(opts.Dir, stamp), builds: make(chan struct{}, maxBuilds)}, nil
}

// Register adds the service to a server.
func (s *Service) Register(server grpc.ServiceRegistrar) {
	graphv1.RegisterGraphServiceServer(server, s)
}

// Close releases what the service holds, which between requests is nothing.
func (s *Service) Close() error { return nil }

// Query follows one relation from a symbol or file.
func (s *Service) Query(ctx context.Context, req *graphv1.QueryRequest) (*graphv1.QueryResponse, error) {
	scope, err := s.catalog.Resolve(ctx, &catalogv1.ResolveRequest{Scope: req.GetScope()})
	if err != nil {
		return nil, err
	}
	reply, err := query.Run(ctx, req, scope.GetSnapshots(), s.open)
	if err != nil {
		return nil, err
	}
	reply.Notices = append(reply.Notices, scope.GetNotices()...)
	return reply, nil
}

// Describe gives the surroundings of many symbols or files.
func (s *Service) Describe(ctx context.Context, req *graphv1.DescribeRequest) (*graphv1.DescribeResponse, error) {
	snap, err := snapshot.ResolveOne(ctx, s.catalog, req.GetScope())
	if err != nil {
		return nil, err
	}
	g, err := s.open(ctx, snap)
	if err != nil {
		return nil, err
	}
	defer g.Close() //nolint:errcheck // It was only read.
	reply := &graphv1.DescribeResponse{}
	for _, subject := range req.GetSubjects() {
		surroundings, err := g.Describe(ctx, subject)
		if err != nil {
			return nil, fmt.Errorf("describing %s: %w", subject.GetPath(), err)
		}
		reply.Surroundings = append(reply.Surroundings, surroundings)
	}
	return reply, nil
}

// Link builds a snapshot's graph, unless it is there.
func (s *Service) Link(ctx context.Context, req *graphv1.LinkRequest) (*graphv1.LinkResponse, error) {
	var summary store.Summary
	err := s.whenBuilt(ctx, req.GetSnapshot(), func(key store.Key) (err error) {
		summary, err = s.store.Summary(ctx, key)
		return err
	})
	if err != nil {
		return nil, err
	}
	return &graphv1.LinkResponse{Nodes: summary.Nodes, Edges: summary.Edges, Unresolved: summary.Unresolved}, nil
}

// Prune deletes a repository's graphs but those of the snapshots to keep.
func (s *Service) Prune(ctx context.Context, req *graphv1.PruneRequest) (*graphv1.PruneResponse, error) {
	if err := s.store.Prune(ctx, req.GetRepoId(), req.GetKeepSnapshotIds()); err != nil {
		return nil, fmt.Errorf("pruning graphs: %w", err)
	}
	return &graphv1.PruneResponse{}, nil
}
