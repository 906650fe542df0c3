package pack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/klauspost/compress/zstd"
	"google.golang.org/grpc/codes"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	"github.com/fathom/fathom/internal/fault"
	"github.com/fathom/fathom/services/catalog/internal/store"
)

const (
	// Objects at most gapBytes apart are fetched together, up to runBytes at a time.
	gapBytes = 32 << 10
	runBytes = 4 << 20
)

// Read calls fn with the parts of the objects, in the order of keys. fn may keep them.
func (p *Packs) Read(ctx context.Context, repoID string, keys [][]byte, fn func(*catalogv1.ObjectPart) error) error {
	objects, err := p.locate(ctx, repoID, keys)
	for err == nil && len(objects) > 0 {
		run := objects[:runLength(objects)]
		first, last := run[0], run[len(run)-1]
		var r io.ReadCloser
		r, err = p.blobs.Range(ctx, repoID, first.Pack, first.Start, last.Start+last.Length-first.Start)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			// A collection may have moved the objects since they were located.
			objects, err = p.locate(ctx, repoID, keys[len(keys)-len(objects):])
			if err == nil && objects[0].Pack == first.Pack {
				err = damaged(first, fs.ErrNotExist)
			}
		case err != nil:
			err = fmt.Errorf("reading a pack: %w", err)
		default:
			err = p.decode(r, run, fn)
			objects = objects[len(run):]
		}
	}
	return err
}

// ReadAll returns whole objects, in the order of keys.
func (p *Packs) ReadAll(ctx context.Context, repoID string, keys ...[]byte) ([][]byte, error) {
	objects := make([][]byte, len(keys))
	i := 0
	err := p.Read(ctx, repoID, keys, func(part *catalogv1.ObjectPart) error {
		objects[i] = append(objects[i], part.GetData()...)
		if !part.GetMore() {
			i++
		}
		return nil
	})
	return objects, err
}

func (p *Packs) locate(ctx context.Context, repoID string, keys [][]byte) ([]store.Object, error) {
	stored, err := p.rows.Locate(ctx, repoID, keys)
	if err != nil {
		return nil, err
	}
	objects := make([]store.Object, len(keys))
	for i, key := range keys {
		var ok bool
		if objects[i], ok = stored[string(key)]; !ok {
			return nil, fault.NotFound("object %.8x is not stored; the snapshot that held it may have expired", key)
		}
	}
	return objects, nil
}

// runLength says how many of the first objects one ranged read should fetch. A large object is read alone.
func runLength(objects []store.Object) int {
	n := 1
	for ; n < len(objects); n++ {
		previous, next := objects[n-1], objects[n]
		gap := next.Start - previous.Start - previous.Length
		if next.Pack != previous.Pack || gap < 0 || gap > gapBytes || next.Start-objects[0].Start > runBytes ||
			max(previous.Size, next.Size) > partBytes {
			break
		}
	}
	return n
}

func (p *Packs) decode(r io.ReadCloser, run []store.Object, fn func(*catalogv1.ObjectPart) error) error {
	defer r.Close() //nolint:errcheck // It is only read.
	first, last := run[0], run[len(run)-1]
	if first.Size > partBytes {
		return decodeLarge(r, first, fn)
	}
	frames := make([]byte, last.Start+last.Length-first.Start)
	if _, err := io.ReadFull(r, frames); err != nil {
		return damaged(first, err)
	}
	for _, o := range run {
		data, err := p.decoder.DecodeAll(frames[o.Start-first.Start:][:o.Length], make([]byte, 0, o.Size))
		if err != nil {
			return damaged(o, err)
		}
		if err := fn(&catalogv1.ObjectPart{Key: o.Key, Data: data}); err != nil {
			return err
		}
	}
	return nil
}

func decodeLarge(r io.Reader, o store.Object, fn func(*catalogv1.ObjectPart) error) error {
	decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer decoder.Close()
	for left := o.Size; left > 0; left -= partBytes {
		data := make([]byte, min(left, partBytes))
		if _, err := io.ReadFull(decoder, data); err != nil {
			return damaged(o, err)
		}
		if err := fn(&catalogv1.ObjectPart{Key: o.Key, Data: data, More: left > partBytes}); err != nil {
			return err
		}
	}
	return nil
}

func damaged(o store.Object, cause error) error {
	return fault.New(codes.DataLoss, "the catalog's pack %s is damaged (%w); remove the repository and index it again", o.Pack, cause)
}
