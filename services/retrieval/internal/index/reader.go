package index

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"google.golang.org/protobuf/proto"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	retrievalv1 "github.com/fathom/fathom/gen/fathom/retrieval/v1"
	"github.com/fathom/fathom/internal/lang"
	"github.com/fathom/fathom/internal/pathspec"
	"github.com/fathom/fathom/internal/text"
	"github.com/fathom/fathom/services/retrieval/internal/corpus"
	"github.com/fathom/fathom/services/retrieval/internal/embed"
	"github.com/fathom/fathom/services/retrieval/internal/mapped"
	"github.com/fathom/fathom/services/retrieval/internal/terms"
)

// Reader is the snapshots of one request, opened. It is for one goroutine.
type Reader struct {
	// Repos are sorted by name.
	Repos   []*Repo
	Notices []*catalogv1.Notice

	index    *Index
	contents map[*corpus.File]*corpus.Content
	// model is nil once it has failed, or when there is none.
	model      embed.Model
	modelTried bool
	embedded   map[string][]float32
}

// Repo is one snapshot of a Reader.
type Repo struct {
	Snapshot *catalogv1.Snapshot
	*corpus.View
	// embedded says that the Reader's model has vectors for the snapshot.
	embedded bool
}

// Read calls fn with the snapshots that the catalog resolved. What is not prepared is prepared first,
// and if fn meets damage it runs again after a repair.
func (x *Index) Read(ctx context.Context, resolved *catalogv1.ResolveResponse, fn func(*Reader) error) error {
	err := x.read(ctx, resolved, fn)
	if !errors.Is(err, mapped.ErrDamaged) {
		return err
	}
	slog.InfoContext(ctx, "repairing the search index", "cause", err)
	for _, s := range resolved.GetSnapshots() {
		if err := x.repair(ctx, s.GetRepoId()); err != nil {
			return fmt.Errorf("repairing the search index of %s: %w", s.GetRepo(), err)
		}
	}
	return x.read(ctx, resolved, fn)
}

func (x *Index) read(ctx context.Context, resolved *catalogv1.ResolveResponse, fn func(*Reader) error) error {
	r := &Reader{Notices: slices.Clone(resolved.GetNotices()), index: x, contents: map[*corpus.File]*corpus.Content{}, embedded: map[string][]float32{}}
	defer func() {
		for _, repo := range r.Repos {
			repo.Close()
		}
	}()
	for _, s := range resolved.GetSnapshots() {
		repo := x.corpus(s.GetRepoId())
		if !repo.HasView(s.GetId()) {
			if _, err := x.Prepare(ctx, s, nil); err != nil {
				return err
			}
		}
		view, err := repo.OpenView(s.GetId())
		if err != nil {
			return err
		}
		r.Repos = append(r.Repos, &Repo{Snapshot: s, View: view})
	}
	return mapped.Guard(func() error { return fn(r) })
}

// Snapshots lists what is read.
func (r *Reader) Snapshots() []*catalogv1.Snapshot {
	list := make([]*catalogv1.Snapshot, len(r.Repos))
	for i, repo := range r.Repos {
		list[i] = repo.Snapshot
	}
	return list
}

// Notify adds a notice, once. repo is empty when it is about the whole reply.
func (r *Reader) Notify(kind catalogv1.NoticeKind, repo, format string, args ...any) {
	r.add(&catalogv1.Notice{Kind: kind, Repo: repo, Message: text.Valid(fmt.Sprintf(format, args...))})
}

func (r *Reader) add(notices ...*catalogv1.Notice) {
	for _, n := range notices {
		if !slices.ContainsFunc(r.Notices, func(other *catalogv1.Notice) bool { return proto.Equal(n, other) }) {
			r.Notices = append(r.Notices, n)
		}
	}
}

// Weigh is corpus.Weigh over every snapshot.
func (r *Reader) Weigh(field corpus.Field, freqs []terms.Freq) terms.Query {
	views := make([]*corpus.View, len(r.Repos))
	for i, repo := range r.Repos {
		views[i] = repo.View
	}
	return corpus.Weigh(views, field, freqs)
}

// Content decodes a file, once for the request.
func (r *Reader) Content(f *corpus.File) (c *corpus.Content, err error) {
	if c = r.contents[f]; c == nil {
		c, err = f.Content()
		r.contents[f] = c
	}
	return c, err
}

// Selector returns the test of a filter, which may be nil. It gives a notice if that leaves no file.
func (r *Reader) Selector(filter *retrievalv1.Filter) func(*corpus.File) bool {
	paths, language := pathspec.NewFilter(filter.GetPath()), lang.Family(filter.GetLanguage())
	families := map[string]string{}
	selects := func(f *corpus.File) bool {
		if c := filter.GetCollection(); c != catalogv1.Collection_COLLECTION_UNSPECIFIED && c != f.Collection {
			return false
		}
		if language != "" {
			if _, ok := families[f.Language]; !ok {
				families[f.Language] = lang.Family(f.Language)
			}
			if families[f.Language] != language {
				return false
			}
		}
		return paths.Match(f.Path)
	}
	for _, repo := range r.Repos {
		for i := range repo.Files {
			if selects(&repo.Files[i]) {
				return selects
			}
		}
	}
	if !paths.All() || language != "" {
		r.Notify(catalogv1.NoticeKind_NOTICE_KIND_SKIPPED, "", "No searchable file passes the filter; a path is relative to the repository's root.")
	}
	return selects
}

// Hit returns a hit that names a file and none of its lines.
func (r *Repo) Hit(f *corpus.File) *retrievalv1.Hit {
	return &retrievalv1.Hit{Repo: r.Snapshot.GetRepo(), Commit: r.Snapshot.GetCommit(), Path: f.Path, Language: f.Language, Collection: f.Collection}
}
