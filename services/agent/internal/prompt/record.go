package prompt

import (
	"slices"

	agentv1 "github.com/fathom/fathom/gen/fathom/agent/v1"
	"github.com/fathom/fathom/workflows"
)

// Record is a run's steps, in order. Its look-ups give nil for no such step, which reads as an empty one.
type Record []*agentv1.Step

func (r Record) last(match func(*agentv1.Step) bool) *agentv1.Step {
	for _, s := range slices.Backward(r) {
		if match(s) {
			return s
		}
	}
	return nil
}

// Named returns the step of that name.
func (r Record) Named(name string) *agentv1.Step {
	return r.last(func(s *agentv1.Step) bool { return s.GetName() == name })
}

// Last returns the latest step of a kind.
func (r Record) Last(kind workflows.Kind) *agentv1.Step {
	return r.last(func(s *agentv1.Step) bool { return s.GetKind() == string(kind) })
}

// All returns the steps of a kind.
func (r Record) All(kind workflows.Kind) Record {
	return slices.DeleteFunc(slices.Clone(r), func(s *agentv1.Step) bool { return s.GetKind() != string(kind) })
}

// On returns the steps that worked on the result of s.
func (r Record) On(s *agentv1.Step) Record {
	return slices.DeleteFunc(slices.Clone(r), func(other *agentv1.Step) bool { return s == nil || other.GetOf() != s.GetName() })
}

// Briefing returns what was gathered for the Solver.
func (r Record) Briefing() *agentv1.Briefing { return r.Last(workflows.Gather).GetBriefing() }

// Evidence returns the latest test evidence on an edit step's patch.
func (r Record) Evidence(edit *agentv1.Step) *agentv1.Evidence {
	return r.On(edit).last(func(s *agentv1.Step) bool { return s.GetEvidence() != nil }).GetEvidence()
}
