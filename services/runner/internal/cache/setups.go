package cache

import (
	"context"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/fathom/fathom/services/runner/internal/disk"
)

// keptSetups is how many results of setup commands a repository keeps. Each holds a whole tree.
const keptSetups = 4

// Setup returns the folder stored under key, which stays until the repository is closed.
// If there is none, one caller fills a new one while the others wait.
func (r *Repo) Setup(ctx context.Context, key []byte, fill func(dir string) error) (string, error) {
	dir := filepath.Join(r.dir, "setups", hex.EncodeToString(key))
	lock, err := disk.Await(ctx, func() (*os.File, error) {
		for {
			lock, err := disk.TryLock(dir+lockSuffix, disk.Shared)
			if err != nil || os.Chtimes(dir, time.Time{}, time.Now()) == nil {
				return lock, err
			}
			disk.Unlock(lock)
			if err := r.fillSetup(dir, fill); err != nil {
				return nil, err
			}
		}
	})
	if err != nil {
		return "", err
	}
	r.held = append(r.held, lock)
	for i, old := range newestFirst(folders(filepath.Dir(dir)), ".") {
		if i >= keptSetups {
			err = errors.Join(err, ignoreLocked(evict(old, old)))
		}
	}
	return dir, err
}

func (r *Repo) fillSetup(dir string, fill func(dir string) error) error {
	lock, err := disk.TryLock(dir+lockSuffix, disk.Exclusive)
	if err != nil {
		return err
	}
	defer disk.Unlock(lock)
	if disk.Exists(dir) {
		return nil
	}
	partial, err := os.MkdirTemp(filepath.Join(r.dir, partialDir), "setup")
	if err != nil {
		return err
	}
	if err := fill(partial); err != nil {
		_, _ = disk.Remove(partial), os.Remove(lock.Name()) // The command's failure is what the caller must hear.
		return err
	}
	r.grew = true
	return os.Rename(partial, dir)
}
