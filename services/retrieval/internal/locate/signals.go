package locate

import (
	"cmp"
	"slices"
)

// signal is one kind of evidence. Its values run from 0 to 1.
type signal int

const (
	titleText signal = iota
	ticketText
	pathWords
	definedNames
	quotedPath
	stackFrame
	quotedSymbol
	history
	testedBy
	meaning
	bestFunction
	phrases
	size
	notSource
	// inFile is a function's signal: how suspect its file is.
	inFile
	signalCount
)

// weights turn signals into a score, by a sum. A fitted ranker replaces these tables and nothing else.
type weights [signalCount]float64

func fileWeights() *weights {
	return &weights{
		titleText: 0.9, ticketText: 1.1, pathWords: 0.6, definedNames: 0.35,
		quotedPath: 1, stackFrame: 0.9, quotedSymbol: 0.5,
		history: 0.7, testedBy: 0.4, meaning: 0.25, bestFunction: 0.55, phrases: 0.35,
		size: -0.2, notSource: -5,
	}
}

func functionWeights() *weights {
	return &weights{
		inFile: 2.2, titleText: 0.5, ticketText: 0.8, definedNames: 0.25,
		stackFrame: 0.7, quotedSymbol: 0.45, testedBy: 0.5, phrases: 0.3, size: 0.3, notSource: -2,
	}
}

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
	usual := map[signal]string{
		titleText: "its text matches the title", ticketText: "its text matches the ticket",
		pathWords: "its path matches the ticket", definedNames: "a name that it defines matches the ticket",
		meaning: "it is close to the ticket in meaning", inFile: "its file is a suspect",
	}
	share := func(s signal) float64 { return w[s] * e.values[s] }
	var order []signal
	for s := range signalCount {
		if share(s) > 0 && (e.notes[s].text != "" || usual[s] != "") {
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
		if len(reasons) == 0 || e.values[s] >= leastShare {
			reasons = append(reasons, cmp.Or(e.notes[s].text, usual[s]))
		}
	}
	return reasons
}

// scale divides a signal by its best value in the reference, or by floor if that is more, and caps it at 1.
// The floor keeps the best of only weak evidence weak.
func scale(s signal, floor float64, reference, all []*evidence) {
	best := floor
	for _, e := range reference {
		best = max(best, e.values[s])
	}
	for _, e := range all {
		if e.values[s] > 0 {
			e.values[s] = min(e.values[s]/max(best, 1e-9), 1)
		}
	}
}
