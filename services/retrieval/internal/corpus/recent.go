package corpus

import (
	"slices"
	"sync"

	"github.com/fathom/fathom/services/retrieval/internal/mapped"
	"github.com/fathom/fathom/services/retrieval/internal/segment"
)

// recentViews is how many views stay linked, at about 100 bytes a file.
const recentViews = 64

// Recent keeps the views that were opened last, since linking one takes time in proportion to its files.
// They hold no map, and are used only by one who has opened the same files. The zero value is ready.
type Recent struct {
	mu    sync.Mutex
	views []*View
}

// linked returns a view of v's files: an earlier one, or else v once it is linked.
func (r *Recent) linked(v *View) (*View, error) {
	r.mu.Lock()
	i := slices.IndexFunc(r.views, func(other *View) bool {
		return other.file == v.file && slices.EqualFunc(other.segments, v.segments, func(a, b *segment.Segment) bool { return a.File == b.File })
	})
	if i >= 0 {
		defer r.mu.Unlock()
		known := r.views[i]
		r.views = append(slices.Delete(r.views, i, i+1), known)
		return known, nil
	}
	r.mu.Unlock()
	if err := mapped.Guard(v.link); err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.views = append(slices.Delete(r.views, 0, max(len(r.views)+1-recentViews, 0)), v)
	return v, nil
}
