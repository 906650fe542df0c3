package locate

import (
	"cmp"
	"math"
	"slices"

	retrievalv1 "github.com/fathom/fathom/gen/fathom/retrieval/v1"
	"github.com/fathom/fathom/services/retrieval/internal/corpus"
)

// evidence is the signals of one file or function.
type evidence struct {
	values [signalCount]float64
	// notes say what is behind a signal, where there is more to say than its usual reason.
	notes map[signal]note
	score float64
}

// note is the strongest single ground of a signal.
type note struct {
	text     string
	strength float64
}

// add strengthens a signal.
func (e *evidence) add(s signal, value float64, why string) {
	e.values[s] += value
	if value > e.notes[s].strength {
		if e.notes == nil {
			e.notes = map[signal]note{}
		}
		e.notes[s] = note{why, value}
	}
}

// raise is add for a signal whose strongest ground alone counts.
func (e *evidence) raise(s signal, value float64, why string) {
	if value > e.values[s] {
		e.values[s] = 0
		e.add(s, value, why)
	}
}

func (e *evidence) weigh(w *weights) {
	e.score = 0
	for s, value := range e.values {
		e.score += w[s] * value
	}
}

// found reports whether anything in the ticket points here.
func (e *evidence) found() bool {
	return slices.ContainsFunc(e.values[:size], func(v float64) bool { return v > 0 })
}

// reasons explains the largest shares of the score.
func (e *evidence) reasons(w *weights) (reasons []string) {
	const most, leastShare = 5, 0.25
	share := func(s signal) float64 { return w[s] * e.values[s] }
	var order []signal
	for s := range signalCount {
		if share(s) > 0 && (e.notes[s].text != "" || signals[s].reason != "") {
			order = append(order, s)
		}
	}
	// A particular reason tells a person more than a usual one of the same share.
	worth := func(s signal) float64 {
		if e.notes[s].text != "" {
			return 2 * share(s)
		}
		return share(s)
	}
	slices.SortStableFunc(order, func(a, b signal) int { return cmp.Compare(worth(b), worth(a)) })
	for _, s := range order[:min(len(order), most)] {
		reason := cmp.Or(e.notes[s].text, signals[s].reason)
		if (len(reasons) == 0 || e.values[s] >= leastShare) && !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	return reasons
}

// scale divides some signals by their best values in the reference, and caps them at 1.
func scale(reference, all []*evidence, scaled ...signal) {
	for _, s := range scaled {
		best := max(signals[s].floor, math.SmallestNonzeroFloat64)
		for _, e := range reference {
			best = max(best, e.values[s])
		}
		for _, e := range all {
			e.values[s] = min(e.values[s]/best, 1)
		}
	}
}

// scaleFiles measures source files against the best source file, and every other file against the best of all.
func scaleFiles(files []*suspect, scaled ...signal) {
	var sources, others []*evidence
	for _, s := range files {
		if s.Role == corpus.Source {
			sources = append(sources, &s.evidence)
		} else {
			others = append(others, &s.evidence)
		}
	}
	scale(slices.Concat(sources, others), others, scaled...)
	scale(sources, sources, scaled...)
}

// explain lists the signals that are not zero.
func (e *evidence) explain(w *weights) (list []*retrievalv1.Signal) {
	for s, value := range e.values {
		if value != 0 {
			list = append(list, &retrievalv1.Signal{Name: signals[s].name, Value: value, Share: w[s] * value})
		}
	}
	return list
}
