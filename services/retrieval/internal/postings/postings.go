// Package postings stores an inverted index in three sections of a mapped file: the sorted terms, where each one's
// list starts, and the lists, as varints of the gap between documents and of the count.
package postings

import (
	"encoding/binary"
	"iter"
	"maps"
	"slices"

	"github.com/fathom/fathom/services/retrieval/internal/mapped"
	"github.com/fathom/fathom/services/retrieval/internal/terms"
)

// Sections is how many sections an index takes.
const Sections = 3

// Encode inverts n documents, each given as its distinct terms.
func Encode(n int, document func(i int) []terms.Freq) [][]byte {
	type list struct {
		data []byte
		last int
	}
	lists := map[terms.Term]*list{}
	for i := range n {
		for _, f := range document(i) {
			l := lists[f.Term]
			if l == nil {
				l = &list{}
				lists[f.Term] = l
			}
			l.data = binary.AppendUvarint(binary.AppendUvarint(l.data, uint64(i-l.last)), uint64(f.Count))
			l.last = i
		}
	}
	sorted := slices.Sorted(maps.Keys(lists))
	starts := make([]uint32, 1, len(sorted)+1)
	var data []byte
	for _, t := range sorted {
		data = append(data, lists[t].data...)
		starts = append(starts, uint32(len(data)))
	}
	return [][]byte{mapped.Bytes(sorted), mapped.Bytes(starts), data}
}

// Index reads what Encode wrote.
type Index struct {
	file   *mapped.File
	lists  int
	terms  []terms.Term
	starts []uint32
}

// Read opens the index whose sections start at first.
func Read(f *mapped.File, first int) Index {
	return Index{f, first + 2, mapped.Array[terms.Term](f, first), mapped.Array[uint32](f, first+1)}
}

// Find yields the documents that hold t in order, each with its count.
func (x Index) Find(t terms.Term) iter.Seq2[int, uint32] {
	return func(yield func(int, uint32) bool) {
		if i, ok := slices.BinarySearch(x.terms, t); ok {
			x.list(i, yield)
		}
	}
}

func (x Index) list(i int, yield func(int, uint32) bool) {
	document := 0
	for data := x.file.Range(x.lists, int(x.starts[i]), int(x.starts[i+1])); len(data) > 0; {
		gap, n := binary.Uvarint(data)
		count, m := binary.Uvarint(data[n:])
		data, document = data[n+m:], document+int(gap)
		if !yield(document, uint32(count)) {
			return
		}
	}
}

// Documents turns the index back into its n documents.
func (x Index) Documents(n int) [][]terms.Freq {
	documents := make([][]terms.Freq, n)
	for i, t := range x.terms {
		x.list(i, func(document int, count uint32) bool {
			documents[document] = append(documents[document], terms.Freq{Term: t, Count: count})
			return true
		})
	}
	return documents
}
