package runner_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc/codes"

	runnerv1 "github.com/fathom/fathom/gen/fathom/runner/v1"
	"github.com/fathom/fathom/internal/testenv"
	"github.com/fathom/fathom/services/runner"
)

const (
	fileProbes = "home home-listing home-by-link home-by-hard-link cargo-credentials local-share hidden-in-toolchain checkout " +
		"etc environ proc-root signal write write-toolchain truncate-toolchain write-support"
	socketProbes = "tcp udp unix unix-abstract unix-by-pair io-uring"
)

// surroundings plants secrets, listeners and a process outside any sandbox, and returns the probe with its variables.
func surroundings(t *testing.T) (*files, map[string]string) {
	testenv.Need(t, "python3")
	outside := t.TempDir()
	plant(t, outside+"/home", tree(strings.ReplaceAll(`
-- .ssh/key --
$
-- .cargo/credentials.toml --
$
-- .cargo/registry/crate --
-- .local/share/keyring --
$
-- .local/bin/local-tool --
echo local tool
-- .local/lib/node_modules/x --
-- lib/node_modules/x --
-- bin/tool --
echo tool
-- bin/fathom-data/db --
$
`, "$", "planted-secret")))
	t.Setenv("PATH", os.Getenv("PATH")+":"+outside+"/home/bin:"+outside+"/home/.local/bin:"+outside+"/home:/")
	t.Setenv("HOME", outside+"/home")
	t.Setenv("CARGO_HOME", outside+"/home/.cargo")

	other := exec.CommandContext(t.Context(), "sleep", "600")
	other.Env = []string{"TOKEN=planted-secret"}
	must(t, other.Start())
	t.Cleanup(func() { _ = other.Wait() }) // The end of the test kills it.

	short, err := os.MkdirTemp("", "s") //nolint:usetesting // A socket's path must be short.
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(short)) })
	listen := func(network, address string) string {
		l, err := new(net.ListenConfig).Listen(t.Context(), network, address)
		must(t, err)
		t.Cleanup(func() { must(t, l.Close()) })
		return strings.TrimPrefix(l.Addr().String(), "127.0.0.1:")
	}
	echo := func(network, address string) string {
		conn, err := new(net.ListenConfig).ListenPacket(t.Context(), network, address)
		must(t, err)
		t.Cleanup(func() { must(t, conn.Close()) })
		go func() {
			for buf := make([]byte, 4); ; {
				_, from, err := conn.ReadFrom(buf)
				if err != nil {
					return
				}
				_, _ = conn.WriteTo(buf, from) // An unbound sender cannot be answered.
			}
		}()
		return strings.TrimPrefix(conn.LocalAddr().String(), "127.0.0.1:")
	}
	listen("unix", "@"+short+"/u")
	echo("unixgram", short+"/ugram")
	probe, err := os.ReadFile("testdata/probe.py")
	must(t, err)
	f := tree("")
	f.add("probe.py", probe)
	etc, err := os.ReadDir("/etc")
	must(t, err)
	return f, map[string]string{
		"OUTSIDE": outside, "PID": strconv.Itoa(other.Process.Pid), "CHECKOUT": checkout(t, f, "-- .env --\nplanted-secret\n"),
		"TCP": listen("tcp", "127.0.0.1:0"), "UDP": echo("udp", "127.0.0.1:0"), "UNIX": listen("unix", short+"/u"),
		"ETC_ENTRIES": strconv.Itoa(len(etc)),
	}
}

func TestSandboxStopsWhatAnUnconfinedCommandCanDo(t *testing.T) {
	for _, name := range sandboxes() {
		t.Run(name, func(t *testing.T) {
			f, env := surroundings(t)
			s := start(t, name, func(o *runner.Options) { o.Hidden = append(o.Hidden, env["OUTSIDE"]+"/home/bin/fathom-data") })
			s.prints(f, &runnerv1.Job{Command: "tool; local-tool; ls ~/.cargo/registry/"}, "tool\nlocal tool\ncrate")

			all := fileProbes + " " + socketProbes + " socketpair"
			job := &runnerv1.Job{Command: "python3 probe.py create " + all, Env: env, Checkout: env["CHECKOUT"]}
			result := s.run(f, job)
			if created := len(glob(t, env["OUTSIDE"]+"/new")) > 0; created != (name == "none") {
				t.Errorf("a file was created outside: %t", created)
			}
			if name == "none" {
				if diff := cmp.Diff(strings.Fields(all), strings.Fields(result.GetOutput())); diff != "" {
					t.Errorf("the probe does not work even unconfined:\n%s", diff)
				}
				return
			}
			for reached := range strings.FieldsSeq(result.GetOutput()) {
				if reached != "socketpair" && (reached != "signal" || !strings.Contains(fmt.Sprint(result.GetSandbox().GetGaps()), "signal")) {
					t.Errorf("the command reached %q", reached)
				}
			}
			if !strings.HasSuffix(result.GetOutput(), "socketpair\n") || result.GetSandbox().GetName() != name {
				t.Errorf("got %v", result)
			}
			s.prints(f, &runnerv1.Job{Command: "grep -E '^Cap(Eff|Prm)' /proc/self/status | cut -f2; head -c1 /etc/shadow 2>/dev/null || echo closed"},
				"0000000000000000\n0000000000000000\nclosed")

			job = &runnerv1.Job{Command: "python3 probe.py tcp udp unix home", Env: env, Grants: &runnerv1.Grants{Network: true}}
			if granted := s.prints(f, job, "tcp\nudp").GetSandbox().GetGranted(); fmt.Sprint(granted) != "[network]" {
				t.Errorf("granted %v", granted)
			}
		})
	}
}

func TestSetupHasTheNetworkOnlyWhenGranted(t *testing.T) {
	f, env := surroundings(t)
	for _, name := range sandboxes()[1:] {
		s := start(t, name)
		job := &runnerv1.Job{Setup: "python3 probe.py tcp home >reached", Command: "cat reached; python3 probe.py udp", Env: env}
		s.prints(f, job, "")
		job.Grants = &runnerv1.Grants{SetupNetwork: true}
		s.prints(f, job, "tcp")
	}
}

func TestLinkNamedLikeADependencyFolderShowsNothing(t *testing.T) {
	f, env := surroundings(t)
	for _, name := range sandboxes()[1:] {
		const read = "cat node_modules/* 2>/dev/null || echo closed"
		s := start(t, name)
		s.prints(f, &runnerv1.Job{Command: read, Setup: "ln -s $OUTSIDE/home/lib/node_modules", Env: env}, "closed")
		s.prints(f, &runnerv1.Job{Command: read, Checkout: checkout(t, f, "-- node_modules -> "+env["OUTSIDE"]+"/home/.ssh --\n")}, "closed")
		s.prints(f, &runnerv1.Job{Command: read, Checkout: checkout(t, f, "-- node_modules -> "+env["OUTSIDE"]+"/home/lib/node_modules --\n")}, "")
	}
}

func TestAutoFallsBackOnLandlock(t *testing.T) {
	bin := checkout(t, tree("-- bwrap --\n#!/bin/sh\necho no namespaces here; exit 1\n"), "")
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	s := start(t, "auto")
	if got := s.prints(tree(""), &runnerv1.Job{Command: "true"}, "").GetSandbox(); got.GetName() != "landlock" || len(got.GetGaps()) == 0 {
		t.Errorf("got %v", got)
	}
	s.refuses(tree(""), &runnerv1.Job{Command: "true", Grants: &runnerv1.Grants{Sandbox: "bubblewrap"}}, codes.FailedPrecondition, "no namespaces here")
}
