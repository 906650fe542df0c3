package graph

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	"github.com/fathom/fathom/internal/snapshot"
	"github.com/fathom/fathom/internal/text"
	"github.com/fathom/fathom/services/graph/internal/link"
	"github.com/fathom/fathom/services/graph/internal/store"
)

const maxConfigBytes = 4 << 20

// built implements query.Source.
type built struct{ *Service }

func (b built) Summary(ctx context.Context, snap *catalogv1.Snapshot) (summary store.Summary, err error) {
	err = b.whenBuilt(ctx, snap, func(key store.Key) (err error) {
		summary, err = b.store.Summary(ctx, key)
		return err
	})
	return summary, err
}

func (b built) Open(ctx context.Context, snap *catalogv1.Snapshot) (reader store.Reader, err error) {
	err = b.whenBuilt(ctx, snap, func(key store.Key) (err error) {
		reader, err = b.store.Open(ctx, key)
		return err
	})
	return reader, err
}

// whenBuilt calls read, and again after building the graph if the store says that it lacks it. Any other failure of
// the store is passed on, so that an outage rebuilds nothing.
func (s *Service) whenBuilt(ctx context.Context, snap *catalogv1.Snapshot, read func(store.Key) error) error {
	key := keyOf(snap)
	if err := read(key); !errors.Is(err, store.ErrNotBuilt) {
		return err
	}
	return s.inTurn(ctx, func() error {
		// Another request may have built it while this one waited.
		if err := read(key); !errors.Is(err, store.ErrNotBuilt) {
			return err
		}
		if err := s.write(ctx, snap, s.store.Write); err != nil {
			return err
		}
		return read(key)
	})
}

func keyOf(snap *catalogv1.Snapshot) store.Key {
	return store.Key{RepoID: snap.GetRepoId(), SnapshotID: snap.GetId()}
}

func (s *Service) inTurn(ctx context.Context, build func() error) error {
	select {
	case s.builds <- struct{}{}:
		defer func() { <-s.builds }()
		return build()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Service) write(ctx context.Context, snap *catalogv1.Snapshot, write func(context.Context, store.Key, *store.Graph) error) error {
	g, err := s.build(ctx, snap)
	if err == nil {
		g.Repo = snap.GetRepo()
		err = write(ctx, keyOf(snap), g)
	}
	if err != nil {
		return fmt.Errorf("building the graph of %s: %w", snap.GetRepo(), err)
	}
	return nil
}

func (s *Service) build(ctx context.Context, snap *catalogv1.Snapshot) (*store.Graph, error) {
	tree, err := snapshot.Open(ctx, s.catalog, snap)
	if err != nil {
		return nil, err
	}
	linker := link.New(tree.Entries)
	var configs []string
	var configKeys, factKeys [][]byte
	for _, entry := range tree.Entries {
		if linker.WantsFacts(entry) {
			factKeys = append(factKeys, entry.GetFacts())
		}
		if linker.WantsConfig(entry.GetPath()) && len(entry.GetContent()) > 0 && entry.GetSize() <= maxConfigBytes && !vendored(entry) {
			configs, configKeys = append(configs, entry.GetPath()), append(configKeys, entry.GetContent())
		}
	}
	err = tree.Objects(ctx, configKeys, func(i int, data []byte) error {
		linker.AddConfig(configs[i], []byte(text.Decode(data)))
		return nil
	})
	if err != nil {
		return nil, err
	}
	rest := tree.Entries
	addPlain := func() {
		for ; len(rest) > 0 && !linker.WantsFacts(rest[0]); rest = rest[1:] {
			linker.Add(rest[0], nil)
		}
	}
	addPlain()
	err = tree.Objects(ctx, factKeys, func(_ int, data []byte) error {
		facts := &catalogv1.FileFacts{}
		if err := proto.Unmarshal(data, facts); err != nil {
			return fmt.Errorf("reading the facts of %s: %w", rest[0].GetPath(), err)
		}
		linker.Add(rest[0], facts)
		rest = rest[1:]
		addPlain()
		return nil
	})
	if err != nil {
		return nil, err
	}
	return linker.Link(ctx)
}

// vendored reports whether a file is a skipped library's. Other skipped configs count, such as one above --subdir.
func vendored(entry *catalogv1.Entry) bool {
	path := "/" + entry.GetPath()
	return entry.GetSkipReason() != "" && (strings.Contains(path, "/node_modules/") || strings.Contains(path, "/vendor/"))
}
