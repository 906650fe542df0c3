// Package store holds the catalog's rows. All of the catalog's SQL is here.
package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"embed"
	"encoding/hex"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/fathom/fathom/internal/sqlite"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Store is the catalog's database.
type Store struct {
	db       *sql.DB
	grantors *grantors
}

// Open opens or creates the database in dir.
func Open(ctx context.Context, dir string) (*Store, error) {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, err
	}
	db, err := sqlite.Open(ctx, filepath.Join(dir, "catalog.db"), files)
	if err != nil {
		return nil, err
	}
	return &Store{db, &grantors{dir: filepath.Join(dir, "grantors"), self: NewID()}}, nil
}

// Close closes the database. Leases granted through it are then free to be taken over.
func (s *Store) Close() error { return errors.Join(s.grantors.leave(), s.db.Close()) }

// NewID returns a random name in lower-case hex.
func NewID() string {
	var id [12]byte
	_, _ = rand.Read(id[:]) // It never fails.
	return hex.EncodeToString(id[:])
}

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func (s *Store) transact(ctx context.Context, opts *sql.TxOptions, fn func(*sql.Tx) error) error {
	tx, err := s.db.BeginTx(ctx, opts)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // It follows either a commit or the error to report.
	if err := fn(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// rows runs a query and scans every row of its result.
func rows[T any](ctx context.Context, q querier, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	result, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer result.Close() //nolint:errcheck // Err reports what went wrong.
	var list []T
	for result.Next() {
		item, err := scan(result)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	return list, result.Err()
}

// column scans a row of one column.
func column[T any](row *sql.Rows) (value T, err error) {
	err = row.Scan(&value)
	return value, err
}

// rowsIn is rows for a query that ends in "IN", over any number of values. They follow args as parameters.
func rowsIn[T, V any](ctx context.Context, q querier, scan func(*sql.Rows) (T, error), query string, values []V, args ...any) ([]T, error) {
	var list []T
	for batch := range slices.Chunk(values, 100) {
		all := slices.Clone(args)
		marks := make([]string, len(batch))
		for i, v := range batch {
			all = append(all, v)
			marks[i] = "$" + strconv.Itoa(len(all))
		}
		found, err := rows(ctx, q, scan, query+" ("+strings.Join(marks, ",")+")", all...)
		if err != nil {
			return nil, err
		}
		list = append(list, found...)
	}
	return list, nil
}

// execEach runs one statement for every item.
func execEach[T any](ctx context.Context, tx *sql.Tx, query string, items []T, args func(T) []any) error {
	statement, err := tx.PrepareContext(ctx, query)
	if err != nil {
		return err
	}
	defer statement.Close() //nolint:errcheck // The transaction's end closes it too.
	for _, item := range items {
		if _, err := statement.ExecContext(ctx, args(item)...); err != nil {
			return err
		}
	}
	return nil
}
