package store

import (
	"context"

	"google.golang.org/protobuf/proto"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	"github.com/fathom/fathom/internal/database"
)

// Commits returns a repository's commits by id.
func (s *Store) Commits(ctx context.Context, repoID string) (map[string]*catalogv1.Commit, error) {
	stored, err := database.Rows(ctx, s.db, database.Column[[]byte], `SELECT data FROM commits WHERE repo_id = $1`, repoID)
	if err != nil {
		return nil, err
	}
	commits := make(map[string]*catalogv1.Commit, len(stored))
	for _, data := range stored {
		c := &catalogv1.Commit{}
		if err := proto.Unmarshal(data, c); err != nil {
			return nil, err
		}
		commits[c.GetId()] = c
	}
	return commits, nil
}

// CommitsWithParents lists the ids of the commits that are stored with at least one parent.
func (s *Store) CommitsWithParents(ctx context.Context, repoID string) ([]string, error) {
	return database.Rows(ctx, s.db, database.Column[string], `SELECT id FROM commits WHERE repo_id = $1 AND has_parents`, repoID)
}

// PutCommits stores commits, in place of those with the same ids.
func (s *Store) PutCommits(ctx context.Context, lease *catalogv1.Lease, commits []*catalogv1.Commit) error {
	values := make([][]any, len(commits))
	for i, c := range commits {
		data, err := proto.Marshal(c)
		if err != nil {
			return err
		}
		values[i] = []any{lease.GetRepoId(), c.GetId(), len(c.GetParents()) > 0, data}
	}
	return s.write(ctx, lease, func(tx *database.Tx) error {
		return database.ExecEach(tx, `INSERT INTO commits (repo_id, id, has_parents, data) VALUES ($1, $2, $3, $4)
			ON CONFLICT (repo_id, id) DO UPDATE SET has_parents = $3, data = $4`, values, func(row []any) []any { return row })
	})
}

// DeleteCommits forgets commits.
func (s *Store) DeleteCommits(ctx context.Context, lease *catalogv1.Lease, ids []string) error {
	return s.write(ctx, lease, func(tx *database.Tx) error {
		return database.ExecEach(tx, `DELETE FROM commits WHERE repo_id = $1 AND id = $2`,
			ids, func(id string) []any { return []any{lease.GetRepoId(), id} })
	})
}
