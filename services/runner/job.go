package runner

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	runnerv1 "github.com/fathom/fathom/gen/fathom/runner/v1"
	"github.com/fathom/fathom/internal/text"
	"github.com/fathom/fathom/services/runner/internal/cache"
	"github.com/fathom/fathom/services/runner/internal/disk"
	"github.com/fathom/fathom/services/runner/internal/layout"
)

type job struct {
	*runnerv1.Job
	manifest *layout.Manifest
	repo     *cache.Repo
}

func (s *Service) admit(_ context.Context, m *layout.Manifest, request *runnerv1.Job) (*job, error) {
	return &job{Job: request, manifest: m}, layout.CheckChanges(request.GetChanges())
}

func unconfined() *runnerv1.Sandbox {
	return &runnerv1.Sandbox{Name: "none", Gaps: []string{"the command is not confined"}}
}

// DescribeSandbox implements RunnerService.
func (s *Service) DescribeSandbox(context.Context, *runnerv1.DescribeSandboxRequest) (*runnerv1.DescribeSandboxResponse, error) {
	return &runnerv1.DescribeSandboxResponse{Sandbox: unconfined()}, nil
}

func (s *Service) execute(ctx context.Context, j *job) (*runnerv1.Result, error) {
	dir, err := os.MkdirTemp(s.opts.Dir, "job")
	if err != nil {
		return nil, err
	}
	defer disk.Remove(dir) //nolint:errcheck // The result stands.
	root, out, support := dir+"/src", dir+"/reports", dir+"/support"
	if err := cmp.Or(os.Mkdir(root, 0o755), os.Mkdir(out, 0o755), os.Mkdir(support, 0o755),
		j.manifest.Write(ctx, root, j.repo), j.manifest.Apply(root, j.GetChanges())); err != nil {
		return nil, err
	}
	for name, data := range j.GetSupportFiles() {
		if err := layout.CheckPath(name); err != nil {
			return nil, err
		}
		if err := cmp.Or(disk.MkdirBelow(support, filepath.Dir(name)), os.WriteFile(filepath.Join(support, name), data, 0o755)); err != nil {
			return nil, err
		}
	}
	before := matching(root, j.GetReportGlobs())
	limited, cancel := context.WithTimeout(ctx, cmp.Or(j.GetTimeout().AsDuration(), time.Hour))
	defer cancel()
	cmd := exec.CommandContext(limited, "sh", "-c", j.GetCommand())
	cmd.Dir, cmd.WaitDelay, cmd.SysProcAttr = root, time.Second, &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "FATHOM_REPORTS=" + out, "FATHOM_SUPPORT=" + support}
	for name, value := range j.GetEnv() {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	start := time.Now()
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil || ctx.Err() != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	found := reports{files: map[string][]byte{}}
	found.collect(out, []string{"**"}, nil, "")
	found.collect(root, j.GetReportGlobs(), before, "tree/")
	code := cmd.ProcessState.ExitCode()
	if code < 0 {
		code = 128 + int(cmd.ProcessState.Sys().(syscall.WaitStatus).Signal())
	}
	return &runnerv1.Result{
		ExitCode: int32(code), TimedOut: limited.Err() != nil, Reports: found.files, LimitHit: found.lost,
		Output:   text.Clip(strings.ReplaceAll(text.Valid(string(output)), root+"/", ""), 1<<20),
		Duration: durationpb.New(time.Since(start)), Sandbox: unconfined(), Root: root,
	}, nil
}
