// Package judge decides, from test reports alone, whether a patch does what it should.
//
// It compares runs on up to four trees: the base; the base with only the patch's changes to tests, fixtures and
// runner settings; the patched tree; and the patched tree without those changes, which shows what the patch owes to them.
package judge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	agentv1 "github.com/fathom/fathom/gen/fathom/agent/v1"
	"github.com/fathom/fathom/internal/fault"
	"github.com/fathom/fathom/internal/project"
	"github.com/fathom/fathom/internal/retry"
	"github.com/fathom/fathom/internal/runjob"
	"github.com/fathom/fathom/internal/snapshot"
	"github.com/fathom/fathom/services/agent/internal/dependents"
	"github.com/fathom/fathom/services/agent/internal/patch"
	"github.com/fathom/fathom/services/agent/internal/suite"
)

// Journal keeps the test runs of one solve, fix or verify.
type Journal interface {
	// Once returns the test run recorded under name, or else calls run and records it.
	Once(ctx context.Context, name, label string, run func(context.Context) (*agentv1.TestRun, error)) (*agentv1.TestRun, error)
}

// Bench judges patches to one tree. Its methods are deterministic given the journal, and repeat no recorded run.
// They return an error only when the surroundings or the settings are at fault; all else is a verdict.
type Bench struct {
	Tree    *snapshot.Tree
	Project *project.Project
	// Checkout is the local folder whose dependencies the tests may read. It may be empty.
	Checkout string
	// Apart, when set, gives the jobs caches that only those with the same text share.
	Apart   string
	Options *agentv1.TestOptions
	Runner  *runjob.Pools
	Journal Journal
	// Fix makes every test that fails on the base a target, unless targets are named.
	Fix bool
	// Guide and Cache may be nil. Without a guide, no dependent is tested.
	Guide Guide
	Cache Cache

	// anew means that the cached base has been found wanting.
	anew bool
	// reach is what the guide says of the patch at hand.
	reach Reach
	// graft is set on a dependent's bench.
	graft *dependents.Graft
}

const noCommand = "no test command was given or detected; pass --test, or set test in " + project.FileName

func (b *Bench) command() string {
	return cmp.Or(strings.TrimSpace(b.Options.GetCommand()), b.Project.Test)
}

// Baseline says what there is to fix. It is NOTHING_TO_FIX, FAILED with the failing tests as targets, or UNPROVEN
// when none can be named; failure_output is then set if the command failed.
func (b *Bench) Baseline(ctx context.Context) (*agentv1.Evidence, error) {
	e := &agentv1.Evidence{Command: b.command()}
	if e.GetCommand() == "" {
		return conclude(e, agentv1.Verdict_UNPROVEN, noCommand), nil
	}
	base, err := b.look(ctx, b.base(), suite.Selection{}, 1)
	if err != nil {
		return nil, err
	}
	e, err = b.baseline(ctx, e, base)
	// Only failures are run a second time, so only they can be taken from the cache.
	if base.cached() && (e.GetVerdict() != agentv1.Verdict_FAILED || len(e.GetFlaky()) > 0) && !retry.Worthwhile(err) {
		return b.withoutCache().Baseline(ctx)
	}
	return e, err
}

func (b *Bench) baseline(ctx context.Context, e *agentv1.Evidence, base *view) (*agentv1.Evidence, error) {
	noteCache(e, base)
	named := b.named()
	err := base.reveal(ctx, func() bool { return len(named.missing(base)) > 0 })
	if err != nil {
		return nil, err
	}
	if missing := named.missing(base); len(missing) > 0 && len(base.tests) > 0 && !base.cut && !slices.ContainsFunc(base.tests, isBrokenGroup) {
		return nil, noSuchTest(missing)
	}
	e.Sandbox, e.WholeSuite, e.Passed = base.first.GetSandbox(), !base.cut, base.count(passed)
	wanted := filter(base.tests, func(t *result) bool {
		return len(named.names) == 0 || named.has(t) || t.GetGroup() && len(named.missing(base)) > 0
	})
	failures := filter(wanted, isFailing)
	if len(failures) == 0 {
		return withoutFailures(e, base, wanted, len(named.names) > 0), nil
	}
	again, err := b.look(ctx, b.base(), selecting(filter(base.tests, isFailing)), 2)
	if err != nil {
		return nil, err
	}
	for _, t := range failures {
		if again.differs(t, t.GetOutcome()) {
			e.Flaky = append(e.Flaky, t.GetId())
		} else {
			e.Targets = append(e.Targets, &agentv1.TestChange{Id: t.GetId(), Before: t.GetOutcome()})
		}
	}
	failures = filter(failures, func(t *result) bool { return !slices.Contains(e.GetFlaky(), t.GetId()) })
	if len(failures) == 0 {
		return conclude(e, agentv1.Verdict_UNPROVEN, "only flaky tests fail, so no test could show a fix: "+list(e.GetFlaky())), nil
	}
	e.FailureOutput = base.output(failures)
	return conclude(e, agentv1.Verdict_FAILED, "failing on the base: "+list(ids(failures))), nil
}

// withoutFailures concludes a baseline in which none of the wanted tests fails.
func withoutFailures(e *agentv1.Evidence, base *view, wanted []*result, named bool) *agentv1.Evidence {
	passing := filter(wanted, func(t *result) bool { return t.GetOutcome() == passed })
	switch explained := named && slices.ContainsFunc(base.tests, isFailing); {
	case base.cut || base.first.GetExitCode() != 0 && !explained:
		e.FailureOutput = base.output(nil)
		return conclude(e, agentv1.Verdict_UNPROVEN, fmt.Sprintf("the test command %s, but reported no failing test", base.ending()))
	case len(passing) == 0:
		return conclude(e, agentv1.Verdict_UNPROVEN, "the test command succeeded, but reported no test that ran")
	}
	return conclude(e, agentv1.Verdict_NOTHING_TO_FIX, count(len(passing), "test")+" ran and passed")
}

// Try judges an attempt by the targets and the tests near the change.
func (b *Bench) Try(ctx context.Context, diff []byte) (*agentv1.Evidence, error) {
	return b.judge(ctx, diff, false)
}

// Judge gives the final verdict, with the whole suite.
func (b *Bench) Judge(ctx context.Context, diff []byte) (*agentv1.Evidence, error) {
	return b.judge(ctx, diff, true)
}

func (b *Bench) judge(ctx context.Context, diff []byte, final bool) (*agentv1.Evidence, error) {
	e := &agentv1.Evidence{Command: b.command()}
	if strings.TrimSpace(string(diff)) == "" {
		return conclude(e, agentv1.Verdict_FAILED, "there is no patch"), nil
	}
	changes, err := patch.Apply(ctx, b.Tree, diff)
	var refusal *patch.Error
	switch {
	case errors.As(err, &refusal):
		if refusal.Kind == patch.Conflict && b.Tree.Snapshot.GetDirty() {
			e.Notes = append(e.Notes, "The base is the files on disk, with their local changes. To judge against a commit, give --ref HEAD.")
		}
		return conclude(e, agentv1.Verdict_REJECTED, refusal.Error()), nil
	case err != nil:
		return nil, err
	case len(changes) == 0:
		return conclude(e, agentv1.Verdict_FAILED, "the patch changes nothing"), nil
	}
	if e, err = b.weigh(ctx, changes, final); err != nil || !b.Options.GetDependents() || b.Guide == nil {
		return e, err
	}
	return b.askDependents(ctx, e, changes)
}

// weigh judges a patch that applies by the repository's own tests.
func (b *Bench) weigh(ctx context.Context, changes []patch.Change, final bool) (*agentv1.Evidence, error) {
	if b.command() == "" {
		return conclude(&agentv1.Evidence{}, agentv1.Verdict_UNPROVEN, noCommand), nil
	}
	guided := *b
	if b.Guide != nil {
		var err error
		if guided.reach, err = b.Guide.Tests(ctx, changes); err != nil {
			return nil, err
		}
	}
	t := &trial{Bench: &guided, evidence: &agentv1.Evidence{Command: b.command()}, changes: changes, final: final, named: b.named()}
	if err := t.run(ctx); err != nil {
		return nil, err
	}
	if stale, err := t.stale(ctx); err != nil {
		return nil, err
	} else if stale {
		return b.withoutCache().weigh(ctx, changes, final)
	}
	noteCache(t.evidence, t.a)
	if t.reach.Failure != "" && !t.nearby.Whole() {
		t.note("The tests near the change were chosen by their names alone, since the graph failed: %s", t.reach.Failure)
	}
	return t.decide(), nil
}

// names are the targets that the user chose.
type names struct {
	// names come from the options, or else from the command.
	names []string
	// all means that the command's own filter picks the targets: every test that it runs.
	all bool
}

func (b *Bench) named() names {
	if targets := b.Options.GetTargets(); len(targets) > 0 {
		return names{names: targets}
	}
	selected, filtered := suite.Selected(b.command())
	return names{selected, filtered && len(selected) == 0}
}

func (n names) given() bool { return n.all || len(n.names) > 0 }

func (n names) has(t *result) bool {
	return n.all || slices.ContainsFunc(n.names, func(name string) bool { return suite.Names(name, t) })
}

// missing returns the names that mean no test of any of the views.
func (n names) missing(views ...*view) []string {
	return filter(n.names, func(name string) bool {
		return !slices.ContainsFunc(views, func(v *view) bool {
			return slices.ContainsFunc(v.tests, func(t *result) bool { return suite.Names(name, t) })
		})
	})
}

func noSuchTest(missing []string) error {
	return fault.Invalid("the test command runs no test called %s; name a target by its id or by whole parts of it, "+
		"such as TestAdd or tests/test_add.py::test_add", list(missing))
}

// filter returns a new slice of the items to keep.
func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}
