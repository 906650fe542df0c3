package runner_test

import (
	"fmt"
	"strings"
	"testing"

	runnerv1 "github.com/fathom/fathom/gen/fathom/runner/v1"
	"github.com/fathom/fathom/internal/testenv"
)

// survey prints all that a command can learn of its tree, but times and inodes.
const survey = `python3 -c '
import os
for folder, dirs, files in sorted(os.walk(".")):
    if folder.startswith("./.git"):
        print(folder, sorted(dirs + files))
        continue
    for path in [folder] + sorted(os.path.join(folder, name) for name in dirs + files):
        s = os.lstat(path)
        held = os.readlink(path) if os.path.islink(path) else os.path.isfile(path) and (open(path).read(), s.st_nlink)
        print(path, oct(s.st_mode), held, os.listxattr(path, follow_symlinks=False))'`

func TestAJobSeesNothingOfTheOneBefore(t *testing.T) {
	testenv.Need(t, "python3")
	s := start(t, "auto")
	f := tree("-- a.txt --\none\n-- b.txt --\ntwo\n-- run.sh* --\ntrue\n-- d/e/c.txt --\nsix\n-- f/e/c.txt --\nten\n-- link -> a.txt --\n")
	for i := range 200 {
		f.add(fmt.Sprint("many/", i), nil)
	}
	fresh := strings.TrimSpace(s.run(f, &runnerv1.Job{Command: survey}).GetOutput())
	if !strings.Contains(fresh, "./d/e/c.txt 0o100") {
		t.Fatalf("the survey printed %q", fresh)
	}
	if len(glob(t, s.opts.Dir+"/work/spare-0/a.txt")) == 0 {
		t.Log("this file system keeps no used tree, so every copy below is new")
	}
	for _, mischief := range []string{
		`cp -p a.txt was; echo two >a.txt; touch -r was a.txt; rm was`,
		`python3 -c 'import mmap; m = mmap.mmap((f := open("a.txt", "r+b")).fileno(), 0); m[0]; m[:3] = b"bad"'`,
		`mv a.txt t; mv b.txt a.txt; mv t b.txt; mv d t; mv f d; mv t f`,
		`mkdir -p d/e/new/deep; echo x >d/e/new/deep/x; echo x >conftest.py; chmod 0 d/e/new; chmod -x run.sh; chmod 500 d`,
		`rm -r d a.txt link; ln -s f d; mkdir a.txt; ln -s b.txt link; ln b.txt twin`,
		`python3 -c 'import os; [os.setxattr(p, "user.left", b"x") for p in (".", "d/e", "a.txt")]'`,
		`git tag left; git config user.name left; echo x >.git/hooks/pre-commit`,
		`rm -r ./*; chmod 0 .`,
	} {
		s.run(f, &runnerv1.Job{Command: mischief, Changes: []*runnerv1.Change{write("b.txt", "bad\n"), write("g/added.txt", "x")}})
		s.prints(f, &runnerv1.Job{Command: "git diff-index --quiet HEAD && " + survey}, fresh)
	}
}
