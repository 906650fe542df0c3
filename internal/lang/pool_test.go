package lang

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const parentFlag = "--hold-a-worker"

func TestMain(m *testing.M) {
	RunChild()
	if os.Args[len(os.Args)-1] == parentFlag {
		holdAWorker()
	}
	os.Exit(m.Run())
}

// holdAWorker is a parent that prints its worker's process id and waits to be killed.
func holdAWorker() {
	w, err := startWorker(context.Background())
	if err == nil {
		fmt.Println(w.cmd.Process.Pid)
		_, _ = io.Copy(io.Discard, os.Stdin)
	}
	os.Exit(1)
}

func newPool(t testing.TB) *Pool {
	p := NewPool()
	t.Cleanup(p.Close)
	return p
}

func mustWork(t *testing.T, p *Pool) {
	t.Helper()
	found, err := p.Parse(t.Context(), "python", "def f(): ...")
	if err != nil || len(found.GetDefinitions()) != 1 {
		t.Errorf("an ordinary file gave %v, %v", found, err)
	}
}

func signalWorker(t *testing.T, p *Pool, signal syscall.Signal) {
	t.Helper()
	mustWork(t, p)
	if err := p.idle[0].cmd.Process.Signal(signal); err != nil {
		t.Fatal(err)
	}
}

func TestAKilledWorkerIsNotTheFilesFault(t *testing.T) {
	p := newPool(t)
	signalWorker(t, p, syscall.SIGKILL)
	mustWork(t, p)
}

func TestAHungWorkerCostsOneFile(t *testing.T) {
	p := newPool(t)
	signalWorker(t, p, syscall.SIGSTOP)
	p.timeout = 50 * time.Millisecond
	// More than a pipe holds, so that it is the write that hangs.
	found, err := p.Parse(t.Context(), "python", strings.Repeat("x\n", 1<<19))
	if err != nil || found.GetFallbackReason() != "parsing took more than 50ms" {
		t.Errorf("got %v, %v", found, err)
	}
	p.timeout = parseTimeout
	mustWork(t, p)
}

func TestTheCallersDeadlineIsAnErrorAndNoFallback(t *testing.T) {
	p := newPool(t)
	signalWorker(t, p, syscall.SIGSTOP)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := p.Parse(ctx, "python", "x"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	mustWork(t, p)
}

func TestAFileThatAlwaysCrashesFallsBack(t *testing.T) {
	p := newPool(t)
	// The worker has no check for this language, and so dereferences nil.
	if answer, err := p.ask(t.Context(), request{Language: "none", Check: true}); err != nil || answer.Failure != "the parser crashed" {
		t.Errorf("got %v, %v", answer, err)
	}
	mustWork(t, p)
}

func TestPathologicalFilesFallBack(t *testing.T) {
	p := newPool(t)
	p.timeout = 5 * time.Minute // So that a slow machine still reaches the other limits.
	for _, c := range []struct{ language, source, reason string }{
		{"javascript", strings.Repeat("[", 20000) + strings.Repeat("]", 20000), "it is nested more than 5000 levels deep"},
		{"javascript", strings.Repeat("[", 4<<20), "parsing needed too much memory"},
		{"php", strings.Repeat(" ", maxSourceBytes+1), "it is larger than the 16 MiB that are parsed"},
	} {
		if found, err := p.Parse(t.Context(), c.language, c.source); err != nil || found.GetFallbackReason() != c.reason {
			t.Errorf("got %q, %v; want %q", found.GetFallbackReason(), err, c.reason)
		}
	}
	mustWork(t, p)
}

func TestWorkersDieWithTheirParent(t *testing.T) {
	parent := exec.CommandContext(t.Context(), os.Args[0], parentFlag)
	_, errIn := parent.StdinPipe()
	out, errOut := parent.StdoutPipe()
	if err := errors.Join(errIn, errOut, parent.Start()); err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(out).ReadString('\n')
	pid, err := strconv.Atoi(strings.TrimSpace(line))
	if err := errors.Join(err, parent.Process.Kill()); err != nil {
		t.Fatal(err)
	}
	_ = parent.Wait()
	for deadline := time.Now().Add(time.Minute); syscall.Kill(pid, 0) == nil; time.Sleep(10 * time.Millisecond) {
		// In a container nothing may be there to collect an orphan that has ended.
		if stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); strings.Contains(string(stat), ") Z ") {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal("the worker still runs")
		}
	}
}

func TestConcurrentUseAndClose(t *testing.T) {
	p := newPool(t)
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() { mustWork(t, p) })
	}
	callers.Wait()
	p.Close()
	if _, err := p.Parse(t.Context(), "go", "package p"); !errors.Is(err, errClosed) {
		t.Errorf("a closed pool gave %v", err)
	}
}
