// Package apptest runs the real roles inside a test. Only tests import it.
package apptest

import (
	"os"
	"testing"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	indexerv1 "github.com/fathom/fathom/gen/fathom/indexer/v1"
	"github.com/fathom/fathom/internal/app"
	"github.com/fathom/fathom/internal/config"
	"github.com/fathom/fathom/internal/rpc"
	"github.com/fathom/fathom/internal/testenv"
)

// Main is the TestMain of a package whose tests start roles.
func Main(m *testing.M) {
	app.RunChild()
	os.Exit(m.Run())
}

// Fathom is every role, running in the test's process.
type Fathom struct {
	*app.App
	Config config.Config
}

// Start runs every role on a new data folder, with vectors off, until the test ends. Each edit may change the settings.
func Start(t testing.TB, edits ...func(*config.Config)) *Fathom {
	t.Helper()
	cfg := config.Default()
	cfg.Home = t.TempDir()
	cfg.Embeddings.Model = "off"
	for _, edit := range edits {
		edit(&cfg)
	}
	a, err := app.Open(testenv.Context(t), cfg, app.Roles()...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := a.Close(); err != nil {
			t.Error(err)
		}
	})
	return &Fathom{a, cfg}
}

// TryIndex indexes and returns the result or the error.
func (f *Fathom) TryIndex(t testing.TB, req *indexerv1.IndexRequest) (result *indexerv1.IndexResult, err error) {
	stream, err := f.Indexer.Index(testenv.Context(t), req)
	if err != nil {
		return nil, err
	}
	err = rpc.Each(stream, func(reply *indexerv1.IndexResponse) error {
		result = reply.GetResult()
		return nil
	})
	return result, err
}

// Index indexes a source and returns its snapshot.
func (f *Fathom) Index(t testing.TB, source string) *catalogv1.Snapshot {
	t.Helper()
	result, err := f.TryIndex(t, &indexerv1.IndexRequest{Source: source})
	if err != nil {
		t.Fatalf("indexing %s: %v", source, err)
	}
	return result.GetSnapshot()
}
