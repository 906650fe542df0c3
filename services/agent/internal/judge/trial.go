package judge

import (
	"context"
	"slices"

	agentv1 "github.com/fathom/fathom/gen/fathom/agent/v1"
	"github.com/fathom/fathom/internal/ecosystem"
	"github.com/fathom/fathom/services/agent/internal/patch"
	"github.com/fathom/fathom/services/agent/internal/suite"
)

// trial is the judging of one patch. run gathers the test results, and decide reads them.
type trial struct {
	*Bench
	evidence *agentv1.Evidence
	changes  []patch.Change
	final    bool
	named    names

	roles map[string]role
	// The changes to tests, fixtures and settings, and the rest.
	testChanges, codeChanges []patch.Change
	// nearby selects the targets and the tests near the change.
	nearby suite.Selection

	// a is the base, b the base with the test changes, c the patched tree, and d the base with the code changes.
	// Without test changes, b is a and d is c.
	a, b, c, d *view
	rows       []*row
}

// row is one test across the views.
type row struct {
	test       *result
	a, b, c, d outcome
	// added means that the patch brings the test.
	added bool
	// target means that the test must pass, and failedTwice that two runs showed it to fail before.
	target, failedTwice bool
	// flaky means that two runs of one tree disagreed, and shaky that this tree was the patched one.
	flaky, shaky bool
}

// before is the test's outcome without the patch's code.
func (r *row) before() outcome {
	if ecosystem.Failing(r.a) || r.b == absent {
		return r.a
	}
	return r.b
}

// worse reports whether the test passed and no longer does, or fails where it did not.
func (r *row) worse() bool {
	return r.a == passed && r.c != passed || ecosystem.Failing(r.c) && !ecosystem.Failing(r.a) && !r.added
}

// owed reports whether the patch's changes to tests hide a failure of this test.
func (r *row) owed() bool { return ecosystem.Failing(r.d) && !ecosystem.Failing(r.c) && r.a != skipped }

func (t *trial) run(ctx context.Context) error {
	for _, step := range []func(context.Context) error{t.runBase, t.runPatched, t.revealBase, t.runOriginals, t.compare, t.confirmAfter, t.confirmBefore} {
		if err := step(ctx); err != nil || t.c != nil && len(t.a.tests)+len(t.c.tests) == 0 {
			return err
		}
	}
	return nil
}

func (t *trial) runBase(ctx context.Context) (err error) {
	if t.a, err = t.look(ctx, t.base(), suite.Selection{}, 1); err != nil {
		return err
	}
	if t.roles, err = t.classify(ctx); err != nil {
		return err
	}
	t.divide()
	// To tell the patch's tests from those that were there, all of the base's must be known.
	err = t.a.reveal(ctx, func() bool { return len(t.testChanges) > 0 || len(t.named.missing(t.a)) > 0 })
	t.nearby = t.near()
	return err
}

func (t *trial) runPatched(ctx context.Context) (err error) {
	selection := t.nearby
	if t.final {
		selection = suite.Selection{}
	}
	if t.c, err = t.look(ctx, side{"patched", t.changes}, selection, 1); err != nil {
		return err
	}
	// A crash that the patch is blamed for settles the verdict, whatever it hides.
	return t.c.reveal(ctx, func() bool {
		return !slices.ContainsFunc(t.c.tests, func(test *result) bool {
			return test.GetInterrupted() && (t.a.outcome(test) == passed || t.named.has(test) || t.Fix && !t.named.given())
		})
	})
}

// revealBase finds out how the tests that do not pass with the patch fare on the base, where a crash hid them.
func (t *trial) revealBase(ctx context.Context) error {
	return t.a.reveal(ctx, func() bool {
		return slices.ContainsFunc(t.c.tests, func(test *result) bool {
			settled := isFailing(test) && t.Fix && !t.named.given()
			return test.GetOutcome() != passed && t.a.find(test) == nil && !settled
		})
	})
}

// runOriginals runs the patch's tests without its code, and its code without its tests.
func (t *trial) runOriginals(ctx context.Context) (err error) {
	t.b, t.d = t.a, t.c
	if len(t.testChanges) == 0 {
		return nil
	}
	if t.b = t.c; len(t.codeChanges) == 0 {
		t.d = t.a
		return nil
	}
	if t.b, err = t.look(ctx, side{"base with the patch's tests", t.testChanges}, t.nearby, 1); err != nil {
		return err
	}
	err = t.b.reveal(ctx, func() bool {
		return !slices.ContainsFunc(t.b.tests, func(test *result) bool {
			return isFailing(test) && t.c.outcome(test) == passed && (!t.named.given() || t.named.has(test))
		})
	})
	if err != nil {
		return err
	}
	selection := t.nearby
	if slices.ContainsFunc(t.testChanges, func(c patch.Change) bool { return t.roles[c.New.Path] == setting }) {
		selection = t.c.selection
	}
	if t.d, err = t.look(ctx, side{"patched, with the original tests", t.codeChanges}, selection, 1); err != nil {
		return err
	}
	return t.d.reveal(ctx, func() bool {
		return !slices.ContainsFunc(t.d.tests, func(test *result) bool { return isFailing(test) && t.c.outcome(test) == passed })
	})
}

// compare makes the rows and picks the targets.
func (t *trial) compare(context.Context) error {
	missing := t.named.missing(t.a, t.b, t.c)
	if len(missing) > 0 && len(t.c.tests) > 0 && !t.c.cut && !slices.ContainsFunc(t.c.tests, isBrokenGroup) {
		return noSuchTest(missing)
	}
	seen, grown := map[string]bool{}, map[string]bool{}
	for _, test := range slices.Concat(t.c.tests, t.a.tests) {
		if seen[test.GetId()] || !t.c.selects(test) {
			continue
		}
		seen[test.GetId()] = true
		r := &row{test: test, a: t.a.outcome(test), b: t.b.outcome(test), c: t.c.outcome(test), d: t.d.outcome(test)}
		if !t.d.selects(test) {
			r.d = absent
		}
		r.added = r.a == absent && t.b != t.a && !test.GetGroup() && (r.b != absent || t.b.cut && t.b.selects(test))
		grown[test.GetPath()] = grown[test.GetPath()] || r.added
		t.rows = append(t.rows, r)
	}
	for _, r := range t.rows {
		r.target = t.isTarget(r, grown[r.test.GetPath()], len(missing) > 0)
	}
	return nil
}

// isTarget says whether a test must pass. grown means that the patch adds tests beside it, and unmatched that
// some named target was not reported.
func (t *trial) isTarget(r *row, grown, unmatched bool) bool {
	switch {
	case r.test.GetGroup() && !ecosystem.Failing(r.c):
		return false // It loads now, and its tests speak for it.
	case r.c == skipped && !ecosystem.Failing(r.a):
		return false
	case t.named.given():
		return t.named.has(r.test) || r.test.GetGroup() && unmatched
	case ecosystem.Failing(r.a):
		return t.Fix || r.c == passed
	case r.added:
		return true
	case r.b == broken && t.b.byID[r.test.GetId()] == nil:
		// The changed tests do not compile without the patch's code. Which of them changed is known only if some are new.
		return !grown && r.c == passed && t.changesTestsAt(r.test.GetPath())
	}
	return ecosystem.Failing(r.b) && r.c != absent && t.b != t.c
}

func (t *trial) changesTestsAt(path string) bool {
	return slices.ContainsFunc(t.testChanges, func(c patch.Change) bool { return t.roles[c.New.Path] == testFile && unit(c.New.Path) == path })
}

func tests(rows []*row) []*result {
	all := make([]*result, len(rows))
	for i, r := range rows {
		all[i] = r.test
	}
	return all
}

// again runs the tests of rows a second time on v's side. The selection takes in also, so that it is the same
// from one attempt to the next and the journal has the run.
func (t *trial) again(ctx context.Context, v *view, rows []*row, also suite.Selection) (*view, error) {
	selection := selecting(tests(rows), also.Only...)
	repeat := 1
	if slices.Equal(selection.Only, v.selection.Only) || v == t.a {
		repeat = 2
	}
	return t.look(ctx, v.side, selection, repeat)
}

// confirmAfter runs the patched tree again, so that no pass and no regression rests on one run.
func (t *trial) confirmAfter(ctx context.Context) error {
	rows := filter(t.rows, func(r *row) bool { return r.target || r.worse() })
	// A time-out is too dear to repeat, and what does not compile will not compile again.
	if len(rows) == 0 || t.c.last.GetTimedOut() || slices.ContainsFunc(rows, func(r *row) bool { return isBrokenGroup(r.test) }) {
		return nil
	}
	var (
		second *view
		err    error
	)
	if t.nearby.Whole() {
		second, err = t.look(ctx, t.c.side, t.nearby, 2)
	} else {
		second, err = t.again(ctx, t.c, rows, t.nearby)
	}
	if err != nil {
		return err
	}
	err = second.reveal(ctx, func() bool {
		return !t.c.cut && slices.ContainsFunc(rows, func(r *row) bool { return r.c == passed && second.outcome(r.test) == absent })
	})
	if err != nil {
		return err
	}
	for _, r := range rows {
		r.shaky = second.differs(r.test, r.c) || r.c == passed && second.outcome(r.test) != passed && !t.c.cut
		r.flaky = r.shaky
	}
	// A test that fails only after others have run is broken all the same, so the whole suite has the last word.
	if doubtful := filter(rows, func(r *row) bool { return r.shaky && r.worse() }); len(doubtful) > 0 && !slices.Equal(second.selection.Only, t.c.selection.Only) {
		if second, err = t.look(ctx, t.c.side, t.c.selection, 2); err != nil {
			return err
		}
		for _, r := range doubtful {
			r.shaky = second.differs(r.test, r.c)
			r.flaky = r.shaky
		}
	}
	return nil
}

// confirmBefore runs the other trees again, for each outcome there that the verdict would rest on.
func (t *trial) confirmBefore(ctx context.Context) error {
	failedOnBase := filter(t.rows, func(r *row) bool { return ecosystem.Failing(r.a) && (r.target || r.owed()) })
	err := t.confirm(ctx, t.a, failedOnBase, selecting(filter(t.a.tests, isFailing)), func(r *row) outcome { return r.a })
	if err != nil {
		return err
	}
	// A test that is gone or does not compile with the patch did not come to that by chance, unless its name is random.
	regressed := filter(t.rows, func(r *row) bool {
		return r.a == passed && !r.flaky && (r.c == failed || r.c == absent && !t.c.cut && !t.changesTestsAt(r.test.GetPath()))
	})
	if err := t.confirm(ctx, t.a, regressed, suite.Selection{}, func(r *row) outcome { return r.a }); err != nil {
		return err
	}
	if t.b == t.a {
		return nil
	}
	failedWithTests := filter(t.rows, func(r *row) bool {
		return r.target && r.c == passed && !ecosystem.Failing(r.a) && ecosystem.Failing(r.b)
	})
	if err := t.confirm(ctx, t.b, failedWithTests, t.nearby, func(r *row) outcome { return r.b }); err != nil || t.d == t.a {
		return err
	}
	owed := filter(t.rows, func(r *row) bool { return r.owed() && r.a == passed && r.d == failed })
	return t.confirm(ctx, t.d, owed, suite.Selection{}, func(r *row) outcome { return r.d })
}

// confirm runs rows again on v's side, and notes which are flaky and which failed twice.
func (t *trial) confirm(ctx context.Context, v *view, rows []*row, also suite.Selection, first func(*row) outcome) error {
	if len(rows) == 0 {
		return nil
	}
	second, err := t.again(ctx, v, rows, also)
	if err != nil {
		return err
	}
	twice := func(r *row) bool { return ecosystem.Failing(first(r)) && ecosystem.Failing(second.outcome(r.test)) }
	turned := filter(rows, func(r *row) bool { return r.c == passed && ecosystem.Failing(first(r)) })
	err = second.reveal(ctx, func() bool { return len(turned) > 0 && !slices.ContainsFunc(turned, twice) })
	for _, r := range rows {
		r.flaky = r.flaky || second.differs(r.test, first(r))
		r.failedTwice = r.failedTwice || twice(r) && (v == t.a || v == t.b)
	}
	return err
}
