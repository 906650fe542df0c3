package sqlite_test

import (
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/fathom/fathom/internal/sqlite"
)

func TestMigrationsRunOnceAndNeverBackwards(t *testing.T) {
	first := &fstest.MapFile{Data: []byte("-- +goose Up\nCREATE TABLE t (n INTEGER);\nINSERT INTO t VALUES (1);")}
	older := fstest.MapFS{"1_t.sql": first}
	newer := fstest.MapFS{"1_t.sql": first, "2_t.sql": {Data: []byte("-- +goose Up\nUPDATE t SET n = n + 1;")}}
	path := filepath.Join(t.TempDir(), "odd ?#% name", "x.db")

	var opening sync.WaitGroup
	for range 4 {
		opening.Go(func() {
			db, err := sqlite.Open(t.Context(), path, newer)
			if err != nil {
				t.Error(err)
				return
			}
			defer func() { _ = db.Close() }()
			var sum int
			if err := db.QueryRowContext(t.Context(), "SELECT SUM(n) FROM t").Scan(&sum); err != nil || sum != 2 {
				t.Errorf("got %d, %v", sum, err)
			}
		})
	}
	opening.Wait()
	if _, err := sqlite.Open(t.Context(), path, older); err == nil || !strings.Contains(err.Error(), "a newer Fathom wrote it") {
		t.Errorf("an older Fathom got %v", err)
	}
}
