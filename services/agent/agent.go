// Package agent turns tickets into patches and judges patches.
package agent

import (
	"context"

	"google.golang.org/grpc"

	agentv1 "github.com/fathom/fathom/gen/fathom/agent/v1"
	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	graphv1 "github.com/fathom/fathom/gen/fathom/graph/v1"
	retrievalv1 "github.com/fathom/fathom/gen/fathom/retrieval/v1"
	runnerv1 "github.com/fathom/fathom/gen/fathom/runner/v1"
	"github.com/fathom/fathom/internal/config"
)

// Options is what the service needs.
type Options struct {
	// Dir is the service's own data folder.
	Dir      string
	Config   config.Agent
	Model    config.Model
	Temporal config.Temporal
	// Personal says that the process serves one command of its user, and so works on that command's run alone.
	Personal  bool
	Catalog   catalogv1.CatalogServiceClient
	Retrieval retrievalv1.RetrievalServiceClient
	Graph     graphv1.GraphServiceClient
	Runner    runnerv1.RunnerServiceClient
}

// Service implements AgentService.
type Service struct {
	agentv1.UnimplementedAgentServiceServer
	opts Options
}

// New opens the service.
func New(_ context.Context, opts Options) (*Service, error) { return &Service{opts: opts}, nil }

// Register adds the service to a server.
func (s *Service) Register(server grpc.ServiceRegistrar) {
	agentv1.RegisterAgentServiceServer(server, s)
}

// Close releases what the service holds.
func (s *Service) Close() error { return nil }
