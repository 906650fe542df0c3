package index

import (
	"context"
	"errors"
	"fmt"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	"github.com/fathom/fathom/internal/rpc"
	"github.com/fathom/fathom/services/retrieval/internal/corpus"
	"github.com/fathom/fathom/services/retrieval/internal/mapped"
)

// History opens the commits up to a snapshot's, or returns nil if it has none. The caller must Close it.
// A commit's history is indexed when it is first asked for.
func (r *Reader) History(ctx context.Context, repo *Repo) (*corpus.History, error) {
	s := repo.Snapshot
	if s.GetCommit() == "" {
		return nil, nil
	}
	if err := checkIDs(s.GetCommit()); err != nil {
		return nil, err
	}
	files := r.index.corpus(s.GetRepoId())
	if history, err := files.OpenHistory(s.GetCommit(), repo.View); !errors.Is(err, mapped.ErrDamaged) {
		return history, err
	}
	var history corpus.HistoryBuilder
	stream, err := r.index.Catalog.ReadHistory(ctx, &catalogv1.ReadHistoryRequest{RepoId: s.GetRepoId(), Commit: s.GetCommit()})
	if err == nil {
		err = rpc.Each(stream, func(reply *catalogv1.ReadHistoryResponse) error {
			for _, c := range reply.GetCommits() {
				history.Add(c)
			}
			return nil
		})
	}
	if err == nil {
		err = files.WriteHistory(s.GetCommit(), &history)
	}
	if err != nil {
		return nil, fmt.Errorf("indexing the history: %w", err)
	}
	return files.OpenHistory(s.GetCommit(), repo.View)
}
