package index

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"golang.org/x/sync/errgroup"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	retrievalv1 "github.com/fathom/fathom/gen/fathom/retrieval/v1"
	"github.com/fathom/fathom/internal/snapshot"
	"github.com/fathom/fathom/services/retrieval/internal/corpus"
	"github.com/fathom/fathom/services/retrieval/internal/mapped"
	"github.com/fathom/fathom/services/retrieval/internal/store"
)

// batchBytes is how much text is analysed at a time, which bounds memory.
const batchBytes = 6 << 20

// preparation is one call of Prepare.
type preparation struct {
	*Index
	snapshot *catalogv1.Snapshot
	repo     corpus.Repo
	progress func(*catalogv1.Progress)
	result   *retrievalv1.PrepareResult
}

// Prepare makes a snapshot searchable, writing only what is new. An embedder that fails gives a notice, not an error.
// progress may be nil, and then no model is downloaded, since nobody could be told.
func (x *Index) Prepare(ctx context.Context, s *catalogv1.Snapshot, progress func(*catalogv1.Progress)) (*retrievalv1.PrepareResult, error) {
	if err := checkIDs(s.GetRepoId(), s.GetId()); err != nil {
		return nil, err
	}
	p := &preparation{x, s, x.corpus(s.GetRepoId()), progress, &retrievalv1.PrepareResult{}}
	err := p.run(ctx)
	if errors.Is(err, mapped.ErrDamaged) {
		slog.InfoContext(ctx, "repairing the search index", "repo", s.GetRepo(), "cause", err)
		if err = x.repair(ctx, s.GetRepoId()); err == nil {
			err = p.run(ctx)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("preparing %s for search: %w", s.GetRepo(), err)
	}
	return p.result, nil
}

func (p *preparation) run(ctx context.Context) error {
	if !p.repo.HasView(p.snapshot.GetId()) {
		if err := p.write(ctx, p.snapshot.GetRepoId(), func() error { return p.addFiles(ctx) }); err != nil {
			return err
		}
	}
	return p.addVectors(ctx)
}

func (p *preparation) report(stage string, done, total int) {
	if p.progress != nil {
		p.progress(&catalogv1.Progress{Stage: stage, Done: int64(done), Total: int64(total)})
	}
}

func (p *preparation) addFiles(ctx context.Context) error {
	if p.repo.HasView(p.snapshot.GetId()) {
		return nil // The writer that held the lock made it.
	}
	tree, err := snapshot.Open(ctx, p.Catalog, p.snapshot)
	if err != nil {
		return err
	}
	entries := slices.DeleteFunc(tree.Entries, func(e *catalogv1.Entry) bool { return e.GetSkipReason() != "" || len(e.GetContent()) == 0 })
	keys := make([]store.Key, len(entries))
	for i, e := range entries {
		keys[i] = corpus.KeyOf(e)
	}
	pending, err := p.incomplete(ctx, entries, keys)
	if err != nil {
		return err
	}
	for done := 0; done < len(pending); {
		p.report("indexing text", done, len(pending))
		end := done
		for size := int64(0); end < len(pending) && size < batchBytes; end++ {
			size += pending[end].GetSize()
		}
		if err := p.addBatch(ctx, pending[done:end]); err != nil {
			return err
		}
		if done = end; done == len(pending) {
			p.report("indexing text", done, done)
		}
	}
	return p.repo.WriteView(p.snapshot.GetId(), keys)
}

// incomplete returns the entries whose document or any of whose chunks is not stored.
// One may be there without the other after a crash, a repair or a prune.
func (p *preparation) incomplete(ctx context.Context, entries []*catalogv1.Entry, keys []store.Key) (pending []*catalogv1.Entry, err error) {
	stored, err := p.repo.ChunkKeys(keys)
	if err != nil {
		return nil, err
	}
	var chunks []store.Key
	for _, list := range stored {
		chunks = append(chunks, list...)
	}
	missing, err := p.Store.Missing(ctx, store.Partition{Repo: p.snapshot.GetRepoId()}, chunks)
	if err != nil {
		return nil, err
	}
	lacking := map[uint64]bool{}
	for _, key := range missing {
		lacking[key.Path] = true
	}
	for i, key := range keys {
		if _, ok := stored[key]; !ok || lacking[key.Path] {
			pending = append(pending, entries[i])
		}
	}
	return pending, nil
}

func (p *preparation) addBatch(ctx context.Context, entries []*catalogv1.Entry) error {
	var keys, objects [][]byte
	for _, e := range entries {
		keys = append(keys, e.GetContent(), e.GetFacts())
	}
	err := snapshot.Objects(ctx, p.Catalog, p.snapshot.GetRepoId(), keys, func(_ int, data []byte) error {
		objects = append(objects, data)
		return nil
	})
	if err != nil {
		return fmt.Errorf("reading files: %w", err)
	}
	documents, rows := make([]*corpus.Document, len(entries)), make([][]store.Row, len(entries))
	err = mapped.Parallel(ctx, len(entries), func(i int) (err error) {
		documents[i], rows[i], err = corpus.Analyze(entries[i], objects[2*i], objects[2*i+1])
		objects[2*i], objects[2*i+1] = nil, nil
		return err
	})
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.Go(func() error {
		_, err := p.repo.Documents().Add(documents)
		return err
	})
	added, err := p.Store.Put(ctx, store.Partition{Repo: p.snapshot.GetRepoId()}, slices.Concat(rows...))
	p.result.ChunksAdded += int32(added)
	return errors.Join(err, group.Wait())
}
