// Package agent turns tickets into patches and judges patches.
package agent

import (
	"context"
	"errors"
	"sync"

	"google.golang.org/grpc"

	agentv1 "github.com/fathom/fathom/gen/fathom/agent/v1"
	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	graphv1 "github.com/fathom/fathom/gen/fathom/graph/v1"
	retrievalv1 "github.com/fathom/fathom/gen/fathom/retrieval/v1"
	runnerv1 "github.com/fathom/fathom/gen/fathom/runner/v1"
	"github.com/fathom/fathom/internal/config"
	"github.com/fathom/fathom/internal/lang"
	"github.com/fathom/fathom/services/agent/internal/driver"
	"github.com/fathom/fathom/services/agent/internal/journal"
	"github.com/fathom/fathom/services/agent/internal/model"
	"github.com/fathom/fathom/services/agent/internal/prompt"
	"github.com/fathom/fathom/services/agent/internal/steps"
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
	opts    Options
	journal *journal.Journal
	worker  *steps.Worker
	// temporal is nil when runs are driven directly.
	temporal *driver.Temporal

	// draining is closed, under mu, when no more runs may start. driving counts the goroutines that end with it.
	mu       sync.Mutex
	draining chan struct{}
	driving  sync.WaitGroup
}

// New opens the service. A server goes on with the runs that it was driving when it last stopped.
func New(ctx context.Context, opts Options) (_ *Service, err error) {
	j, err := journal.Open(ctx, opts.Dir)
	if err != nil {
		return nil, err
	}
	s := &Service{opts: opts, journal: j, draining: make(chan struct{}), worker: &steps.Worker{
		Journal: j, Catalog: opts.Catalog, Retrieval: opts.Retrieval, Graph: opts.Graph, Runner: opts.Runner,
		Parsers: lang.NewPool(), Budget: prompt.Budget(opts.Model.ContextTokens),
		Model: sync.OnceValues(func() (*model.Client, error) { return model.New(opts.Model) }),
	}}
	if opts.Temporal.Address != "" {
		s.temporal, err = driver.NewTemporal(opts.Temporal, s.worker)
	}
	if err == nil && !opts.Personal {
		err = s.serve(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Register adds the service to a server.
func (s *Service) Register(server grpc.ServiceRegistrar) {
	agentv1.RegisterAgentServiceServer(server, s)
}

// Drain stops driving runs. They keep their records, and can be resumed.
func (s *Service) Drain() {
	s.mu.Lock()
	select {
	case <-s.draining:
	default:
		close(s.draining)
	}
	s.mu.Unlock()
	s.driving.Wait()
}

// Close releases what the service holds.
func (s *Service) Close() error {
	s.Drain()
	if s.temporal != nil {
		s.temporal.Close()
	}
	s.worker.Parsers.Close()
	return s.journal.Close()
}
