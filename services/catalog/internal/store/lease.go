package store

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	"github.com/fathom/fathom/internal/fault"
)

// Acquire grants a repository's lease until a time. It returns nil while the last one is neither released nor expired
// and the process that granted it lives.
func (s *Store) Acquire(ctx context.Context, repoID string, now, until time.Time) (lease *catalogv1.Lease, err error) {
	err = s.transact(ctx, nil, func(tx *sql.Tx) error {
		var (
			grantor string
			expires int64
		)
		err := tx.QueryRowContext(ctx, `SELECT lease_grantor, lease_expires FROM repositories WHERE id = $1`, repoID).Scan(&grantor, &expires)
		if errors.Is(err, sql.ErrNoRows) {
			return fault.NotFound("the repository has been removed")
		}
		if err != nil {
			return err
		}
		alive, err := s.grantors.roll()
		if err != nil || expires > now.UnixMilli() && alive[grantor] {
			return err
		}
		lease = &catalogv1.Lease{RepoId: repoID, Token: NewID()}
		_, err = tx.ExecContext(ctx, `UPDATE repositories
			SET lease_token = $2, lease_grantor = $3, lease_expires = $4, untidy_leases = untidy_leases + 1 WHERE id = $1`,
			repoID, lease.GetToken(), s.grantors.self, until.UnixMilli())
		return err
	})
	return lease, err
}

// Renew extends a lease. An expired one that nobody took over is still good, as after a laptop's sleep.
func (s *Store) Renew(ctx context.Context, lease *catalogv1.Lease, until time.Time) error {
	return s.exec(ctx, lease, `UPDATE repositories SET lease_expires = $2 WHERE id = $1`, until.UnixMilli())
}

// Release ends a lease and records its outcome.
func (s *Store) Release(ctx context.Context, outcome *catalogv1.ReleaseLeaseRequest) error {
	notices, err := proto.Marshal(&catalogv1.Repository{Notices: outcome.GetNotices()})
	if err != nil {
		return err
	}
	return s.exec(ctx, outcome.GetLease(), `UPDATE repositories SET lease_token = '', lease_expires = 0, last_error = $2,
		notices = CASE WHEN $2 = '' THEN $3 ELSE notices END,
		untidy_leases = CASE WHEN $4 THEN 0 ELSE untidy_leases END
		WHERE id = $1`, outcome.GetError(), notices, outcome.GetTidy())
}

// Check returns an error unless the lease is the repository's current one.
func (s *Store) Check(ctx context.Context, lease *catalogv1.Lease) error {
	return check(ctx, s.db, lease)
}

func check(ctx context.Context, q querier, lease *catalogv1.Lease) error {
	held, err := rows(ctx, q, column[string], `SELECT id FROM repositories WHERE id = $1 AND lease_token = $2`,
		lease.GetRepoId(), lease.GetToken())
	if err == nil && len(held) == 0 {
		return fault.New(codes.Aborted, "another process took over the repository while this one was stalled; run the command again")
	}
	return err
}

// write runs fn in a transaction that commits only while the lease is the current one.
func (s *Store) write(ctx context.Context, lease *catalogv1.Lease, fn func(*sql.Tx) error) error {
	return s.transact(ctx, nil, func(tx *sql.Tx) error {
		if err := check(ctx, tx, lease); err != nil {
			return err
		}
		return fn(tx)
	})
}

// exec is write for one statement, whose first parameter is the repository's id.
func (s *Store) exec(ctx context.Context, lease *catalogv1.Lease, query string, args ...any) error {
	return s.write(ctx, lease, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, query, append([]any{lease.GetRepoId()}, args...)...)
		return err
	})
}

// grantors tells which processes that granted leases still live: each holds a lock on a file of its own, which the
// kernel drops however the process ends. So nobody waits out the term of a killed command.
type grantors struct {
	dir  string
	self string

	mu   sync.Mutex
	lock *flock.Flock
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
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.lock == nil {
		return nil
	}
	return drop(g.lock)
}

func drop(lock *flock.Flock) error { return errors.Join(os.RemoveAll(lock.Path()), lock.Close()) }
