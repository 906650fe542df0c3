package indexer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	graphv1 "github.com/fathom/fathom/gen/fathom/graph/v1"
	indexerv1 "github.com/fathom/fathom/gen/fathom/indexer/v1"
	retrievalv1 "github.com/fathom/fathom/gen/fathom/retrieval/v1"
	"github.com/fathom/fathom/internal/fault"
	"github.com/fathom/fathom/internal/rpc"
	"github.com/fathom/fathom/internal/snapshot"
	"github.com/fathom/fathom/services/indexer/internal/source"
)

const maxSkippedListed = 10_000

// job is one call's work on one repository.
type job struct {
	*Service
	report func(*catalogv1.Progress)

	source source.Source
	// repo is the repository as it was when the lease was granted.
	repo        *catalogv1.Repository
	ref, subdir string
	// beside means that the ref does not become the default.
	beside bool

	lease *catalogv1.Lease
	term  time.Duration
	// The outcome, which is recorded when the lease ends.
	notices       []*catalogv1.Notice
	tidy, deleted bool
}

// dir holds the repository's clone and its memo.
func (j *job) dir() string { return filepath.Join(j.opts.Dir, j.repo.GetId()) }

func (j *job) note(kind catalogv1.NoticeKind, format string, args ...any) {
	j.notices = append(j.notices, &catalogv1.Notice{Kind: kind, Repo: j.repo.GetName(), Message: fmt.Sprintf(format, args...)})
}

func (s *Service) index(ctx context.Context, req *indexerv1.IndexRequest, report func(*catalogv1.Progress)) (*indexerv1.IndexResult, error) {
	j := &job{Service: s, report: report, ref: req.GetRef(), subdir: cleanSubdir(req.GetSubdir())}
	if j.subdir != "" && !filepath.IsLocal(j.subdir) {
		return nil, fault.Invalid("subdir %q must be a folder inside the repository, given from its root", req.GetSubdir())
	}
	for j.lease == nil {
		if err := j.identify(ctx, req); err != nil {
			return nil, err
		}
		// The repository may be removed while this call waits for it, and is then made anew.
		if err := j.acquire(ctx); err != nil && fault.Code(err) != codes.NotFound {
			return nil, err
		}
	}
	j.beside = req.GetRefresh() && j.ref != "" && len(j.repo.GetRefs()) > 0
	if req.GetRefresh() || req.GetSource() == "" {
		j.ref = cmp.Or(j.ref, j.repo.GetRequestedRef())
		j.subdir = cleanSubdir(cmp.Or(req.GetSubdir(), published(j.repo).GetSubdir()))
	}
	if j.ref == source.Worktree && j.source.Root() != "" {
		j.ref = ""
	}

	result := &indexerv1.IndexResult{}
	err := j.hold(ctx, func(ctx context.Context) error {
		if err := j.run(ctx, result); err != nil || req.GetRefresh() {
			return err
		}
		return j.listSkipped(ctx, result)
	})
	if req.GetRefresh() && req.GetRef() == "" && j.ref != "" && j.source.Kind == source.Checkout {
		j.note(catalogv1.NoticeKind_NOTICE_KIND_STALE, "%s reads the ref %s, not the files on disk; `fathom index` without --ref changes that", j.repo.GetName(), j.ref)
	}
	result.Notices = j.notices
	return result, err
}

// run is the pipeline. Each step can be repeated, and needs only the lease and the snapshot from those before it.
func (j *job) run(ctx context.Context, result *indexerv1.IndexResult) error {
	stored, parsed, err := j.store(ctx)
	if err != nil {
		// A source or a ref that was mistyped must not leave a repository behind, and hold on to its name.
		if len(j.repo.GetRefs()) == 0 && parsed == 0 && ctx.Err() == nil {
			return errors.Join(err, j.remove(ctx))
		}
		return err
	}
	prepared, err := j.derive(ctx, stored)
	if err != nil {
		return err
	}
	if result.Snapshot, err = j.publish(ctx, stored); err != nil {
		return err
	}
	j.notices = append(j.notices, prepared.GetNotices()...)
	result.FilesParsed, result.ChunksAdded, result.ChunksEmbedded = int32(parsed), prepared.GetChunksAdded(), prepared.GetChunksEmbedded()
	result.Unchanged = slices.ContainsFunc(j.repo.GetRefs(), func(old *catalogv1.Snapshot) bool {
		return old.GetRef() == stored.GetRef() && old.GetId() == stored.GetId()
	})

	err = j.collect(ctx, result.GetChunksAdded()+result.GetChunksEmbedded() > 0)
	if j.tidy = err == nil; !j.tidy {
		j.note(catalogv1.NoticeKind_NOTICE_KIND_DEGRADED, "old data was not deleted, which the next indexing will try again: %v", err)
	}
	return nil
}

// derive has retrieval and the graph build what they need of a stored snapshot. It runs for an unchanged one too,
// so that what was lost, or built with another model, is made again.
func (j *job) derive(ctx context.Context, stored *catalogv1.Snapshot) (prepared *retrievalv1.PrepareResult, err error) {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		stream, err := j.opts.Retrieval.Prepare(ctx, &retrievalv1.PrepareRequest{Snapshot: stored})
		if err == nil {
			err = rpc.Each(stream, func(reply *retrievalv1.PrepareResponse) error {
				if prepared = reply.GetResult(); reply.GetProgress() != nil {
					j.report(reply.GetProgress())
				}
				return nil
			})
		}
		return wrap("building the search index", err)
	})
	group.Go(func() error {
		_, err := j.opts.Graph.Link(ctx, &graphv1.LinkRequest{Snapshot: stored})
		return wrap("linking the graph", err)
	})
	err = group.Wait()
	return prepared, err
}

func (j *job) publish(ctx context.Context, stored *catalogv1.Snapshot) (*catalogv1.Snapshot, error) {
	reply, err := j.writer.Publish(ctx, &catalogv1.PublishRequest{
		Lease: j.lease, Snapshot: stored, RequestedRef: j.ref, Checkout: j.source.Root(), KeepDefault: j.beside,
	})
	return reply.GetSnapshot(), wrap("publishing", err)
}

// collect deletes what no snapshot needs. rebuilt says that derived data may have been replaced.
func (j *job) collect(ctx context.Context, rebuilt bool) error {
	reply, err := j.writer.Collect(ctx, &catalogv1.CollectRequest{Lease: j.lease})
	if err != nil || !reply.GetSwept() && !rebuilt {
		return err
	}
	return j.prune(ctx, reply.GetKeepSnapshotIds())
}

func (j *job) prune(ctx context.Context, keep []string) error {
	_, retrievalErr := j.opts.Retrieval.Prune(ctx, &retrievalv1.PruneRequest{RepoId: j.repo.GetId(), KeepSnapshotIds: keep})
	_, graphErr := j.opts.Graph.Prune(ctx, &graphv1.PruneRequest{RepoId: j.repo.GetId(), KeepSnapshotIds: keep})
	return errors.Join(wrap("pruning the search index", retrievalErr), wrap("pruning the graph", graphErr))
}

func (j *job) listSkipped(ctx context.Context, result *indexerv1.IndexResult) error {
	reply, err := j.catalog.ListFiles(ctx, &catalogv1.ListFilesRequest{Scope: snapshot.Scope(result.GetSnapshot()), SkippedOnly: true, PageSize: maxSkippedListed})
	for _, e := range reply.GetEntries() {
		result.Skipped = append(result.Skipped, &indexerv1.Skipped{Path: e.GetPath(), Reason: e.GetSkipReason()})
	}
	if reply.GetNextPageToken() != "" {
		j.note(catalogv1.NoticeKind_NOTICE_KIND_TRUNCATED, "only the first %d of %d skipped files are listed", maxSkippedListed, result.GetSnapshot().GetSkippedCount())
	}
	return wrap("listing the skipped files", err)
}

// wrap says what was being done when err happened, if it did.
func wrap(doing string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", doing, err)
}
