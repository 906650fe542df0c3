package store

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	"github.com/fathom/fathom/internal/database"
)

// Selector picks repositories.
type Selector func(context.Context, database.Querier, database.Dialect) ([]*catalogv1.Repository, error)

const selectRepositories = `SELECT id, name, source, checkout, requested_ref, default_ref, last_error, notices FROM repositories `

func scanRepository(row *sql.Rows) (*catalogv1.Repository, error) {
	r := &catalogv1.Repository{}
	var notices []byte
	if err := row.Scan(&r.Id, &r.Name, &r.Source, &r.Checkout, &r.RequestedRef, &r.DefaultRef, &r.LastError, &notices); err != nil {
		return nil, err
	}
	return r, proto.UnmarshalOptions{Merge: true}.Unmarshal(notices, r)
}

func by(column string, values []string) Selector {
	return func(ctx context.Context, q database.Querier, _ database.Dialect) ([]*catalogv1.Repository, error) {
		return database.RowsIn(ctx, q, scanRepository, selectRepositories+"WHERE "+column, values)
	}
}

// Named picks repositories by name.
func Named(names ...string) Selector { return by("name", names) }

// WithID picks a repository by its id.
func WithID(id string) Selector { return by("id", []string{id}) }

// From picks repositories by source.
func From(sources ...string) Selector { return by("source", sources) }

// After picks the first repositories whose names sort after name.
func After(name string, limit int) Selector {
	return func(ctx context.Context, q database.Querier, d database.Dialect) ([]*catalogv1.Repository, error) {
		return database.Rows(ctx, q, scanRepository, selectRepositories+"WHERE name"+d.Bytewise+" > $1 ORDER BY name"+d.Bytewise+" LIMIT $2", name, limit)
	}
}

// Repositories returns the picked repositories with their refs, sorted by name.
func (s *Store) Repositories(ctx context.Context, pick Selector) (repos []*catalogv1.Repository, err error) {
	err = s.db.Read(ctx, func(tx *database.Tx) error {
		if repos, err = pick(ctx, tx, s.db.Dialect); err != nil {
			return err
		}
		return addRefs(ctx, tx, repos)
	})
	slices.SortFunc(repos, func(a, b *catalogv1.Repository) int { return strings.Compare(a.GetName(), b.GetName()) })
	return repos, err
}

func addRefs(ctx context.Context, q database.Querier, repos []*catalogv1.Repository) error {
	byID := make(map[string]*catalogv1.Repository, len(repos))
	ids := make([]string, len(repos))
	for i, r := range repos {
		byID[r.GetId()], ids[i] = r, r.GetId()
	}
	refs, err := database.RowsIn(ctx, q, scanSnapshot, selectRefs+"WHERE r.repo_id", ids)
	if err != nil {
		return err
	}
	slices.SortFunc(refs, func(a, b *catalogv1.Snapshot) int { return strings.Compare(a.GetRef(), b.GetRef()) })
	for _, ref := range refs {
		r := byID[ref.GetRepoId()]
		at := len(r.Refs)
		if ref.GetRef() == r.GetDefaultRef() {
			at = 0
		}
		r.Refs = slices.Insert(r.Refs, at, ref)
	}
	return nil
}

// Create adds a repository, unless the name is taken.
func (s *Store) Create(ctx context.Context, name, source, checkout string) error {
	_, err := database.Exec(ctx, s.db, `INSERT INTO repositories (id, name, source, checkout) VALUES ($1, $2, $3, $4)
		ON CONFLICT (name) DO NOTHING`, NewID(), name, source, checkout)
	return err
}

// Empty deletes all that a repository holds, and keeps its name.
func (s *Store) Empty(ctx context.Context, lease *catalogv1.Lease) error {
	return s.write(ctx, lease, func(tx *database.Tx) error {
		for _, table := range []string{"pins", "refs", "snapshots", "objects", "commits"} {
			if _, err := database.Exec(ctx, tx, "DELETE FROM "+table+" WHERE repo_id = $1", lease.GetRepoId()); err != nil {
				return err
			}
		}
		return nil
	})
}

// Delete deletes an empty repository.
func (s *Store) Delete(ctx context.Context, lease *catalogv1.Lease) error {
	return s.exec(ctx, lease, `DELETE FROM repositories WHERE id = $1`)
}
