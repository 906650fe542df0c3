package indexer_test

import (
	"os"
	"testing"

	"github.com/fathom/fathom/internal/testenv"
)

func TestInstalledDependenciesThatGitDoesNotIgnoreAreLeftOut(t *testing.T) {
	dir := testenv.Repo(t, "app", "-- web/package.json --\n-- old/package.json --\n-- old/node_modules/committed.js --\n")
	elsewhere := t.TempDir()
	testenv.WriteFile(t, elsewhere, "pyvenv.cfg", "")
	check(t, os.Symlink(elsewhere, dir+"/venv"))
	testenv.Write(t, dir, `
-- .venv/pyvenv.cfg --
-- .venv/lib/a.py --
-- .tox/py/pyvenv.cfg --
-- web/node_modules/a/package.json --
-- web/node_modules/a/node_modules/b/index.js --
-- web/vendor/composer/autoload_real.php --
`)
	f := start(t)
	result := f.index(&request{Source: dir})
	equal(t, "files", result.GetSnapshot().GetFileCount(), 3)
	equal(t, "dirty", result.GetSnapshot().GetDirty(), false)
	equal(t, "the notice", hasNotice(result.GetNotices(), "web/node_modules holds installed dependencies"), true)

	testenv.Write(t, dir, `
-- vendor/lib.go --
-- web/venv/views.py --
-- fixtures/node_modules/a.js --
-- old/node_modules/new.js --
`)
	equal(t, "files with the project's own", f.index(&request{Source: dir}).GetSnapshot().GetFileCount(), 7)
}
