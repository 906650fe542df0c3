// Package pack keeps a repository's objects in packs: immutable blobs that are nothing but zstd frames, one or more an
// object. The database says where each object is, so one ranged read fetches an object or a run of neighbours.
package pack

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/klauspost/compress/zstd"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	"github.com/fathom/fathom/internal/blob"
	"github.com/fathom/fathom/internal/fault"
	"github.com/fathom/fathom/services/catalog/internal/store"
)

// partBytes is the most that Read hands over at once.
const partBytes = 1 << 20

// Packs reads and writes objects.
type Packs struct {
	rows    *store.Store
	blobs   blob.Store
	encoder *zstd.Encoder
	decoder *zstd.Decoder
}

// New returns the packs in blobs, which rows describes.
func New(rows *store.Store, blobs blob.Store) (*Packs, error) {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(2), zstd.WithWindowSize(partBytes))
	if err != nil {
		return nil, err
	}
	decoder, err := zstd.NewReader(nil)
	return &Packs{rows, blobs, encoder, decoder}, err
}

// Writer adds objects to a new pack.
type Writer struct {
	encoder *zstd.Encoder
	create  func() (blob.Writer, error)
	// blob is nil until there is something to write.
	blob    blob.Writer
	frame   []byte
	objects []store.Object
	// open is the object being added.
	open store.Object
}

// Write stores the objects that fill adds as one pack: all of them or none.
func (p *Packs) Write(ctx context.Context, lease *catalogv1.Lease, fill func(*Writer) error) error {
	if err := p.rows.Check(ctx, lease); err != nil {
		return err
	}
	name := store.NewID()
	w := &Writer{encoder: p.encoder, open: store.Object{Pack: name}, create: func() (blob.Writer, error) {
		return p.blobs.Create(ctx, lease.GetRepoId(), name)
	}}
	err := fill(w)
	if w.blob == nil {
		return err
	}
	if err == nil && w.open.Size > 0 {
		err = fault.Invalid("the last object has no last part")
	}
	if err != nil {
		return errors.Join(err, w.blob.Abort())
	}
	if err := w.blob.Commit(); err != nil {
		return fmt.Errorf("writing a pack: %w", err)
	}
	for i := range w.objects {
		w.objects[i].PackSize = w.open.Start
	}
	return p.rows.PutObjects(ctx, lease, w.objects)
}

// Add appends an object, or one part of it.
func (w *Writer) Add(part *catalogv1.ObjectPart) error {
	w.frame = w.encoder.EncodeAll(part.GetData(), w.frame[:0])
	if err := w.write(w.frame); err != nil {
		return fmt.Errorf("writing a pack: %w", err)
	}
	w.open.Length += int64(len(w.frame))
	w.open.Size += int64(len(part.GetData()))
	if part.GetMore() {
		return nil
	}
	if len(part.GetKey()) != sha256.Size {
		return fault.Invalid("an object's key has %d bytes; it must have %d", len(part.GetKey()), sha256.Size)
	}
	w.open.Key = part.GetKey()
	w.objects = append(w.objects, w.open)
	w.open = store.Object{Pack: w.open.Pack, Start: w.open.Start + w.open.Length}
	return nil
}

func (w *Writer) write(data []byte) (err error) {
	if w.blob == nil {
		if w.blob, err = w.create(); err != nil {
			return err
		}
	}
	_, err = w.blob.Write(data)
	return err
}

// Missing returns the keys of the objects that are not stored.
func (p *Packs) Missing(ctx context.Context, repoID string, keys [][]byte) ([][]byte, error) {
	stored, err := p.rows.Locate(ctx, repoID, keys)
	if err != nil {
		return nil, err
	}
	var missing [][]byte
	for _, key := range keys {
		if _, ok := stored[string(key)]; !ok {
			missing = append(missing, key)
		}
	}
	return missing, nil
}
