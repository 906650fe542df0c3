package store

import (
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"
)

// grantors tells which processes that granted leases still live: each holds a lock on a file of its own, which the
// kernel drops however the process ends. So nobody waits out the term of a killed command.
type grantors struct {
	dir  string
	self string

	mu   sync.Mutex
	lock *flock.Flock
}

// succeed returns the name to grant a lease under, and whether the process that granted the last one may still live.
func (g *grantors) succeed(last string) (self string, lives bool, err error) {
	if g == nil {
		return "", true, nil
	}
	alive, err := g.roll()
	return g.self, alive[last], err
}

// roll enters this process, clears the dead away and returns the living. The caller holds the database's write lock,
// so no other process is between making its file and locking it.
func (g *grantors) roll() (map[string]bool, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.lock == nil {
		if err := os.MkdirAll(g.dir, 0o700); err != nil {
			return nil, err
		}
		lock := flock.New(filepath.Join(g.dir, g.self))
		if err := lock.Lock(); err != nil {
			return nil, err
		}
		g.lock = lock
	}
	files, err := os.ReadDir(g.dir)
	if err != nil {
		return nil, err
	}
	alive := map[string]bool{}
	for _, f := range files {
		lock := flock.New(filepath.Join(g.dir, f.Name()))
		dead, err := lock.TryLock()
		if dead {
			err = drop(lock)
		}
		if err != nil {
			return nil, err
		}
		alive[f.Name()] = !dead
	}
	return alive, nil
}

func (g *grantors) leave() error {
	if g == nil {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.lock == nil {
		return nil
	}
	return drop(g.lock)
}

func drop(lock *flock.Flock) error { return errors.Join(os.RemoveAll(lock.Path()), lock.Close()) }
