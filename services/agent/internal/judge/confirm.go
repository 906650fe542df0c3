package judge

import (
	"context"
	"slices"

	"github.com/fathom/fathom/internal/ecosystem"
	"github.com/fathom/fathom/services/agent/internal/suite"
)

// rerun runs some tests a second time on v's side.
func (t *trial) rerun(ctx context.Context, v *view, selection suite.Selection) (*view, error) {
	second, err := t.look(ctx, v.side, selection, 2)
	if err == nil {
		alignRerun(second, v)
	}
	return second, err
}

// own returns the tests under the ids and paths that they have in a view.
func (v *view) own(tests []*result) []*result {
	own := slices.Clone(tests)
	for i, test := range tests {
		if found := v.byID[test.GetId()]; found != nil {
			own[i] = found
		}
	}
	return own
}

// repeat runs the tests of some rows again on v's side, with those of also, and returns the view that has the last word
// on each. It runs as few tests as it can. Since a test may depend on others, one that fares otherwise runs once more
// with its file, or with all that v ran if it speaks against the patch. settle is called on each new view.
func (t *trial) repeat(ctx context.Context, v *view, rows []*row, also []*result, settle func(*view) error) (map[*row]*view, error) {
	lastWord := map[*row]*view{}
	run := func(rows []*row, selection suite.Selection) error {
		if len(rows) == 0 {
			return nil
		}
		second, err := t.rerun(ctx, v, selection)
		if err != nil {
			return err
		}
		for _, r := range rows {
			lastWord[r] = second
		}
		err = settle(second)
		alignRerun(second, v)
		return err
	}
	if err := run(rows, suite.Tests(append(v.own(tests(rows)), also...))); err != nil {
		return nil, err
	}
	accuses := func(r *row) bool { return v != t.a && v != t.b && v.outcome(r.test) != passed }
	doubtful := filter(rows, func(r *row) bool {
		return lastWord[r].differs(r.test, v.outcome(r.test)) && (accuses(r) || !lastWord[r].ranNeighbours(v, r.test))
	})
	selection := suite.Files(v.own(tests(doubtful)))
	if slices.ContainsFunc(doubtful, accuses) {
		selection = v.selection
	}
	err := run(doubtful, selection)
	return lastWord, err
}

// ranNeighbours reports whether this view ran all the tests that first has in a test's file.
func (v *view) ranNeighbours(first *view, test *result) bool {
	return !slices.ContainsFunc(first.tests, func(other *result) bool { return other.GetPath() == test.GetPath() && v.find(other) == nil })
}

// confirmAfter runs the patched tree again, so that no pass and no regression rests on one run.
func (t *trial) confirmAfter(ctx context.Context) error {
	// A test that the patch takes out of its file is not absent by chance.
	rows := filter(t.rows, func(r *row) bool {
		return (r.target || r.worse()) && (r.c != absent || !t.changesTestsAt(r.test.GetPath()))
	})
	// A time-out is too dear to repeat, and what does not compile will not compile again.
	if t.c.last.GetTimedOut() || slices.ContainsFunc(rows, func(r *row) bool { return isBrokenGroup(r.test) }) {
		return nil
	}
	seconds, err := t.repeat(ctx, t.c, rows, nil, func(second *view) error {
		t.again = second
		return second.reveal(ctx, func() bool {
			return !t.c.cut && slices.ContainsFunc(rows, func(r *row) bool { return r.c == passed && second.outcome(r.test) == absent })
		})
	})
	for r, second := range seconds {
		r.shaky = second.differs(r.test, r.c) || r.c == passed && second.outcome(r.test) != passed && !t.c.cut
		r.flaky = r.shaky
	}
	return err
}

// confirmBefore runs the other trees again, for each outcome there that the verdict would rest on.
func (t *trial) confirmBefore(ctx context.Context) error {
	onBase := filter(t.rows, func(r *row) bool {
		// A test that is gone or does not compile with the patch did not come to that by chance.
		regressed := r.a == passed && !r.flaky && r.c == failed
		return regressed || ecosystem.Failing(r.a) && (r.target || r.owed())
	})
	// The baseline and the check of a cached base run all the failures again, and the journal then has this run.
	var also []*result
	if t.Fix || t.a.cached() {
		also = filter(t.a.tests, isFailing)
	}
	if err := t.confirm(ctx, t.a, onBase, also); err != nil {
		return err
	}
	if t.d == t.a || t.d == t.c {
		return nil
	}
	withTests := filter(t.rows, func(r *row) bool {
		return (r.target || r.owed()) && r.c == passed && !ecosystem.Failing(r.a) && ecosystem.Failing(r.b)
	})
	if err := t.confirm(ctx, t.b, withTests, nil); err != nil {
		return err
	}
	return t.confirm(ctx, t.d, filter(t.rows, func(r *row) bool { return r.owed() && r.a == passed && r.d == failed }), nil)
}

// confirm runs rows again on v's side, and notes which are flaky and which failed twice.
func (t *trial) confirm(ctx context.Context, v *view, rows []*row, also []*result) error {
	twice := func(second *view, r *row) bool {
		return ecosystem.Failing(v.outcome(r.test)) && ecosystem.Failing(second.outcome(r.test))
	}
	turned := filter(rows, func(r *row) bool { return r.c == passed && ecosystem.Failing(v.outcome(r.test)) })
	seconds, err := t.repeat(ctx, v, rows, also, func(second *view) error {
		return second.reveal(ctx, func() bool {
			return len(turned) > 0 && !slices.ContainsFunc(turned, func(r *row) bool { return twice(second, r) })
		})
	})
	for r, second := range seconds {
		r.flaky = r.flaky || second.differs(r.test, v.outcome(r.test))
		r.failedTwice = r.failedTwice || twice(second, r) && (v == t.a || v == t.b)
	}
	return err
}
