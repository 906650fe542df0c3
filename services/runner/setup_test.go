package runner_test

import (
	"testing"

	"google.golang.org/grpc/codes"

	runnerv1 "github.com/fathom/fathom/gen/fathom/runner/v1"
	"github.com/fathom/fathom/internal/testenv"
)

func TestSetupRunsOnceOnTheUnpatchedTree(t *testing.T) {
	inEach(t, func(t *testing.T, s *service) {
		f := tree("-- a --\nbase\n")
		job := func(command string, changes ...*runnerv1.Change) *runnerv1.Job {
			return &runnerv1.Job{
				Setup:   "cp a built; od -An -N8 -tx8 /dev/urandom >~/id; mkdir -p node_modules/x; cp a node_modules/x/f; chmod 500 .",
				Command: command, Changes: changes,
			}
		}
		s.prints(f, job("cat a built node_modules/x/f; echo poison | tee built ~/id >/dev/null", write("a", "patched\n")), "patched\nbase\nbase")
		s.prints(f, job("cat built; grep -c poison ~/id; true"), "base\n0")
		id := s.run(f, job("cat ~/id")).GetOutput()
		if again := s.run(f, job("cat ~/id", write("a", ""))).GetOutput(); again != id {
			t.Errorf("the setup command ran again: %q, then %q", id, again)
		}
		s.prints(tree("-- a --\nnext\n"), job("cat built"), "next")
	})
}

func TestFailedSetupIsAnErrorAndIsNotCached(t *testing.T) {
	inEach(t, func(_ *testing.T, s *service) {
		for range 2 {
			s.refuses(tree(""), &runnerv1.Job{Setup: "echo no such package; exit 7", Command: "true"}, codes.FailedPrecondition, "(exit code 7):\nno such package")
		}
	})
}

func TestSetupBuildsOnTheCheckoutsDependenciesWithoutChangingThem(t *testing.T) {
	f := tree("-- a --\n")
	dir := checkout(t, f, "-- node_modules/x/f --\ninstalled\n")
	inEach(t, func(_ *testing.T, s *service) {
		s.prints(f, &runnerv1.Job{Checkout: dir, Setup: "echo more >>node_modules/x/f", Command: "cat node_modules/x/f"}, "installed\nmore")
	})
}

func TestPatchWinsOverWhatSetupInstalledOrCompiled(t *testing.T) {
	testenv.Need(t, "python3")
	f := tree("-- pyproject.toml --\n[project]\nname = \"Shop\"\n-- src/shop.py --\nprint('old')\n")
	inEach(t, func(_ *testing.T, s *service) {
		s.prints(f, &runnerv1.Job{
			Setup: `python3 -m compileall -q src && python3 -m venv --without-pip .venv &&
				cd .venv/lib/*/site-packages && mkdir shop-1.dist-info && cp $OLDPWD/src/shop.py .`,
			Command: "python -c 'import shop'", Changes: []*runnerv1.Change{write("src/shop.py", "print('new')\n")},
		}, "new")
	})
}

func TestOldSetupsAreDropped(t *testing.T) {
	s := start(t, "none")
	for _, word := range []string{"a", "b", "c", "d", "e", "f"} {
		s.prints(tree(""), &runnerv1.Job{Setup: "echo " + word + " >f", Command: "cat f"}, word)
	}
	if kept := glob(t, s.opts.Dir+"/cache/*/*/setups/*/src"); len(kept) != 4 {
		t.Errorf("kept %v", kept)
	}
}
