package pack

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	"github.com/fathom/fathom/internal/fault"
	"github.com/fathom/fathom/services/catalog/internal/store"
)

const (
	// Objects are read windowBytes at a time. Those of a window that lie at most gapBytes apart in a pack are fetched
	// together, whatever their order, since each fetch may be a request to another machine.
	windowBytes   = 8 << 20
	gapBytes      = 128 << 10
	fetchesAtOnce = 8
)

// missingPack is the error of an object whose pack is not there.
type missingPack struct{ store.Object }

func (m missingPack) Error() string { return "the pack " + m.Pack + " is missing" }

// Read calls fn with the parts of the objects, in the order of keys. fn may keep them.
func (p *Packs) Read(ctx context.Context, repoID string, keys [][]byte, fn func(*catalogv1.ObjectPart) error) error {
	objects, err := p.locate(ctx, repoID, keys)
	for err == nil && len(objects) > 0 {
		n := 1
		if objects[0].Size > partBytes {
			err = p.readLarge(ctx, repoID, objects[0], fn)
		} else {
			n = windowLength(objects)
			err = p.readWindow(ctx, repoID, objects[:n], fn)
		}
		missing, ok := errors.AsType[missingPack](err)
		if !ok {
			objects = objects[n:]
			continue
		}
		// A collection may have moved the objects since they were located.
		objects, err = p.locate(ctx, repoID, keys[len(keys)-len(objects):])
		if slices.ContainsFunc(objects, func(o store.Object) bool { return o.Pack == missing.Pack }) {
			err = damaged(missing.Object, fs.ErrNotExist)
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

// windowLength says how many of the first objects to read together. A large object is read alone.
func windowLength(objects []store.Object) (n int) {
	for size := int64(0); n < len(objects) && size < windowBytes && objects[n].Size <= partBytes; n++ {
		size += objects[n].Length
	}
	return n
}

func (p *Packs) open(ctx context.Context, repoID string, first, last store.Object) (io.ReadCloser, error) {
	r, err := p.blobs.Range(ctx, repoID, first.Pack, first.Start, last.Start+last.Length-first.Start)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, missingPack{first}
	} else if err != nil {
		return nil, fmt.Errorf("reading a pack: %w", err)
	}
	return r, nil
}

// readWindow calls fn only once it has all the objects.
func (p *Packs) readWindow(ctx context.Context, repoID string, objects []store.Object, fn func(*catalogv1.ObjectPart) error) error {
	frames, order := make([][]byte, len(objects)), make([]int, len(objects))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Or(strings.Compare(objects[a].Pack, objects[b].Pack), cmp.Compare(objects[a].Start, objects[b].Start),
			cmp.Compare(objects[a].Length, objects[b].Length))
	})
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(fetchesAtOnce)
	for len(order) > 0 {
		n, first := 1, objects[order[0]]
		for ; n < len(order); n++ {
			previous, next := objects[order[n-1]], objects[order[n]]
			if next.Pack != first.Pack || next.Start-previous.Start-previous.Length > gapBytes || next.Start-first.Start > windowBytes {
				break
			}
		}
		run := order[:n]
		order = order[n:]
		group.Go(func() error { return p.fetch(groupCtx, repoID, objects, run, frames) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, o := range objects {
		data, err := p.decoder.DecodeAll(frames[i], make([]byte, 0, o.Size))
		if err != nil {
			return damaged(o, err)
		}
		if err := fn(&catalogv1.ObjectPart{Key: o.Key, Data: data}); err != nil {
			return err
		}
	}
	return nil
}

// fetch fills in the frames of a run of objects, given by their positions, with one ranged read.
func (p *Packs) fetch(ctx context.Context, repoID string, objects []store.Object, run []int, frames [][]byte) error {
	first, last := objects[run[0]], objects[run[len(run)-1]]
	r, err := p.open(ctx, repoID, first, last)
	if err != nil {
		return err
	}
	defer r.Close() //nolint:errcheck // It is only read.
	data := make([]byte, last.Start+last.Length-first.Start)
	if _, err := io.ReadFull(r, data); err != nil {
		return damaged(first, err)
	}
	for _, i := range run {
		// A copy, so that the gaps are not kept.
		frames[i] = bytes.Clone(data[objects[i].Start-first.Start:][:objects[i].Length])
	}
	return nil
}

func (p *Packs) readLarge(ctx context.Context, repoID string, o store.Object, fn func(*catalogv1.ObjectPart) error) error {
	r, err := p.open(ctx, repoID, o, o)
	if err != nil {
		return err
	}
	defer r.Close() //nolint:errcheck // It is only read.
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
