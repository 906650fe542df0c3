package workflows

import (
	"errors"
	"fmt"

	agentv1 "github.com/fathom/fathom/gen/fathom/agent/v1"
)

// Run takes a run from its first step to its ending. An error leaves it unfinished, and running it again goes on
// after the last recorded step.
func Run(steps Steps, in Input) error {
	l := &loop{steps: steps, in: in}
	var err error
	switch in.Kind {
	case agentv1.RunKind_RUN_KIND_SOLVE:
		err = l.solve()
	case agentv1.RunKind_RUN_KIND_FIX:
		err = l.fix()
	case agentv1.RunKind_RUN_KIND_VERIFY:
		l.base, err = l.do(Step{Kind: Judge})
	default:
		err = fmt.Errorf("there is no loop for a run of kind %v", in.Kind)
	}
	stop := limit(agentv1.Stop_STOP_DONE)
	if err != nil && !errors.As(err, &stop) {
		return err
	}
	return l.finish(agentv1.Stop(stop))
}

func (l *loop) solve() error {
	if _, err := l.ask(Step{Kind: Concepts}); err != nil {
		return err
	}
	return l.improve(l.review)
}

func (l *loop) fix() (err error) {
	if l.base, err = l.do(Step{Kind: Baseline}); err != nil || l.base.Verdict == agentv1.Verdict_NOTHING_TO_FIX {
		return err
	}
	if l.base.Verdict == agentv1.Verdict_UNPROVEN && !l.base.Failure {
		return limit(agentv1.Stop_STOP_NO_TESTS)
	}
	return l.improve(func(*attempt) (bool, error) { return true, nil })
}

// improve asks for patches until one passes the tests near it, is accepted, and passes the whole suite.
func (l *loop) improve(accept func(*attempt) (bool, error)) error {
	if _, err := l.do(Step{Kind: Gather}); err != nil {
		return err
	}
	for failures := 0; failures < l.in.Attempts; {
		if l.rounds == l.in.Rounds {
			return limit(agentv1.Stop_STOP_ROUND_LIMIT)
		}
		a, err := l.attempt()
		if err != nil {
			return err
		}
		if !a.passes() {
			failures++
			continue
		}
		accepted, err := accept(a)
		if err != nil {
			return err
		}
		if !accepted {
			failures = 0
			continue
		}
		if err := l.judge(a); err != nil || a.passes() {
			return err
		}
		failures++
	}
	return limit(agentv1.Stop_STOP_ATTEMPT_LIMIT)
}

func (l *loop) review(a *attempt) (approved bool, err error) {
	if a.review, err = l.ask(Step{Kind: Critic, Of: a.edit}); err == nil {
		l.rounds++
	}
	return a.review.Approved, err
}
