package workflows

import (
	"cmp"
	"fmt"
	"slices"

	agentv1 "github.com/fathom/fathom/gen/fathom/agent/v1"
)

type loop struct {
	steps Steps
	in    Input

	taken, tokens, rounds, repeats int
	// base is the evidence of a run that has no attempt.
	base     Outcome
	attempts []*attempt
}

// limit ends a loop early with a named reason. It is not a failure: the run still finishes.
type limit agentv1.Stop

func (s limit) Error() string { return agentv1.Stop(s).String() }

func (l *loop) do(s Step) (Outcome, error) {
	l.taken++
	s.Run, s.Name = l.in.Run, fmt.Sprintf("%s-%d", s.Kind, l.taken)
	out, err := l.steps.Do(s)
	l.tokens += out.Tokens
	return out, err
}

// ask does a step that calls the model, if there are tokens left.
func (l *loop) ask(s Step) (Outcome, error) {
	if l.tokens >= l.in.Tokens {
		return Outcome{}, limit(agentv1.Stop_STOP_TOKEN_LIMIT)
	}
	return l.do(s)
}

// attempt is a patch that has been tested.
type attempt struct {
	edit          string
	tests, review Outcome
	judged        bool
}

// passes is true when nothing speaks against the patch, whether or not a test proves it.
func (a *attempt) passes() bool {
	return a.tests.Verdict == agentv1.Verdict_VERIFIED || a.tests.Verdict == agentv1.Verdict_UNPROVEN
}

func (l *loop) judge(a *attempt) (err error) {
	a.tests, err = l.do(Step{Kind: Judge, Of: a.edit})
	a.judged = true
	return err
}

// best is the attempt to hand over, and among equals the latest.
func (l *loop) best() *attempt {
	worstFirst := []agentv1.Verdict{agentv1.Verdict_REJECTED, agentv1.Verdict_FAILED, agentv1.Verdict_UNPROVEN, agentv1.Verdict_VERIFIED}
	best := l.attempts[0]
	for _, a := range l.attempts[1:] {
		byVerdict := cmp.Compare(slices.Index(worstFirst, a.tests.Verdict), slices.Index(worstFirst, best.tests.Verdict))
		if cmp.Or(byVerdict, cmp.Compare(a.tests.Score, best.tests.Score)) >= 0 {
			best = a
		}
	}
	return best
}

func (l *loop) finish(stop agentv1.Stop) error {
	end := Ending{Run: l.in.Run, Stop: stop, Evidence: l.base.Name, Attempts: len(l.attempts), Rounds: l.rounds}
	if len(l.attempts) == 0 {
		return l.steps.Finish(end)
	}
	result := l.attempts[len(l.attempts)-1]
	if stop != agentv1.Stop_STOP_DONE {
		// No patch is called good on the tests near it alone.
		for result = l.best(); result.passes() && !result.judged; result = l.best() {
			if err := l.judge(result); err != nil {
				return err
			}
		}
	}
	end.Edit, end.Evidence, end.Review = result.edit, result.tests.Name, result.review.Name
	return l.steps.Finish(end)
}
