package testenv

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Deps calls Need for each word of needs. The word "deps" stands for what `make test-deps` installs, and makes Deps
// return that folder.
func Deps(t testing.TB, needs string) (dir string) {
	t.Helper()
	for need := range strings.FieldsSeq(needs) {
		if need != "deps" {
			Need(t, need)
		} else if dir = os.Getenv("FATHOM_TEST_DEPS"); dir == "" || !exists(dir, "venv") || !exists(dir, "node_modules") {
			Missing(t, "the test runners that `make test-deps` installs, in the folder that FATHOM_TEST_DEPS names")
		}
	}
	return dir
}

func exists(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}
