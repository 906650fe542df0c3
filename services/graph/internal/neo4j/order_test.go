package neo4j

import (
	"slices"
	"testing"

	"github.com/fathom/fathom/services/graph/internal/store"
)

func FuzzOrder(f *testing.F) {
	f.Add([]byte{3, 4, 5, 0, 1, 9})
	f.Add([]byte{0xff, 0xff})
	f.Fuzz(func(t *testing.T, data []byte) {
		decodeOrder(data)
		var serials []int64
		for _, b := range data {
			if !slices.Contains(serials, int64(b)) {
				serials = append(serials, int64(b))
			}
		}
		o, ok := decodeOrder(encodeOrder(serials))
		if !ok {
			t.Fatalf("%v does not decode", serials)
		}
		for serial := range int64(257) {
			want := slices.Index(serials, serial)
			if id, ok := o.id(serial); ok != (want >= 0) || ok && (int(id) != want || o.serials([]store.ID{id})[0] != serial) {
				t.Fatalf("in %v, %d has the id %d, %v", serials, serial, id, ok)
			}
		}
	})
}
