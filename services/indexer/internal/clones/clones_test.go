package clones_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fathom/fathom/internal/testenv"
	"github.com/fathom/fathom/services/indexer/internal/clones"
)

func TestIdleClonesGoFirstAndNoneThatIsInUse(t *testing.T) {
	const day = 24 * time.Hour
	for want, bounds := range map[string]clones.Bounds{
		"abcde": {}, "acde": {MaxIdle: 3*day + time.Hour}, "ade": {MaxIdle: 9 * day, MaxBytes: 300}, "a": {MaxBytes: 1},
	} {
		bounds.Dir = t.TempDir()
		now, left := time.Now(), ""
		// The oldest is in use.
		testenv.WriteFile(t, bounds.Dir, "a/memo", "")
		done, err := clones.Use(t.Context(), filepath.Join(bounds.Dir, "a"))
		if err != nil {
			t.Fatal(err)
		}
		kinds := []string{clones.Own, clones.Hosted}
		for i, name := range strings.Split("abcde", "") {
			testenv.WriteFile(t, bounds.Dir, filepath.Join(name, kinds[i%2], "pack"), strings.Repeat("x", 100))
			if err := os.Chtimes(filepath.Join(bounds.Dir, name), now, now.Add(time.Duration(i-5)*day)); err != nil {
				t.Fatal(err)
			}
		}
		err = bounds.Enforce(t.Context(), now)
		done()
		for i, name := range strings.Split("abcde", "") {
			if _, err := os.Stat(filepath.Join(bounds.Dir, name, kinds[i%2])); err == nil {
				left += name
			}
		}
		if err != nil || left != want {
			t.Errorf("%v and %d bytes left %s, %v; want %s", bounds.MaxIdle, bounds.MaxBytes, left, err, want)
		}
	}
}
