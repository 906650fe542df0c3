// Package search ranks chunks. The store only finds candidates; every score is computed here.
package search

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	retrievalv1 "github.com/fathom/fathom/gen/fathom/retrieval/v1"
	"github.com/fathom/fathom/services/retrieval/internal/corpus"
	"github.com/fathom/fathom/services/retrieval/internal/embed"
	"github.com/fathom/fathom/services/retrieval/internal/index"
	"github.com/fathom/fathom/services/retrieval/internal/store"
	"github.com/fathom/fathom/services/retrieval/internal/terms"
)

// A chunk's score is its relevance, from 0 to 1, plus these, times its file's prior.
const (
	// The vectors' share of relevance. The rest is BM25's.
	vectorShareProse  = 0.3
	vectorShareSymbol = 0.1

	weightWholeFile = 0.4
	weightFileName  = 0.4
	// wholePathMatch is the file-name signal of a query that is the file's path.
	wholePathMatch = 4

	// bonusDefinesSymbol puts a definition above every mention, whatever their priors.
	bonusDefinesSymbol  = 4.0
	bonusDefinesWord    = 1.5
	bonusDefinesMention = 0.25
	bonusTopLevel       = 0.5
	bonusSameSpelling   = 0.5

	// decay scales each further chunk of one file.
	decay = 0.6
)

const (
	// minPool is how many candidates each of terms and vectors gives for a repository.
	minPool = 200
	// Cosines are scaled between the best one and that at this rank, because each model has its own range.
	similarityRank = 100
)

// Result is a ranked chunk.
type Result struct {
	Repo  *index.Repo
	File  *corpus.File
	Chunk int
	Score float64
	// Vector is nil where there is none.
	Vector []float32

	lexical, cosine, wholeFile, bonus float64
}

// Compare orders results by score, and then by repository, path and line.
func Compare(a, b Result) int {
	if a.Score != b.Score {
		return cmp.Compare(b.Score, a.Score)
	}
	return cmp.Or(strings.Compare(a.Repo.Snapshot.GetRepo(), b.Repo.Snapshot.GetRepo()), a.File.ID-b.File.ID, a.Chunk-b.Chunk)
}

// Search returns the best chunks for a query.
func Search(ctx context.Context, r *index.Reader, text string, filter *retrievalv1.Filter, limit int) ([]Result, error) {
	q := parse(text)
	r.CheckFilter(filter)
	selects, priors := index.Selects(filter), q.priors()
	if proto.Size(filter) == 0 {
		selects = nil
	}
	s := searcher{
		reader: r, names: q.names, vector: r.Embed(ctx, q.text),
		chunks: r.Weigh(corpus.Chunks, q.words), files: r.Weigh(corpus.Body, q.words),
	}
	var results []Result
	for _, repo := range r.Repos {
		found, err := s.candidates(ctx, repo, repo.Select(max(minPool, 2*limit), selects, priors))
		if err != nil {
			return nil, err
		}
		results = append(results, found...)
	}
	rank(results, q, priors)
	return results[:min(len(results), limit)], ctx.Err()
}

type searcher struct {
	reader        *index.Reader
	chunks, files terms.Query
	names         []terms.Weighted
	vector        []float32
}

// sparseQuery adds the marks of wanted definitions, heavily enough that no number of mentions crowds them out.
func sparseQuery(words terms.Query, names []terms.Weighted) terms.Query {
	q := terms.Query{Terms: slices.Clone(words.Terms), MeanLength: words.MeanLength}
	var total float64
	for _, t := range q.Terms {
		total += t.Weight
	}
	for _, name := range names {
		q.Terms = append(q.Terms, terms.Weighted{Term: name.Term, Weight: 4 * name.Weight * max(total, 1)})
	}
	return q
}

// candidates returns one repository's candidates with their raw signals.
func (s searcher) candidates(ctx context.Context, repo *index.Repo, sel store.Selection) ([]Result, error) {
	matches, err := s.reader.Sparse(ctx, repo, sparseQuery(s.chunks, s.names), sel)
	if err != nil {
		return nil, err
	}
	near, err := s.reader.Dense(ctx, repo, s.vector, sel)
	if err != nil {
		return nil, err
	}
	keys, matched := make([]store.Key, len(matches)), map[store.Key]store.Match{}
	for i, m := range matches {
		keys[i], matched[m.Key] = m.Key, m
	}
	keys = append(keys, slices.DeleteFunc(near, func(key store.Key) bool { return matched[key].Counts != nil })...)
	vectors, err := s.reader.Vectors(ctx, repo, keys)
	if err != nil {
		return nil, err
	}
	wholeFile := repo.Score(corpus.Body, s.files)
	var results []Result
	for i, key := range keys {
		result := Result{Repo: repo, Vector: vectors[i], cosine: embed.Dot(s.vector, vectors[i])}
		m := matched[key]
		for t, count := range m.Counts {
			if words := s.chunks.Terms; t < len(words) {
				result.lexical += words[t].Weight * terms.Saturate(count, m.Length, s.chunks.MeanLength)
			} else if count > 0 {
				result.bonus += s.names[t-len(words)].Weight
			}
		}
		for f, chunk := range repo.Chunks(key) {
			result.File, result.Chunk, result.wholeFile = f, chunk, wholeFile[f.ID]
			results = append(results, result)
		}
	}
	return results, nil
}

// rank scores and sorts the candidates of all repositories together.
func rank(results []Result, q query, priors corpus.Priors) {
	bestLexical, bestFile := math.SmallestNonzeroFloat64, math.SmallestNonzeroFloat64
	var cosines []float64
	for _, r := range results {
		bestLexical, bestFile = max(bestLexical, r.lexical), max(bestFile, r.wholeFile)
		if r.Vector != nil {
			cosines = append(cosines, r.cosine)
		}
	}
	similarity := scaleCosines(cosines)
	share := vectorShareProse
	if q.symbol {
		share = vectorShareSymbol
	}
	nameMatch := map[*corpus.File]float64{}
	for i := range results {
		r := &results[i]
		relevance := r.lexical / bestLexical
		if r.Vector != nil {
			relevance += share * (similarity(r.cosine) - relevance)
		}
		if _, ok := nameMatch[r.File]; !ok {
			nameMatch[r.File] = q.nameMatch(r.File.Path)
		}
		r.Score = priors[r.File.Role] * (relevance + r.bonus + weightWholeFile*r.wholeFile/bestFile + weightFileName*nameMatch[r.File])
	}
	slices.SortFunc(results, Compare)
	seen := map[*corpus.File]float64{}
	for i := range results {
		// The floor keeps the order within a file that has thousands of hits.
		results[i].Score *= max(math.Pow(decay, seen[results[i].File]), 0.01)
		seen[results[i].File]++
	}
	slices.SortFunc(results, Compare)
}

// scaleCosines returns the function that maps a cosine to a similarity from 0 to 1.
func scaleCosines(cosines []float64) func(float64) float64 {
	slices.Sort(cosines)
	return func(cosine float64) float64 {
		best, floor := cosines[len(cosines)-1], cosines[max(len(cosines)-similarityRank, 0)]
		const slack = 1e-3 // So that the last of a few candidates, or the only one, is still worth something.
		return max(cosine-floor+slack, 0) / (best - floor + slack)
	}
}
