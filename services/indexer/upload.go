package indexer

import (
	"context"
	"errors"
	"io"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
)

// partBytes is the size of the largest part of an object, and about that of a message.
const partBytes = 1 << 20

// upload stores the objects whose parts fill adds, or none of them if it fails.
func (j *job) upload(ctx context.Context, fill func(add func(*catalogv1.ObjectPart) error) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := j.writer.PutObjects(ctx)
	if err != nil {
		return err
	}
	var (
		parts []*catalogv1.ObjectPart
		size  int
	)
	flush := func() error {
		req := &catalogv1.PutObjectsRequest{Lease: j.Lease, Parts: parts}
		parts, size = nil, 0
		return stream.Send(req)
	}
	err = fill(func(part *catalogv1.ObjectPart) error {
		if parts, size = append(parts, part), size+len(part.GetData()); size < partBytes {
			return nil
		}
		return flush()
	})
	if err == nil {
		err = flush()
	}
	if err == nil || errors.Is(err, io.EOF) { // After EOF the reply holds the catalog's reason.
		_, err = stream.CloseAndRecv()
	}
	return err
}

// uploadWhole stores objects that are in memory, passing over the nil ones.
func (j *job) uploadWhole(ctx context.Context, objects []*catalogv1.ObjectPart) error {
	return j.upload(ctx, func(add func(*catalogv1.ObjectPart) error) error {
		for _, o := range objects {
			for data, more := o.GetData(), o != nil; more; {
				n := min(len(data), partBytes)
				more = n < len(data)
				if err := add(&catalogv1.ObjectPart{Key: o.GetKey(), Data: data[:n], More: more}); err != nil {
					return err
				}
				data = data[n:]
			}
		}
		return nil
	})
}
