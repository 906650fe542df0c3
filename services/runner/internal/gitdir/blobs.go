package gitdir

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

// idsFile lies beside the pack of a snapshot's blobs, and holds their ids in the order of their keys.
const idsFile = "ids"

// WriteBlobs stores a snapshot's contents in dir, as a folder of objects that the repositories of its copies share.
// The keys are all different, and open opens the content of one.
func WriteBlobs(ctx context.Context, dir string, keys [][]byte, open func(key []byte) (*os.File, error)) error {
	var ids []byte
	err := writePack(dir, len(keys), func(p *pack) error {
		for _, key := range keys {
			if err := ctx.Err(); err != nil {
				return err
			}
			file, err := open(key)
			if err != nil {
				return err
			}
			id, err := p.addFile(file)
			if err != nil {
				return err
			}
			ids = append(ids, id[:]...)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, idsFile), ids, 0o444)
}

func (p *pack) addFile(file *os.File) (ID, error) {
	defer file.Close() //nolint:errcheck // It was only read.
	info, err := file.Stat()
	if err != nil {
		return ID{}, err
	}
	return p.add(blobKind, info.Size(), file)
}

// ReadBlobs returns the id of each key that WriteBlobs was given.
func ReadBlobs(dir string, keys [][]byte) (map[string]ID, error) {
	const size = len(ID{})
	stored, err := os.ReadFile(filepath.Join(dir, idsFile))
	if err != nil {
		return nil, err
	}
	if len(stored) != len(keys)*size {
		return nil, fmt.Errorf("%s is damaged; delete it", dir)
	}
	ids := make(map[string]ID, len(keys))
	for i, key := range keys {
		ids[string(key)] = ID(stored[i*size:])
	}
	return ids, nil
}
