// Package journal stores runs and the record of their steps.
package journal

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/fathom/fathom/internal/sqlite"
)

//go:embed migrations
var migrations embed.FS

// Journal is the agent's store. Several processes may use one at once.
type Journal struct {
	db     *sql.DB
	claims string
}

// Open opens or creates the journal in dir.
func Open(ctx context.Context, dir string) (*Journal, error) {
	claims := filepath.Join(dir, "claims")
	if err := os.MkdirAll(claims, 0o700); err != nil {
		return nil, fmt.Errorf("making the data folder: %w", err)
	}
	root, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, err
	}
	db, err := sqlite.Open(ctx, filepath.Join(dir, "runs.db"), root)
	if err != nil {
		return nil, err
	}
	return &Journal{db, claims}, nil
}

// Close closes the store.
func (j *Journal) Close() error { return j.db.Close() }

func query[T any](ctx context.Context, db *sql.DB, scan func(*sql.Rows) (T, error), statement string, args ...any) (list []T, err error) {
	rows, err := db.QueryContext(ctx, statement, args...)
	if err != nil {
		return nil, fmt.Errorf("reading the runs: %w", err)
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	for rows.Next() {
		item, err := scan(rows)
		if err != nil {
			return nil, fmt.Errorf("reading the runs: %w", err)
		}
		list = append(list, item)
	}
	return list, rows.Err()
}

func (j *Journal) exec(ctx context.Context, statement string, args ...any) (changed bool, err error) {
	result, err := j.db.ExecContext(ctx, statement, args...)
	if err != nil {
		return false, fmt.Errorf("storing the run: %w", err)
	}
	n, err := result.RowsAffected()
	return n > 0, err
}
