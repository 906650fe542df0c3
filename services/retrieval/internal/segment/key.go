package segment

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"
)

// Key names a file or a chunk within a repository.
type Key struct {
	// Path is the Hash of the path, so that a key leads to its file without a table of chunks.
	Path uint64
	// Content is the Hash of all else that the row is made from.
	Content uint64
}

// Compare orders keys.
func (k Key) Compare(other Key) int {
	if k.Path != other.Path {
		return cmp.Compare(k.Path, other.Path)
	}
	return cmp.Compare(k.Content, other.Content)
}

// Hash digests a list of texts.
func Hash(parts ...string) uint64 {
	var data []byte
	for _, p := range parts {
		data = append(binary.AppendUvarint(data, uint64(len(p))), p...)
	}
	sum := sha256.Sum256(data)
	return binary.BigEndian.Uint64(sum[:])
}

// List is the segments of a Set at one moment. No key is in two of them.
type List []*Segment

// Release unmaps the segments.
func (l List) Release() {
	for _, s := range l {
		s.Release()
	}
}

// Find returns the segment and the row that hold key, or nil.
func (l List) Find(key Key) (*Segment, int) {
	for _, s := range l {
		if row, ok := slices.BinarySearchFunc(s.Keys, key, Key.Compare); ok {
			return s, row
		}
	}
	return nil, 0
}

// Missing returns the distinct keys that no segment holds, sorted.
func (l List) Missing(keys []Key) []Key {
	missing := slices.Clone(keys)
	slices.SortFunc(missing, Key.Compare)
	missing = slices.Compact(missing)
	for _, s := range l {
		held := s.Keys
		missing = slices.DeleteFunc(missing, func(k Key) bool {
			for len(held) > 0 && held[0].Compare(k) < 0 {
				held = held[1:]
			}
			return len(held) > 0 && held[0] == k
		})
	}
	return missing
}
