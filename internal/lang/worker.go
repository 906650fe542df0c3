package lang

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
)

const startTimeout = time.Minute

// worker is the parent's end of a child process that parses one file at a time.
type worker struct {
	cmd      *exec.Cmd
	requests *gob.Encoder
	replies  *gob.Decoder
}

func startWorker(ctx context.Context) (*worker, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(context.WithoutCancel(ctx), program, workerFlag)
	// A parser reads untrusted text, so it gets none of the parent's secrets. One processor keeps the collector
	// from competing with the other workers.
	cmd.Env = []string{"GOMAXPROCS=1", "LD_LIBRARY_PATH=" + os.Getenv("LD_LIBRARY_PATH")}
	// In a group of its own, Ctrl-C does not reach it and look like a crash.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	w := &worker{cmd, gob.NewEncoder(in), gob.NewDecoder(out)}
	var hello reply
	if err := w.exchange(ctx, startTimeout, &request{}, &hello); err != nil {
		w.stop()
		return nil, fmt.Errorf("%s did not answer: %w", program, err)
	}
	if hello.Version != Version {
		w.stop()
		return nil, errors.New("the program was replaced while it ran; start it again")
	}
	return w, nil
}

// exchange sends a request and waits for its reply. After an error the worker must be stopped.
func (w *worker) exchange(ctx context.Context, timeout time.Duration, req *request, answer *reply) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	spare := context.AfterFunc(ctx, func() { _ = w.cmd.Process.Kill() })
	err := w.requests.Encode(req)
	if err == nil {
		err = w.replies.Decode(answer)
	}
	if !spare() {
		return ctx.Err()
	}
	return err
}

// stop ends the process if it still runs, and returns its exit code.
func (w *worker) stop() int {
	_ = w.cmd.Process.Kill()
	_ = w.cmd.Wait()
	return w.cmd.ProcessState.ExitCode()
}
