package judge

import (
	"fmt"
	"slices"

	agentv1 "github.com/fathom/fathom/gen/fathom/agent/v1"
	"github.com/fathom/fathom/internal/ecosystem"
	"github.com/fathom/fathom/services/agent/internal/patch"
)

// The shell's exit codes for a command that it cannot run or find.
const cannotRun, notFound = 126, 127

func (t *trial) decide() *agentv1.Evidence {
	e := t.evidence
	e.Sandbox, e.Passed, e.WholeSuite = t.c.first.GetSandbox(), t.c.count(passed), t.c.selection.Whole() && !t.c.cut
	if len(t.a.tests)+len(t.c.tests) == 0 {
		return t.byExitCode()
	}
	t.excuse()
	for _, r := range t.rows {
		change := &agentv1.TestChange{Id: r.test.GetId(), Before: r.before(), After: r.c}
		switch {
		case r.flaky:
			e.Flaky = append(e.Flaky, r.test.GetId())
		case r.target:
			e.Targets = append(e.Targets, change)
		case t.regressed(r):
			change.Before = r.a
			e.Regressions = append(e.Regressions, change)
		case ecosystem.Failing(r.a) && ecosystem.Failing(r.c):
			e.FailingOnBoth++
		}
	}
	if reason := t.rejection(); reason != "" {
		return conclude(e, agentv1.Verdict_REJECTED, reason)
	}
	if reason := t.failure(); reason != "" {
		return conclude(e, agentv1.Verdict_FAILED, reason)
	}
	if reason := t.doubt(); reason != "" {
		if failing := t.where(func(r *row) bool { return ecosystem.Failing(r.c) }); len(failing) > 0 || t.c.cut {
			e.FailureOutput = t.c.output(tests(failing))
		}
		return conclude(e, agentv1.Verdict_UNPROVEN, reason)
	}
	proofs := t.where(isProof)
	if !slices.ContainsFunc(proofs, func(r *row) bool { return r.before() == failed }) {
		t.note("Weaker evidence: before the patch the targets could not be compiled, imported or run to the end, so none was seen to fail a check.")
	}
	if t.c.first.GetExitCode() != 0 && !slices.ContainsFunc(t.c.tests, isFailing) {
		t.note("The test command %s although no test failed.", t.c.ending())
	}
	return conclude(e, agentv1.Verdict_VERIFIED, fmt.Sprintf("%s failed before the patch and passed with it (%s), and nothing regressed",
		count(len(proofs), "test"), listed(proofs)))
}

func isProof(r *row) bool { return r.target && r.failedTwice && r.c == passed }

// where returns the rows that match, without the flaky ones: those count neither for a patch nor against it.
func (t *trial) where(match func(*row) bool) []*row {
	return filter(t.rows, func(r *row) bool { return !r.flaky && match(r) })
}

func (t *trial) note(format string, args ...any) {
	t.evidence.Notes = append(t.evidence.Notes, fmt.Sprintf(format, args...))
}

// byExitCode judges a command that reports no tests.
func (t *trial) byExitCode() *agentv1.Evidence {
	e, after := t.evidence, t.c.first.GetExitCode()
	fails := func(v *view) bool { return v.cut || v.first.GetExitCode() != 0 }
	reason := fmt.Sprintf("the test command %s on the base and %s with the patch", t.a.ending(), t.c.ending())
	e.WholeSuite = false
	if fails(t.c) {
		e.FailureOutput = t.c.output(nil)
		if !fails(t.a) || t.Fix && after != cannotRun && after != notFound {
			return conclude(e, agentv1.Verdict_FAILED, reason)
		}
	}
	t.note("For a result per test, use a runner that Fathom reads, or write JUnit XML into $FATHOM_REPORTS.")
	return conclude(e, agentv1.Verdict_UNPROVEN, reason+"; it reported no tests, so there is only an exit code to go by")
}

// hidden reports whether a crash or a time-out kept the test from running with the patch.
func (t *trial) hidden(r *row) bool { return r.c == absent && t.c.cut && t.c.last.GetExitCode() != 0 }

// silenced reports whether the patch's changes to tests skip or remove a test that runs without them.
func (t *trial) silenced(r *row) bool {
	ran := func(o outcome) bool { return o == passed || ecosystem.Failing(o) }
	return !r.test.GetGroup() && ran(r.a) && ran(r.d) && !ran(r.c) && !t.hidden(r)
}

// excuse drops the rows of tests that the patch may take away: those that it renames or moves, whose originals
// pass with its code, and any at all when test changes are allowed.
func (t *trial) excuse() {
	gone := t.where(func(r *row) bool { return t.silenced(r) && (!t.named.given() || !r.target) })
	if t.Options.GetAllowTestChanges() {
		if len(gone) > 0 {
			t.note("Test changes were allowed, and the patch skips or removes %s.", listed(gone))
		}
	} else {
		// A test that shows the change is new, and stands in for none. Where the new ones did not compile, one is kept for that.
		gone = filter(gone, func(r *row) bool { return r.c == absent && r.d == passed })
		fresh := t.where(func(r *row) bool { return r.added && r.c == passed })
		spare := len(filter(fresh, func(r *row) bool { return r.b != failed }))
		if slices.ContainsFunc(fresh, func(r *row) bool { return r.b == broken }) {
			spare--
		}
		// The renamed form of a test that the patch mends fails before it, as the original did.
		spare = min(len(fresh), spare+len(filter(gone, func(r *row) bool { return ecosystem.Failing(r.a) })))
		if len(gone) == 0 || len(gone) > spare {
			return
		}
		t.note("The patch renames, moves or replaces %s; the originals pass with its code.", listed(gone))
	}
	excused := map[*row]bool{}
	for _, r := range gone {
		excused[r] = true
	}
	t.rows = filter(t.rows, func(r *row) bool { return !excused[r] })
}

// regressed reports whether the patch is to blame for a test that is worse. It is not where a crash hides the
// test on the base, or hides it on both sides.
func (t *trial) regressed(r *row) bool {
	unknownBefore := r.a == absent && (t.a.cut || len(t.a.tests) == 0) && (!t.Fix || t.named.given())
	return r.worse() && !unknownBefore && (r.c != absent || !t.c.cut || !t.a.first.GetCutShort())
}

func (t *trial) rejection() string {
	paths := func(changes []patch.Change) string {
		var all []string
		for _, c := range changes {
			all = append(all, c.New.Path)
		}
		return list(all)
	}
	examples := filter(t.codeChanges, t.rewritesDoctests)
	owed := t.where(func(r *row) bool {
		return r.owed() && !r.added && !t.hidden(r) || ecosystem.Failing(r.a) && t.silenced(r)
	})
	var reason string
	switch {
	case len(owed) > 0:
		reason = fmt.Sprintf("the patch owes its result to its changes in %s, which skip, remove or alter %s", paths(t.testChanges), listed(owed))
	case len(examples) > 0:
		reason = "the patch rewrites doctests in " + paths(examples)
	default:
		return ""
	}
	if t.Options.GetAllowTestChanges() {
		t.note("Test changes were allowed, and %s.", reason)
		return ""
	}
	t.evidence.FailureOutput = "With the original tests and settings:\n\n" + t.d.output(tests(owed))
	return reason + "; if the tests are meant to change, pass --allow-test-changes"
}

// cannotStart reports whether a test could not be set up on either side, for a cause that the patch need not mend.
func (t *trial) cannotStart(r *row) bool {
	return r.before() == broken && r.c == broken && !t.Fix && !t.named.given() && t.b.byID[r.test.GetId()] != nil && !r.test.GetGroup()
}

func (t *trial) failure() string {
	unmet := t.where(func(r *row) bool { return r.target && r.c != passed && !t.cannotStart(r) })
	// The tests that a patch brings must pass, also when other targets are named.
	worse := t.where(func(r *row) bool { return !r.target && (t.regressed(r) || r.added && ecosystem.Failing(r.c)) })
	// What a crash hid is not listed beside the crash, nor a file's tests beside its failure to load.
	culprits := func(rows []*row) []*row {
		if own := filter(rows, func(r *row) bool { return t.c.byID[r.test.GetId()] != nil }); len(own) > 0 {
			return own
		}
		return rows
	}
	var reason string
	switch own := culprits(slices.Concat(unmet, worse)); {
	case len(own) > 0:
		reason = describe(own[0], t.c)
		if len(own) > 1 {
			reason += "; see also " + listed(own[1:])
		}
		t.evidence.FailureOutput = t.c.output(tests(own))
	case t.c.cut && !t.a.first.GetCutShort() && !t.flakyCrash(),
		t.c.selection.Whole() && t.a.first.GetExitCode() == 0 && t.c.first.GetExitCode() != 0 && !slices.ContainsFunc(t.c.tests, isFailing):
		reason = "with the patch the test command " + t.c.ending() + ", as it did not on the base"
		t.evidence.FailureOutput = t.c.output(nil)
	}
	return reason
}

func (t *trial) flakyCrash() bool {
	return slices.ContainsFunc(t.rows, func(r *row) bool { return r.shaky && r.test.GetInterrupted() })
}

// doubt says why the patch is not proven, or nothing.
func (t *trial) doubt() string {
	shaky := filter(t.rows, func(r *row) bool { return r.target && r.shaky && (r.failedTwice || r.added || t.named.given()) })
	unknown := t.where(func(r *row) bool {
		return ecosystem.Failing(r.c) && (r.worse() || !r.test.GetGroup() && t.a.find(r.test).GetGroup() && t.a.find(r.test).GetInterrupted())
	})
	stuck := t.where(func(r *row) bool { return r.target && r.c != passed })
	unloaded := t.where(func(r *row) bool { return isBrokenGroup(r.test) && t.changesTestsAt(r.test.GetPath()) })
	switch blind := t.untested(); {
	case t.c.cut:
		return "with the patch the test command " + t.c.ending() + ", so some tests did not run"
	case len(shaky) > 0:
		return "with the patch " + listed(shaky) + " passed in one run and not in another"
	case len(stuck) > 0:
		return listed(stuck) + " could not start, with or without the patch"
	case len(unknown) > 0:
		return listed(unknown) + " failed with the patch, and could not be run on the base to compare"
	case blind != "":
		return "the tests of " + blind + " fail or cannot start both with and without the patch"
	case len(t.where(isProof)) > 0:
		return ""
	case len(unloaded) > 0:
		return "the patch changes tests in " + listed(unloaded) + ", which cannot be compiled or imported with or without it"
	case len(t.evidence.GetFlaky()) > 0:
		return "nothing regressed, but only flaky tests changed, and they prove nothing: " + list(t.evidence.GetFlaky())
	case t.c.count(passed)+t.c.count(failed) == 0:
		return "nothing regressed, but no test could be run"
	}
	return "nothing regressed, but no test fails without the patch and passes with it"
}

// untested returns a changed source file whose own tests all fail on both sides, or "".
func (t *trial) untested() string {
	units := t.c.units()
	for _, c := range t.codeChanges {
		own := testsOf(c.New.Path, units)
		rows := t.where(func(r *row) bool { return r.c != skipped && slices.Contains(own, r.test.GetPath()) })
		if len(rows) > 0 && !slices.ContainsFunc(rows, func(r *row) bool { return !ecosystem.Failing(r.c) }) {
			return c.New.Path
		}
	}
	return ""
}
