// Package index keeps the corpus and the chunk store in step with the catalog's snapshots, and opens them for queries.
package index

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	"github.com/fathom/fathom/internal/fault"
	"github.com/fathom/fathom/services/retrieval/internal/corpus"
	"github.com/fathom/fathom/services/retrieval/internal/embed"
	"github.com/fathom/fathom/services/retrieval/internal/mapped"
	"github.com/fathom/fathom/services/retrieval/internal/store"
)

// Index is the retrieval data of every repository. Several processes may share its folder.
type Index struct {
	Dir     string
	Pool    *mapped.Pool
	Store   store.Store
	Models  *embed.Source
	Catalog catalogv1.CatalogServiceClient
}

func (x *Index) corpus(repoID string) corpus.Repo {
	return corpus.Repo{Dir: filepath.Join(x.Dir, "files", repoID), Pool: x.Pool}
}

// checkIDs keeps what a caller sends from naming any path but its own.
func checkIDs(ids ...string) error {
	const longest = 128
	for _, id := range ids {
		if id == "" || len(id) > longest || strings.Trim(id, "0123456789abcdef") != "" {
			return fault.Invalid("%.140q is not an id: it must be lower-case hex", id)
		}
	}
	return nil
}

// write runs fn as a repository's only writer. The system frees the lock of a process that dies.
func (x *Index) write(ctx context.Context, repoID string, fn func() error) error {
	path := filepath.Join(x.Dir, "locks", repoID)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	lock := flock.New(path)
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return fmt.Errorf("waiting for another writer of the search index: %w", err)
	}
	defer lock.Close() //nolint:errcheck // The lock ends with its descriptor in any case.
	return mapped.Guard(fn)
}

// repair drops what is damaged, so that the next Prepare of each snapshot makes only that again.
func (x *Index) repair(ctx context.Context, repoID string) error {
	x.Pool.Clear()
	return x.write(ctx, repoID, func() error {
		// The views go first: after a crash in between, none vouches for rows that are gone.
		if err := x.corpus(repoID).Repair(); err != nil {
			return err
		}
		return x.Store.Repair(ctx, repoID)
	})
}

// Prune deletes what only snapshots other than those to keep need. With none to keep it removes the repository.
func (x *Index) Prune(ctx context.Context, repoID string, keep []string) error {
	if err := checkIDs(repoID); err != nil {
		return err
	}
	repo := x.corpus(repoID)
	unwanted := func(id string) bool { return !slices.Contains(keep, id) }
	if ids, err := repo.Snapshots(); err != nil || len(keep) > 0 && !slices.ContainsFunc(ids, unwanted) {
		return err
	}
	defer x.Pool.Sweep()
	err := x.write(ctx, repoID, func() error {
		ids, err := repo.Snapshots()
		if err != nil {
			return err
		}
		var kept []string
		for _, id := range ids {
			if !unwanted(id) && repo.HasView(id) {
				kept = append(kept, id)
			} else if err := os.RemoveAll(repo.SnapshotDir(id)); err != nil {
				return err
			}
		}
		switch {
		case len(keep) == 0:
			return errors.Join(x.Store.Remove(ctx, repoID), os.RemoveAll(repo.Dir))
		case len(kept) == 0:
			// Nothing says which rows the snapshots to keep will need, and vectors are dear.
			return nil
		}
		return x.collect(ctx, repoID, kept)
	})
	if errors.Is(err, mapped.ErrDamaged) {
		return x.repair(ctx, repoID)
	}
	return err
}

func (x *Index) collect(ctx context.Context, repoID string, snapshots []string) error {
	repo := x.corpus(repoID)
	live := map[store.Key]bool{}
	for _, id := range snapshots {
		err := withView(repo, id, func(v *corpus.View) error {
			for _, key := range slices.Concat(v.FileKeys(), v.ChunkKeys()) {
				live[key] = true
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	keep := func(key store.Key) bool { return live[key] }
	return errors.Join(repo.Documents().Retain(keep), x.Store.Retain(ctx, repoID, keep))
}

func withView(repo corpus.Repo, id string, fn func(*corpus.View) error) error {
	v, err := repo.OpenView(id)
	if err != nil {
		return err
	}
	defer v.Close()
	return fn(v)
}
