package judge

import (
	"context"
	"slices"

	"github.com/fathom/fathom/services/agent/internal/suite"
)

// stepsOutcome is how the parts of the test command fare that are no tests, such as a linter after them. Zero means that they pass.
type stepsOutcome int

const (
	// stepsBroken means that they fail with the patch, and not without it.
	stepsBroken stepsOutcome = iota + 1
	stepsFailOnBoth
	// stepsUnknown means that they fail with the patch, and could not be run on the base.
	stepsUnknown
)

// nothing selects no test at all.
var nothing = suite.Selection{Only: []string{"fathom-selects-no-test"}}

// explains reports whether the tests account for a failure of the command.
func (v *view) explains() bool { return v.cut || slices.ContainsFunc(v.tests, isFailing) }

// failsOtherwise reports whether the command failed although no test did.
func (v *view) failsOtherwise() bool { return v.first.GetExitCode() != 0 && !v.explains() }

// probeSteps finds out whether the patch breaks a step of the test command.
func (t *trial) probeSteps(ctx context.Context) error {
	blamed := slices.ContainsFunc(t.rows, func(r *row) bool { return !r.flaky && r.c != absent && (r.worse() || r.target && r.c != passed) })
	switch {
	case t.c.first.GetExitCode() == 0, t.c.cut, blamed:
		return nil
	case t.c.explains() && t.again != nil && t.again.first.GetExitCode() == 0:
		return nil
	case t.c.failsOtherwise() && t.a.failsOtherwise():
		t.steps = stepsFailOnBoth
		return nil
	case t.c.failsOtherwise() && t.a.first.GetExitCode() == 0 && t.c.selection.Whole():
		t.steps, t.again = stepsBroken, t.c
		return nil
	}
	return t.runStepsAlone(ctx)
}

// runStepsAlone runs the command on both sides with only a test that passes, since a failing one keeps later steps from running.
func (t *trial) runStepsAlone(ctx context.Context) error {
	selection := nothing
	if at := slices.IndexFunc(t.rows, func(r *row) bool { return r.a == passed && r.c == passed && r.test.GetPath() != "" }); at >= 0 {
		selection = suite.Tests(tests(t.rows[at : at+1]))
	}
	after, err := t.look(ctx, t.c.side, selection, 1)
	if err != nil || !after.failsOtherwise() && t.c.explains() {
		return err
	}
	before, err := t.look(ctx, t.base(), selection, 1)
	switch {
	case err != nil:
		return err
	case after.failsOtherwise() && before.first.GetExitCode() == 0:
		t.steps, t.again = stepsBroken, after
	case after.failsOtherwise() && before.failsOtherwise():
		t.steps = stepsFailOnBoth
	case t.c.failsOtherwise():
		t.steps = stepsUnknown
	}
	return nil
}
