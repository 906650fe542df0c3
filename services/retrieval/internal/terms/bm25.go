package terms

import "math"

// BM25's usual constants: how fast repeats stop counting, and how much length does.
const (
	k1 = 1.2
	b  = 0.75
)

// Weighted is a query's term with its weight, which includes its IDF.
type Weighted struct {
	Term   Term
	Weight float64
}

// Query is a BM25 query with the statistics of what it searches.
type Query struct {
	Terms      []Weighted
	MeanLength float64
}

// IDF weighs a term that is in `with` of `total` documents.
func IDF(with, total int) float64 {
	return math.Log(1 + (float64(total-with)+0.5)/(float64(with)+0.5))
}

// Saturate is BM25's factor for count occurrences in a document of the given length.
func Saturate(count, length uint32, meanLength float64) float64 {
	tf := float64(count)
	return tf * (k1 + 1) / (tf + k1*(1-b+b*float64(length)/max(meanLength, 1)))
}
