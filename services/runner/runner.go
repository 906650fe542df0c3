// Package runner runs commands in a sandbox.
package runner

import (
	"context"
	"path/filepath"

	"google.golang.org/grpc"

	runnerv1 "github.com/fathom/fathom/gen/fathom/runner/v1"
	"github.com/fathom/fathom/internal/config"
	"github.com/fathom/fathom/services/runner/internal/cache"
)

// Options is what the service needs.
type Options struct {
	// Dir is the service's own data folder.
	Dir    string
	Config config.Runner
	// Personal says that every caller is the user who runs this process, so a job may ask for any grant.
	Personal bool
	// Hidden lists folders that a job must never see, wherever they lie: Fathom's data folder.
	Hidden []string
}

// Service implements RunnerService.
type Service struct {
	runnerv1.UnimplementedRunnerServiceServer
	opts  Options
	cache *cache.Cache
}

// New opens the service.
func New(_ context.Context, opts Options) (*Service, error) {
	return &Service{opts: opts, cache: cache.New(filepath.Join(opts.Dir, "cache"), 10<<30)}, nil
}

// Register adds the service to a server.
func (s *Service) Register(server grpc.ServiceRegistrar) {
	runnerv1.RegisterRunnerServiceServer(server, s)
}

// Close releases what the service holds.
func (s *Service) Close() error { return nil }
