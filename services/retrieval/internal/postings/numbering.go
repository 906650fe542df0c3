package postings

import (
	"cmp"
	"slices"

	"github.com/fathom/fathom/services/retrieval/internal/terms"
)

// numbering gives terms the numbers from 0, as they first come. Terms are hashes already, so an open-addressed table
// costs a fraction of a map. The zero value is ready.
type numbering struct {
	slots []slot
	count uint32
}

type slot struct {
	term terms.Term
	// number counts from 1, and is 0 in a free slot.
	number uint32
}

func (n *numbering) of(t terms.Term) uint32 {
	if int(n.count)*2 >= len(n.slots) {
		old := n.slots
		n.slots = make([]slot, max(4*len(old), 64))
		for _, s := range old {
			if s.number != 0 {
				*n.find(s.term) = s
			}
		}
	}
	s := n.find(t)
	if s.number == 0 {
		n.count++
		*s = slot{t, n.count}
	}
	return s.number - 1
}

func (n *numbering) find(t terms.Term) *slot {
	for i := int(t ^ t>>32); ; i++ {
		if s := &n.slots[i&(len(n.slots)-1)]; s.number == 0 || s.term == t {
			return s
		}
	}
}

// sorted returns the slots that are in use, by term, and ends the numbering.
func (n *numbering) sorted() []slot {
	used := slices.DeleteFunc(n.slots, func(s slot) bool { return s.number == 0 })
	slices.SortFunc(used, func(a, b slot) int { return cmp.Compare(a.term, b.term) })
	return used
}
