package mapped

import (
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/fathom/fathom/internal/fault"
)

// Parallel calls fn with 0 to n-1 on every core, each call under Guard, and stops at the first error.
func Parallel(ctx context.Context, n int, fn func(i int) error) error {
	if n == 1 && ctx.Err() == nil {
		return Guard(func() error { return fn(0) })
	}
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range min(n, runtime.GOMAXPROCS(0)) {
		group.Go(func() (err error) {
			// The server recovers only a handler's own goroutine.
			defer fault.Recover(&err)
			return Guard(func() error {
				for i := int(next.Add(1)) - 1; i < n && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
					if err := fn(i); err != nil {
						return err
					}
				}
				return ctx.Err()
			})
		})
	}
	return group.Wait()
}

// Together is Parallel for tasks that differ.
func Together(ctx context.Context, tasks ...func() error) error {
	return Parallel(ctx, len(tasks), func(i int) error { return tasks[i]() })
}
