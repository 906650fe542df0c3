package journal_test

import (
	"strings"
	"sync"
	"testing"

	agentv1 "github.com/fathom/fathom/gen/fathom/agent/v1"
	"github.com/fathom/fathom/services/agent/internal/journal"
)

func open(t *testing.T, dir string) *journal.Journal {
	t.Helper()
	j, err := journal.Open(t.Context(), dir)
	must(t, err)
	t.Cleanup(func() { must(t, j.Close()) })
	return j
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheFirstRecordWins(t *testing.T) {
	dir := t.TempDir()
	j := open(t, dir)
	must(t, j.Create(t.Context(), &agentv1.Run{Id: "r"}))

	var atWork, done sync.WaitGroup
	got := make([]*agentv1.Step, 4)
	atWork.Add(len(got))
	for i := range got {
		other := open(t, dir)
		done.Go(func() {
			var err error
			got[i], err = other.Once(t.Context(), "r", "solver-1", "hash", func() (*agentv1.Step, error) {
				atWork.Done()
				atWork.Wait()
				return &agentv1.Step{Summary: strings.Repeat("x", i), Usage: &agentv1.Usage{ModelCalls: 1, InputTokens: 7}}, nil
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	done.Wait()
	for _, step := range got {
		if step.GetSummary() != got[0].GetSummary() || step.GetNumber() != 1 {
			t.Errorf("callers got %v and %v", got[0], step)
		}
	}
	entry, err := j.Get(t.Context(), "r")
	if u := entry.Run.GetUsage(); err != nil || u.GetModelCalls() != 1 || u.GetInputTokens() != 7 {
		t.Errorf("usage is %v, %v; want that of one record", u, err)
	}
	if _, err := j.Once(t.Context(), "r", "solver-1", "other hash", nil); err == nil || !strings.Contains(err.Error(), "other input") {
		t.Errorf("a record for other input gave %v", err)
	}
}

func TestTheFirstEndingWins(t *testing.T) {
	j := open(t, t.TempDir())
	must(t, j.Create(t.Context(), &agentv1.Run{Id: "r"}))
	must(t, j.End(t.Context(), &agentv1.Run{Id: "r", State: agentv1.RunState_RUN_STATE_CANCELLED}))
	must(t, j.End(t.Context(), &agentv1.Run{Id: "r", State: agentv1.RunState_RUN_STATE_FINISHED}))
	must(t, j.Interrupt(t.Context(), "r", "late"))
	started, err := j.Start(t.Context(), "r", journal.Driver{})
	must(t, err)
	entry, err := j.Get(t.Context(), "r")
	if err != nil || started || entry.Run.GetState() != agentv1.RunState_RUN_STATE_CANCELLED {
		t.Errorf("started again: %v; the run is %v, %v", started, entry.Run, err)
	}
}

func TestARunHasOneDriver(t *testing.T) {
	j := open(t, t.TempDir())
	release, err := j.Claim(t.Context(), "r")
	must(t, err)
	second, err := j.Claim(t.Context(), "r")
	must(t, err)
	if claimed, err := j.Claimed("r"); second != nil || !claimed || err != nil {
		t.Fatalf("claimed twice: %v; seen as claimed: %v, %v", second != nil, claimed, err)
	}
	must(t, release())
	if claimed, err := j.Claimed("r"); claimed || err != nil {
		t.Errorf("after the release, seen as claimed: %v, %v", claimed, err)
	}
}
