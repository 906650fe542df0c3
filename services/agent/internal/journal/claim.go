package journal

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// A claim is a file lock, because the system drops one the moment that its holder is killed.
func (j *Journal) lock(id string) *flock.Flock { return flock.New(filepath.Join(j.claims, id)) }

// Claim makes the caller the only one who drives a run, until it calls release or dies.
// release is nil when another has the claim.
func (j *Journal) Claim(ctx context.Context, id string) (release func() error, err error) {
	// Claimed holds the lock for a moment, so one refusal proves nothing.
	patience, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	lock := j.lock(id)
	switch _, err := lock.TryLockContext(patience, 5*time.Millisecond); {
	case err == nil:
		return lock.Close, nil
	case errors.Is(err, context.DeadlineExceeded):
		return nil, ctx.Err()
	default:
		return nil, fmt.Errorf("claiming run %s: %w", id, err)
	}
}

// Claimed reports whether a live process drives the run.
func (j *Journal) Claimed(id string) (bool, error) {
	lock := j.lock(id)
	free, err := lock.TryRLock()
	return !free, errors.Join(err, lock.Close())
}
