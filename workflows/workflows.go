// Package workflows holds the solve, fix and verify loops as deterministic functions over Steps.
// A driver runs the steps, directly or as Temporal activities. Payloads carry names and decisions, never source text.
package workflows

import (
	"time"

	agentv1 "github.com/fathom/fathom/gen/fathom/agent/v1"
)

// Steps does a loop's work.
type Steps interface {
	// Do returns the step's recorded outcome, or else does the step and records it.
	Do(Step) (Outcome, error)
	// Finish stores how the run ended.
	Finish(Ending) error
}

// Input starts a loop.
type Input struct {
	Run  string          `json:"run"`
	Kind agentv1.RunKind `json:"kind"`
	// Attempts is how many patches in a row may fail their tests.
	Attempts int `json:"attempts"`
	// Rounds is how often the Critic may answer.
	Rounds int `json:"rounds"`
	Tokens int `json:"tokens"`
	// AnalyzerTime is how long the Analyzer may work on one question.
	AnalyzerTime time.Duration `json:"analyzerTime"`
}

// Kind is what a step does.
type Kind string

// The kinds of step.
const (
	// Concepts asks the model what to search for.
	Concepts Kind = "concepts"
	// Gather locates the suspects and packs the context.
	Gather Kind = "gather"
	// Solver asks the model for edits or a question.
	Solver Kind = "solver"
	// Analyzer asks the model for tool calls or an answer to a Solver step's question.
	Analyzer Kind = "analyzer"
	// Tool runs one call of an Analyzer step.
	Tool Kind = "tool"
	// Edit turns a Solver step's edits into a patch.
	Edit Kind = "edit"
	// Baseline runs the suite without a patch.
	Baseline Kind = "baseline"
	// Try runs the tests near an Edit step's patch.
	Try Kind = "try"
	// Judge runs the whole suite on an Edit step's patch, or without one on the run's own.
	Judge Kind = "judge"
	// Critic asks the model to review an Edit step's patch.
	Critic Kind = "critic"
)

// Kinds lists every kind of step.
func Kinds() []Kind {
	return []Kind{Concepts, Gather, Solver, Analyzer, Tool, Edit, Baseline, Try, Judge, Critic}
}

// Step is one unit of work. It reads what it needs from the records of the steps before it.
type Step struct {
	Run  string `json:"run"`
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
	// Of names the step whose result this one works on.
	Of string `json:"of,omitempty"`
	// Call is which of the Analyzer's tool calls to run.
	Call int `json:"call,omitempty"`
	// Last tells the Analyzer to answer with what it has.
	Last bool `json:"last,omitempty"`
}

// Outcome is as much of a step's result as a loop decides by.
type Outcome struct {
	// Name is the step's.
	Name    string        `json:"name"`
	Tokens  int           `json:"tokens,omitempty"`
	Elapsed time.Duration `json:"elapsed,omitempty"`
	// Unusable is a reply that could not be read, or edits that were refused.
	Unusable bool `json:"unusable,omitempty"`
	// Repeated is edits that have failed before.
	Repeated bool `json:"repeated,omitempty"`
	// Asks is a Solver that wants information.
	Asks bool `json:"asks,omitempty"`
	// Calls is how many tools the Analyzer called.
	Calls   int             `json:"calls,omitempty"`
	Verdict agentv1.Verdict `json:"verdict,omitempty"`
	// Failure is whether the tests gave failing output to work from.
	Failure bool `json:"failure,omitempty"`
	// Score orders patches of one verdict: higher is better.
	Score    int  `json:"score,omitempty"`
	Approved bool `json:"approved,omitempty"`
}

// Ending is how a run ended, with the names of the steps that hold its result. A name is empty without such a step.
type Ending struct {
	Run      string       `json:"run"`
	Stop     agentv1.Stop `json:"stop"`
	Edit     string       `json:"edit,omitempty"`
	Evidence string       `json:"evidence,omitempty"`
	Review   string       `json:"review,omitempty"`
	Attempts int          `json:"attempts,omitempty"`
	Rounds   int          `json:"rounds,omitempty"`
}
