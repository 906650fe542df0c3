package main

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestScripts runs the command line's cases. Besides testscript's commands they have "exits CODE COMMAND...".
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "script"),
		Setup: func(env *testscript.Env) error {
			for name, value := range map[string]string{
				"FATHOM_HOME": filepath.Join(env.WorkDir, ".data"), "FATHOM_EMBEDDINGS": "off", "DEMO": demoFile(t, ""),
				"GIT_AUTHOR_NAME": "test", "GIT_AUTHOR_EMAIL": "test@example.com",
				"GIT_COMMITTER_NAME": "test", "GIT_COMMITTER_EMAIL": "test@example.com",
			} {
				env.Setenv(name, value)
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": func(ts *testscript.TestScript, _ bool, args []string) {
			code := 0
			var exit *exec.ExitError
			if err := ts.Exec(args[1], args[2:]...); errors.As(err, &exit) {
				code = exit.ExitCode()
			} else {
				ts.Check(err)
			}
			if strconv.Itoa(code) != args[0] {
				ts.Fatalf("exit code %d, want %s", code, args[0])
			}
		}},
	})
}

func TestTheDemoVerifiesTheShippedPatch(t *testing.T) {
	t.Parallel()
	fathom, err := exec.LookPath("fathom")
	if err != nil {
		t.Fatal(err)
	}
	demo := (&user{t, t.TempDir(), cleanEnv(t.TempDir())}).start(demoFile(t, "run"), fathom)
	if code := demo.exitCode(); code != 0 {
		t.Errorf("the demo exited %d", code)
	}
	out := demo.stdout.String()
	holds(t, "the demo's output", out, "money/money.go::Cents.Split (lines", "no model wrote this patch", "\nVERIFIED\n", "TestSplitLosesNoCent: failed -> passed")
	if unconfined := strings.Contains(out, "sandbox: none"); unconfined != strings.Contains(out, "UNCONFINED") {
		t.Errorf("the demo misstates its sandbox:\n%s", out)
	}
}
