package workflows

import (
	"time"

	agentv1 "github.com/fathom/fathom/gen/fathom/agent/v1"
)

const (
	// maxQuestions and maxMisses bound the Solver's turns towards one patch.
	maxQuestions = 5
	maxMisses    = 3
	// maxRepeats lets a model that repeats a failed edit be told so once.
	maxRepeats = 2
	// maxAnalyzerTurns bounds an Analyzer whose calls are too quick for its time to run out.
	maxAnalyzerTurns = 20
)

// attempt gets a patch from the Solver and runs the tests near it.
func (l *loop) attempt() (*attempt, error) {
	edit, err := l.propose()
	if err != nil {
		return nil, err
	}
	tests, err := l.do(Step{Kind: Try, Of: edit})
	if err != nil {
		return nil, err
	}
	a := &attempt{edit: edit, tests: tests}
	l.attempts = append(l.attempts, a)
	return a, nil
}

// propose asks the Solver until its edits make a patch, and returns the name of that Edit step.
func (l *loop) propose() (string, error) {
	for questions, misses := 0, 0; misses < maxMisses; {
		out, err := l.ask(Step{Kind: Solver})
		if err != nil {
			return "", err
		}
		if out.Asks {
			if questions++; questions > maxQuestions {
				break
			}
			if err := l.analyze(out.Name); err != nil {
				return "", err
			}
			continue
		}
		if !out.Unusable {
			if out, err = l.do(Step{Kind: Edit, Of: out.Name}); err != nil || !out.Unusable {
				return out.Name, err
			}
		}
		if out.Repeated {
			if l.repeats++; l.repeats == maxRepeats {
				return "", limit(agentv1.Stop_STOP_REPEATED_EDIT)
			}
		}
		misses++
	}
	return "", limit(agentv1.Stop_STOP_NO_PROGRESS)
}

// analyze lets the Analyzer call tools until it answers. Its time is the sum of the recorded durations, so a
// resumed run decides as the first one did.
func (l *loop) analyze(question string) error {
	var spent time.Duration
	for turn := 1; ; turn++ {
		last := spent >= l.in.AnalyzerTime || turn == maxAnalyzerTurns
		out, err := l.ask(Step{Kind: Analyzer, Of: question, Last: last})
		if err != nil || last || out.Calls == 0 {
			return err
		}
		spent += out.Elapsed
		for call := range out.Calls {
			used, err := l.do(Step{Kind: Tool, Of: out.Name, Call: call})
			if err != nil {
				return err
			}
			spent += used.Elapsed
		}
	}
}
