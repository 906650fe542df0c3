package sandbox

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/fathom/fathom/internal/testenv"
	"github.com/fathom/fathom/services/runner/internal/toolchain"
)

func TestMain(m *testing.M) {
	RunChild()
	os.Exit(m.Run())
}

// On an older kernel, seccomp must close what Landlock does not know of yet. Every kernel takes older rule sets.
func TestOlderLandlockIsMadeUpForBySeccomp(t *testing.T) {
	testenv.Need(t, "python3")
	current, err := findLandlock()
	if err != nil {
		testenv.Missing(t, "Landlock")
	}
	const probe = `python3 -c '
import os, socket
for name, attempt in {
    "tcp": lambda: socket.socket(),
    "unix": lambda: socket.socket(socket.AF_UNIX),
    "datagram-pair": lambda: socket.socketpair(type=socket.SOCK_DGRAM),
    "signal-keeper": lambda: os.kill(int(os.environ["KEEPER"]), 0),
    "truncate": lambda: os.truncate(os.environ["SHOWN"] + "/file", 0),
    "stream-pair": lambda: socket.socketpair(),
}.items():
    try:
        attempt()
        print(name)
    except PermissionError:
        pass'`
	want := map[Sandbox]string{unconfined{}: "tcp unix datagram-pair signal-keeper truncate stream-pair"}
	for _, abi := range []int{1, abiTruncate, abiScopes} {
		want[landlock{min(abi, current.(landlock).abi)}] = "stream-pair"
	}
	for box, want := range want {
		dir, shown, tools := t.TempDir(), t.TempDir(), toolchain.Discover()
		testenv.WriteFile(t, shown, "file", "kept")
		view := NewView(nil, nil)
		view.Show(append(tools.Paths, shown)...)
		outcome, err := Run(t.Context(), box, &Spec{
			Command: "KEEPER=$PPID " + probe, Env: []string{"PATH=" + os.Getenv("PATH"), "SHOWN=" + shown, "TMPDIR=" + dir},
			Dir: dir, Temp: dir, Private: t.TempDir(), View: view, Mounts: []Mount{{From: dir, To: dir, Writable: true}},
			Limits: Limits{Time: time.Minute, MemoryBytes: 1 << 30, Processes: 100},
		})
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(strings.Fields(outcome.Output), " "); got != want {
			t.Errorf("%#v allowed %q, want %q", box, got, want)
		}
	}
}
