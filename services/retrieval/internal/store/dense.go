package store

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/fathom/fathom/services/retrieval/internal/mapped"
	"github.com/fathom/fathom/services/retrieval/internal/segment"
)

// The sections of a segment of vectors.
const (
	sectionValues = iota
	sectionScales
)

// vectorRow is a vector at one byte a dimension. Its values times its scale have unit length.
// A row without a vector has a scale of zero.
type vectorRow struct {
	key    Key
	values []int8
	scale  float32
}

func quantize(key Key, vector []float32) vectorRow {
	var peak float32
	for _, v := range vector {
		peak = max(peak, v, -v)
	}
	if peak == 0 {
		return vectorRow{key: key}
	}
	values := make([]int8, len(vector))
	for i, v := range vector {
		values[i] = int8(math.RoundToEven(float64(v / peak * math.MaxInt8)))
	}
	return vectorRow{key, values, float32(1 / math.Sqrt(float64(dot(values, values))))}
}

func dot(a, b []int8) int32 {
	var s0, s1, s2, s3 int32
	for len(a) >= 8 && len(b) >= 8 {
		s0 += int32(a[0])*int32(b[0]) + int32(a[4])*int32(b[4])
		s1 += int32(a[1])*int32(b[1]) + int32(a[5])*int32(b[5])
		s2 += int32(a[2])*int32(b[2]) + int32(a[6])*int32(b[6])
		s3 += int32(a[3])*int32(b[3]) + int32(a[7])*int32(b[7])
		a, b = a[8:], b[8:]
	}
	for i := range a {
		s0 += int32(a[i]) * int32(b[i])
	}
	return s0 + s1 + s2 + s3
}

type vectorCodec struct{ model string }

func (c vectorCodec) Stamp() string     { return "chunk-vectors-1 " + c.model }
func (vectorCodec) Key(r vectorRow) Key { return r.key }

func (vectorCodec) Encode(rows []vectorRow) [][]byte {
	dims := 0
	for _, r := range rows {
		dims = max(dims, len(r.values))
	}
	values, scales := make([]int8, dims*len(rows)), make([]float32, len(rows))
	for i, r := range rows {
		copy(values[i*dims:], r.values)
		scales[i] = r.scale
	}
	return [][]byte{sectionValues: mapped.Bytes(values), sectionScales: mapped.Bytes(scales)}
}

func (vectorCodec) Decode(s *segment.Segment) []vectorRow {
	m := readMatrix(s)
	rows := make([]vectorRow, len(s.Keys))
	for i, key := range s.Keys {
		rows[i] = vectorRow{key, m.row(i), m.scales[i]}
	}
	return rows
}

type matrix struct {
	file   *mapped.File
	scales []float32
	dims   int
}

func readMatrix(s *segment.Segment) matrix {
	return matrix{s.File, mapped.Array[float32](s.File, sectionScales), s.Len(sectionValues) / len(s.Keys)}
}

func (m matrix) row(i int) []int8 {
	return mapped.Cast[int8](m.file.Range(sectionValues, i*m.dims, (i+1)*m.dims))
}

func (l *Local) putVectors(p Partition, rows []Row) (int, error) {
	dims := 0
	err := l.vectors(p).Read(func(list segment.List) error {
		for _, s := range list {
			dims = max(dims, readMatrix(s).dims)
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	quantized := make([]vectorRow, len(rows))
	for i, r := range rows {
		if err := CheckDimensions(dims, len(r.Vector)); err != nil {
			return 0, err
		}
		dims, quantized[i] = cmp.Or(dims, len(r.Vector)), quantize(r.Key, r.Vector)
	}
	return l.vectors(p).Add(quantized)
}

// Dense implements Store by an exact scan.
func (l *Local) Dense(ctx context.Context, p Partition, vector []float32, sel Selection) (keys []Key, err error) {
	top, err := l.nearest(ctx, p, vector, sel)
	for _, t := range top {
		keys = append(keys, t.key)
	}
	return keys, err
}

// DenseRepos implements Store.
func (l *Local) DenseRepos(ctx context.Context, repos []string, model string, vector []float32) ([]string, error) {
	return rankRepos(repos, func(repo string, sel Selection) ([]scored, error) {
		top, err := l.nearest(ctx, Partition{repo, model}, vector, sel)
		if errors.Is(err, mapped.ErrDamaged) || errors.Is(err, ErrDimensions) {
			return nil, nil
		}
		return top, err
	})
}

func (l *Local) nearest(ctx context.Context, p Partition, vector []float32, sel Selection) (top []scored, err error) {
	query := quantize(Key{}, vector)
	if query.scale == 0 {
		return nil, nil
	}
	err = l.vectors(p).Read(func(list segment.List) error {
		top, err = scan(ctx, list, sel, func(s *segment.Segment, b *best) error {
			m := readMatrix(s)
			if err := CheckDimensions(m.dims, len(vector)); err != nil {
				return err
			}
			values := mapped.Array[int8](s.File, sectionValues)
			for row, scale := range m.scales {
				if scale != 0 {
					b.offer(row, Closeness(float64(dot(query.values, values[row*m.dims:][:m.dims]))*float64(scale*query.scale)))
				}
			}
			return nil
		})
		return err
	})
	return top, err
}

// Vectors implements Store.
func (l *Local) Vectors(_ context.Context, p Partition, keys []Key) ([][]float32, error) {
	vectors := make([][]float32, len(keys))
	return vectors, l.vectors(p).Read(func(list segment.List) error {
		for i, key := range keys {
			s, row := list.Find(key)
			if s == nil {
				continue
			}
			if m := readMatrix(s); m.scales[row] != 0 {
				vectors[i] = make([]float32, m.dims)
				for d, v := range m.row(row) {
					vectors[i][d] = float32(v) * m.scales[row]
				}
			}
		}
		return nil
	})
}
