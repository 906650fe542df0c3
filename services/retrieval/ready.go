package retrieval

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

// loadInterval is how soon a model that has been mounted or mended is found.
const loadInterval = 2 * time.Second

var errLoading = errors.New("retrieval is loading its embedding model")

// readiness is how the loading of the models stands.
type readiness struct {
	begin sync.Once
	mu    sync.Mutex
	err   error
}

func (r *readiness) set(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.err = err
}

// Ready fails until this replica has loaded the models that its settings name, without which it would rank otherwise
// than the rest. The first call begins the loading, and none waits for it.
func (s *Service) Ready(ctx context.Context) error {
	s.readiness.begin.Do(func() {
		if s.index.Models.Static() || s.index.Previous.Static() {
			s.readiness.set(errLoading)
			s.upkeep.Go(ctx, s.awaitModels)
		}
	})
	s.readiness.mu.Lock()
	defer s.readiness.mu.Unlock()
	return s.readiness.err
}

func (s *Service) awaitModels(ctx context.Context) {
	announce := func(message string) { slog.InfoContext(ctx, message) }
	for {
		err := errors.Join(s.index.Models.Load(ctx, announce), s.index.Previous.Load(ctx, announce))
		if err == nil {
			s.readiness.set(nil)
			return
		}
		s.readiness.set(fmt.Errorf("retrieval lacks an embedding model that its settings name: %w", err))
		select {
		case <-ctx.Done():
			return
		case <-time.After(loadInterval):
		}
	}
}
