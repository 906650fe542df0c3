package locate

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	retrievalv1 "github.com/fathom/fathom/gen/fathom/retrieval/v1"
	"github.com/fathom/fathom/internal/text"
	"github.com/fathom/fathom/services/retrieval/internal/corpus"
	"github.com/fathom/fathom/services/retrieval/internal/mapped"
	"github.com/fathom/fathom/services/retrieval/internal/terms"
)

const (
	// meanFunctionLength, in terms, is BM25's measure for functions, of which the index keeps no statistics.
	meanFunctionLength = 150
	maxQuoteBytes      = 80
)

// function is a function or method with its evidence.
type function struct {
	*catalogv1.Definition
	evidence
}

// reading is what the text of one shortlisted file adds.
type reading struct {
	functions []*function
	// shared lists the ticket's phrases that the file holds, in order.
	shared []sharedPhrase
}

type sharedPhrase struct {
	phrase
	line int32
	text string
}

// readFiles adds the signals that need the files' text, and returns their functions.
func (l *locator) readFiles(ctx context.Context, files []*suspect) (map[*suspect][]*function, error) {
	title, full := l.reader.Weigh(corpus.Chunks, l.ticket.title).Weights(), l.reader.Weigh(corpus.Chunks, l.ticket.full).Weights()
	readings := make([]reading, len(files))
	err := mapped.Parallel(ctx, len(files), func(i int) error {
		content, err := files[i].Content()
		if err == nil {
			readings[i] = l.read(files[i], content, title, full)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	holders := map[phrase]float64{}
	for _, r := range readings {
		for _, p := range r.shared {
			holders[p.phrase]++
		}
	}
	functions := map[*suspect][]*function{}
	var fileEvidence []*evidence
	for i, s := range files {
		functions[s], fileEvidence = readings[i].functions, append(fileEvidence, &s.evidence)
		for _, p := range readings[i].shared {
			credit, why := 1/holders[p.phrase], fmt.Sprintf("line %d shares a phrase with the ticket: %s", p.line, p.text)
			s.add(phrases, credit, why)
			for _, f := range functions[s] {
				if f.GetStartLine() <= p.line && p.line <= f.GetEndLine() {
					f.add(phrases, credit, why)
				}
			}
		}
		s.values[phrases] = math.Log1p(s.values[phrases])
	}
	scale(bestFunction, 4, fileEvidence, fileEvidence)
	scale(phrases, math.Log1p(2), fileEvidence, fileEvidence)
	return functions, nil
}

func bm25(query map[terms.Term]float64, document []terms.Term) float64 {
	return terms.Score(query, document, meanFunctionLength)
}

func (l *locator) read(s *suspect, content *corpus.Content, title, full map[terms.Term]float64) (r reading) {
	var all []terms.Term
	starts := make([]int, 0, len(content.Lines)+1)
	seen := map[phrase]bool{}
	for i, line := range content.Lines {
		starts, all = append(starts, len(all)), terms.Append(all, line)
		eachPhrase(line, func(p phrase) {
			if l.ticket.phrases[p] && !seen[p] {
				seen[p] = true
				r.shared = append(r.shared, sharedPhrase{p, int32(i + 1), text.Head(strings.TrimSpace(line), maxQuoteBytes)})
			}
		})
	}
	starts = append(starts, len(all))
	span := func(first, last int32) []terms.Term {
		to := min(max(int(last), 0), len(content.Lines))
		return all[starts[min(max(int(first)-1, 0), to)]:starts[to]]
	}
	for _, d := range content.GetDefinitions() {
		if !isFunction(d) {
			continue
		}
		f, body := &function{Definition: d}, span(cmp.Or(d.GetDocLine(), d.GetStartLine()), d.GetEndLine())
		name := terms.Of(d.GetName())
		f.values[titleText], f.values[ticketText], f.values[size] = bm25(title, body), bm25(full, body), math.Log1p(float64(len(body)))
		f.values[definedNames] = bm25(title, name) + bm25(full, name)/2
		l.readFunctionName(f)
		s.raise(bestFunction, f.values[ticketText]+f.values[titleText], fmt.Sprintf("its function %s matches the ticket", d.GetName()))
		r.functions = append(r.functions, f)
	}
	if len(r.functions) == 0 {
		for _, c := range content.GetChunks() {
			body := span(c.GetStartLine(), c.GetEndLine())
			s.raise(bestFunction, bm25(full, body)+bm25(title, body), fmt.Sprintf("its lines %d-%d match the ticket", c.GetStartLine(), c.GetEndLine()))
		}
	}
	for _, frame := range s.frames {
		d := frame.function(content)
		if i := slices.IndexFunc(r.functions, func(f *function) bool { return f.Definition == d }); i >= 0 {
			r.functions[i].raise(stackFrame, frame.weight, "it is in the ticket's stack trace")
		}
	}
	return r
}

func (l *locator) readFunctionName(f *function) {
	name := corpus.LastName(f.GetName())
	owner := corpus.LastName(strings.TrimSuffix(strings.TrimSuffix(f.GetName(), name), "."))
	f.raise(quotedSymbol, max(l.ticket.names[name], l.ticket.names[owner+"."+name]), "the ticket names it")
	f.add(quotedSymbol, l.ticket.names[owner]/2, "the ticket names "+owner)
	if test := l.called[name]; test != "" {
		f.raise(testedBy, 1, usedByTest(name, test))
	}
}

// rankFunctions returns the best functions of files, which are ranked.
func rankFunctions(files []*suspect, functions map[*suspect][]*function, limit int) (list []*retrievalv1.SuspectSymbol) {
	type entry struct {
		*function
		file *suspect
	}
	var (
		entries []entry
		all     []*evidence
	)
	for _, s := range files {
		for _, f := range functions[s] {
			// Scores are like log-odds, so what counts is the distance from the best file.
			f.values[inFile], f.values[phrases] = math.Exp((s.score-files[0].score)/2), math.Log1p(f.values[phrases])
			f.values[notSource] = s.values[notSource]
			entries, all = append(entries, entry{f, s}), append(all, &f.evidence)
		}
	}
	for s, floor := range map[signal]float64{titleText: 0, ticketText: 0, definedNames: 0, size: 0, quotedSymbol: 1, phrases: math.Log1p(2)} {
		scale(s, floor, all, all)
	}
	w := functionWeights()
	for _, e := range all {
		e.weigh(w)
	}
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(b.score, a.score), strings.Compare(a.file.repo.Snapshot.GetRepo(), b.file.repo.Snapshot.GetRepo()),
			a.file.ID-b.file.ID, cmp.Compare(a.GetStartLine(), b.GetStartLine()), strings.Compare(a.GetName(), b.GetName()))
	})
	for _, e := range entries[:min(len(entries), limit)] {
		list = append(list, &retrievalv1.SuspectSymbol{
			Repo: e.file.repo.Snapshot.GetRepo(), Path: e.file.Path, Name: e.GetName(),
			StartLine: e.GetStartLine(), EndLine: e.GetEndLine(), Score: e.score, Reasons: e.reasons(w),
		})
	}
	return list
}
