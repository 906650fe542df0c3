package agent

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/fathom/fathom/internal/fault"
	"github.com/fathom/fathom/services/agent/internal/driver"
	"github.com/fathom/fathom/services/agent/internal/journal"
	"github.com/fathom/fathom/workflows"
)

// closingTime is how long a process that is about to exit lets the workflow of its ended run close.
const closingTime = 5 * time.Second

// background runs fn, apart from the request that caused it but in its trace, until fn returns or the service drains.
func (s *Service) background(ctx context.Context, fn func(context.Context)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-s.draining:
		return fault.Unavailable("the agent is shutting down")
	default:
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	s.driving.Go(func() {
		defer cancel()
		fn(ctx)
	})
	go func() {
		defer cancel()
		select {
		case <-s.draining:
		case <-ctx.Done():
		}
	}()
	return nil
}

// serve starts a server's worker and takes up its unfinished runs.
func (s *Service) serve(ctx context.Context) error {
	if s.temporal != nil {
		stop, err := s.temporal.Work(ctx, s.opts.Temporal.TaskQueue)
		if err != nil {
			return err
		}
		if err := s.background(ctx, func(ctx context.Context) { <-ctx.Done(); stop() }); err != nil {
			return err
		}
	}
	unfinished, err := s.journal.Served(ctx)
	for _, entry := range unfinished {
		err = errors.Join(err, s.drive(ctx, entry))
	}
	return err
}

// drive makes this process drive a run, unless the run has ended or another process drives it.
func (s *Service) drive(ctx context.Context, entry journal.Entry) error {
	id := entry.Run.GetId()
	release, err := s.journal.Claim(ctx, id)
	if release == nil {
		return err
	}
	d := journal.Driver{Served: !s.opts.Personal}
	if s.temporal != nil {
		// A command has a queue of its own, so that it never takes another run's steps, with its own model and grants.
		if d.Queue = s.opts.Temporal.TaskQueue; s.opts.Personal {
			d.Queue += "-" + id
		}
	}
	open, err := s.journal.Start(ctx, id, d)
	if !open {
		return errors.Join(err, release())
	}
	limits := entry.Run.GetLimits()
	in := workflows.Input{
		Run: id, Kind: entry.Run.GetKind(), Attempts: int(limits.GetAttempts()), Rounds: int(limits.GetRounds()),
		Tokens: int(limits.GetTokens()), AnalyzerTime: limits.GetAnalyzerTime().AsDuration(),
	}
	err = s.background(ctx, func(ctx context.Context) {
		var err error
		if s.temporal == nil {
			err = driver.Direct(ctx, s.worker, in)
		} else if err = s.onTemporal(ctx, in, d.Queue, entry.Queue != d.Queue); err != nil && ctx.Err() == nil {
			// A workflow marks its own failure, unless it never started or was terminated.
			err = errors.Join(err, s.journal.Interrupt(ctx, id, err.Error()))
		}
		if err = errors.Join(err, release()); err != nil {
			slog.InfoContext(ctx, "run stopped before its end", "run", id, "error", err)
		}
	})
	if err != nil {
		return errors.Join(err, release())
	}
	return nil
}

func (s *Service) onTemporal(ctx context.Context, in workflows.Input, queue string, moved bool) error {
	if s.opts.Personal {
		stop, err := s.temporal.Work(ctx, queue)
		if err != nil {
			return err
		}
		defer stop()
	}
	wait, err := s.temporal.Start(ctx, queue, in, moved)
	if err != nil {
		return err
	}
	if err := wait(ctx); ctx.Err() == nil {
		return err
	}
	// A command exits when its run ends, which is a moment before the workflow does. Nobody else would close that.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closingTime)
	defer cancel()
	if state, _, err := s.journal.Status(ctx, in.Run); err != nil || state == running {
		return err
	}
	return wait(ctx)
}
