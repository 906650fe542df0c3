package runner_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	runnerv1 "github.com/fathom/fathom/gen/fathom/runner/v1"
	"github.com/fathom/fathom/internal/testenv"
	"github.com/fathom/fathom/services/runner"
)

func TestCopyIsARepositoryOfOneCleanCommit(t *testing.T) {
	above := testenv.Repo(t, "above", "")
	f := tree("-- .gitattributes --\n* text=auto eol=lf\n-- a-b --\n-- a/b --\n-- a.b* --\ndos\r\n-- gone/x --\n-- link -> a/b --\n")
	f.add("large", bytes.Repeat([]byte("x"), 200_000))
	changes := []*runnerv1.Change{write("a/b", "changed\n"), write("a/new", ""), {Path: "gone/x"}}
	const ask = `set -e; git diff-index --quiet HEAD; git fsck --strict --no-dangling; git status --porcelain
		test "$(git rev-parse --show-toplevel)" = "$PWD"; git describe --always --dirty | grep -qv dirty
		git rev-list --all --count; git ls-files | xargs; git show HEAD:large | wc -c; git show HEAD:a/b`
	inEach(t, func(_ *testing.T, s *service) {
		for _, setup := range []string{"", "git rev-parse HEAD && git config core.left behind"} {
			s.prints(f, &runnerv1.Job{Setup: setup, Command: ask}, "1\n.gitattributes a-b a.b a/b gone/x large link\n200000")
			s.prints(f, &runnerv1.Job{Setup: setup, Command: ask, Changes: changes},
				"1\n.gitattributes a-b a.b a/b a/new large link\n200000\nchanged")
		}
		s.prints(f, &runnerv1.Job{Setup: "git ls-files a >listed", PatchedSetup: true, Command: "xargs <listed", Changes: changes},
			"a/b a/new")
		s.prints(f, &runnerv1.Job{Setup: "printf 'DOS\r\n' >a.b", Command: "git status --porcelain"}, "M a.b")
		const commit = "echo >f; git add f; git -c user.name=a -c user.email=a@b commit -qm F; git ls-files"
		s.prints(tree(""), &runnerv1.Job{Command: commit}, "f")
	}, func(o *runner.Options) { o.Dir = above + "/runner" })
}

func TestCopyHasTheNearestTagAndNothingElseOfTheCheckoutsRepository(t *testing.T) {
	dir := testenv.Repo(t, "shop", "-- a --\nfirst\n")
	first := testenv.Git(t, dir, "rev-parse", "HEAD")
	testenv.Git(t, dir, "tag", "v1.0")
	testenv.Git(t, dir, "remote", "add", "origin", "https://planted.example.com/shop")
	testenv.WriteFile(t, dir, "a", "later\n")
	testenv.Commit(t, dir, "Later")
	testenv.Git(t, dir, "tag", "release/2.0")
	testenv.Commit(t, dir, "Latest")
	testenv.Git(t, dir, "tag", "nightly")
	testenv.Write(t, dir, "-- .git/hooks/planted --\n-- node_modules/x/f --\n")
	const ask = `git describe --dirty; git describe --tags; git tag; git status --porcelain; git remote; ls .git/hooks
		git cat-file --batch --batch-all-objects | grep -ac later; true`
	f := tree("-- a --\nfirst\n")
	inEach(t, func(_ *testing.T, s *service) {
		s.prints(tree("-- a --\nlater\n"), &runnerv1.Job{Checkout: dir, Command: "git describe"}, "release/2.0")
		s.prints(f, &runnerv1.Job{Checkout: dir, Commit: first, Command: ask}, "v1.0\nv1.0\nv1.0\n0")
		s.prints(f, &runnerv1.Job{Checkout: dir, Commit: first, Command: ask, Changes: []*runnerv1.Change{write("b", "")}},
			"v1.0\nv1.0\nv1.0\n0")
	})
}

func TestCopyWithoutGitSaysSo(t *testing.T) {
	bin := t.TempDir()
	for _, program := range []string{"sh", "ls", "mkdir", "rm"} {
		path, err := exec.LookPath(program)
		must(t, err)
		must(t, os.Symlink(path, filepath.Join(bin, program)))
	}
	t.Setenv("PATH", bin)
	result := start(t, "none").prints(tree("-- a --\n"), &runnerv1.Job{Command: "ls -A"}, "a")
	if gaps := fmt.Sprint(result.GetSandbox().GetGaps()); !strings.Contains(gaps, "lacks a git repository") {
		t.Errorf("the gaps are %s", gaps)
	}
}

func TestGoStampsItsBuildWithTheCopysCommit(t *testing.T) {
	testenv.Need(t, "go", "git")
	f := tree("-- go.mod --\nmodule example.com/shop\n-- main.go --\npackage main\n\nfunc main() {}\n")
	job := &runnerv1.Job{Command: "go build -o ~/shop . && go version -m ~/shop | grep -o 'vcs.modified=.*'"}
	inEach(t, func(_ *testing.T, s *service) { s.prints(f, job, "vcs.modified=false") })
}

func TestBuildScriptThatWatchesGitIsNotRunAgain(t *testing.T) {
	testenv.Need(t, "cargo", "git")
	f := tree(`
-- Cargo.toml --
[package]
name = "shop"
version = "0.1.0"
-- build.rs --
fn main() { println!("cargo:rerun-if-changed=.git/HEAD\ncargo:rerun-if-changed=.git/refs/heads/main"); }
-- src/lib.rs --
`)
	start(t, "auto").prints(f, &runnerv1.Job{Setup: "cargo build", Command: "cargo build 2>&1 | grep -c Compiling; true"}, "0")
}

func TestCheckedOutSubmodulesAreThereWithOnlyTheirTrackedFiles(t *testing.T) {
	inner := testenv.Repo(t, "inner", "-- deep --\nnested\n")
	lib := testenv.Repo(t, "lib", "-- .gitignore --\n.env\n-- src/code --\npinned\n")
	dir := testenv.Repo(t, "shop", "")
	for _, step := range [][3]string{{lib, inner, "inner"}, {dir, lib, "libs/lib"}} {
		testenv.Git(t, step[0], "-c", "protocol.file.allow=always", "submodule", "add", "-q", step[1], step[2])
		testenv.Commit(t, step[0], "Add a submodule")
	}
	testenv.Git(t, dir, "-c", "protocol.file.allow=always", "submodule", "update", "-q", "--init", "--recursive")
	testenv.Git(t, dir, "clone", "-q", lib, "private")
	testenv.Write(t, dir, "-- libs/lib/.env --\nplanted\n-- libs/lib/untracked --\n")
	head := testenv.Git(t, dir, "rev-parse", "HEAD")
	modules, err := os.ReadFile(dir + "/.gitmodules")
	must(t, err)
	f := tree("")
	f.add(".gitmodules", modules)
	for i := range 200 { // So that a later job takes the used copy.
		f.add(fmt.Sprint("many/", i), nil)
	}
	for _, name := range []string{"libs/lib", "private"} {
		f.entries = append(f.entries, &catalogv1.Entry{Path: name, Mode: catalogv1.Mode_MODE_SUBMODULE})
	}
	const (
		list = "git submodule -q update --init libs 2>/dev/null && git status --porcelain && " +
			"find libs private -type f | LC_ALL=C sort | xargs"
		all = "libs/lib/.gitignore libs/lib/.gitmodules libs/lib/inner/deep libs/lib/src/code"
	)
	inEach(t, func(t *testing.T, s *service) {
		s.prints(f, &runnerv1.Job{Checkout: dir, Command: list + "; echo bad >libs/lib/src/code"}, all)
		s.prints(f, &runnerv1.Job{Checkout: dir, Commit: head, Command: "cat libs/lib/src/code"}, "pinned")
		result := s.prints(f, &runnerv1.Job{Checkout: dir, Setup: "cp libs/lib/inner/deep .", Command: "cat deep"}, "nested")
		gaps := fmt.Sprint(result.GetSandbox().GetGaps())
		if !strings.Contains(gaps, "1 submodules") || !strings.Contains(gaps, "private") {
			t.Errorf("the gaps are %s", gaps)
		}
	})

	s := start(t, "none")
	describe := &runnerv1.Job{Checkout: dir, Command: "true", Fingerprinting: runnerv1.Fingerprinting_FINGERPRINTING_ONLY}
	before := s.run(f, describe).GetFingerprint()
	testenv.WriteFile(t, dir, "libs/lib/src/code", "moved on\n")
	if s.run(f, describe).GetFingerprint() == before {
		t.Error("an edit in a submodule left the fingerprint as it was")
	}
	testenv.Git(t, dir+"/libs/lib", "commit", "-qam", "Move on")
	s.prints(f, &runnerv1.Job{Checkout: dir, Command: "cat libs/lib/src/code"}, "moved on")
	s.prints(f, &runnerv1.Job{Checkout: dir, Commit: head, Command: "ls libs/lib"}, "")

	testenv.Git(t, dir+"/libs/lib", "submodule", "deinit", "-q", "inner")
	if gaps := fmt.Sprint(s.run(f, &runnerv1.Job{Checkout: dir, Command: "true"}).GetSandbox()); !strings.Contains(gaps, "libs/lib/inner") {
		t.Errorf("without the nested submodule, the sandbox is %s", gaps)
	}
}

func TestLFSPointersGetTheContentThatTheCheckoutHas(t *testing.T) {
	dir, f := testenv.Repo(t, "shop", "-- pulled --\nfirst\n-- edited --\nLATER\n"), tree("")
	for name, content := range map[string]string{"pulled": "first\n", "stored": "second\n", "edited": "third\n"} {
		id := fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
		pointer := fmt.Appendf(nil, "version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", id, len(content))
		f.add(name, pointer)
		added := f.entries[len(f.entries)-1]
		added.Size, added.SkipReason = int64(len(pointer)), "Git LFS pointer"
		if name == "stored" {
			testenv.WriteFile(t, dir, filepath.Join(".git/lfs/objects", id[:2], id[2:4], id), content)
		}
	}
	inEach(t, func(t *testing.T, s *service) {
		job := &runnerv1.Job{Checkout: dir, Command: "cat pulled stored; head -c7 edited; git status --porcelain"}
		job.Fingerprinting = runnerv1.Fingerprinting_FINGERPRINTING_ALSO
		result := s.prints(f, job, "first\nsecond\nversion")
		if gaps := fmt.Sprint(result.GetSandbox().GetGaps()); !strings.Contains(gaps, "1 Git LFS files, such as edited") {
			t.Errorf("the gaps are %s", gaps)
		}
		job.Fingerprinting = runnerv1.Fingerprinting_FINGERPRINTING_ONLY
		if described := s.run(f, job).GetFingerprint(); described != result.GetFingerprint() {
			t.Errorf("the job was described as %q and ran as %q", described, result.GetFingerprint())
		}
		written := write("new", string(f.objects[string(f.entries[0].GetContent())]))
		result = s.prints(f, &runnerv1.Job{Command: "head -c7 pulled", Changes: []*runnerv1.Change{written}}, "version")
		if gaps := fmt.Sprint(result.GetSandbox().GetGaps()); !strings.Contains(gaps, "the content of new") {
			t.Errorf("the gaps are %s", gaps)
		}
	})
}
