package indexer

import (
	"bytes"
	"encoding/gob"
	"os"
	"path/filepath"
	"slices"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	"github.com/fathom/fathom/services/indexer/internal/source"
)

const memoFile = "memo"

// memo remembers what the source looked like when it was last stored, so that only what changed is read again.
// It holds no entries: those come from the catalog, which therefore has their objects. Losing it costs only time.
type memo struct {
	// Rules sums up all that decides an entry, apart from the file.
	Rules string
	// History names the history that is stored, and is empty if it could not all be read.
	History string
	Staged  [32]byte
	// Stamps are by path. A file whose stamp is empty is read every time.
	Stamps map[string]string

	Snapshot, Ref, Commit string
	Searchable            int
}

// loadMemo returns the repository's memo with its snapshot, or an empty memo unless a ref still stands as it says.
func loadMemo(dir string, repo *catalogv1.Repository) (*memo, *catalogv1.Snapshot) {
	m := &memo{}
	data, err := os.ReadFile(filepath.Join(dir, memoFile))
	if err != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(m) != nil {
		return &memo{}, nil
	}
	for _, s := range repo.GetRefs() {
		if s.GetId() == m.Snapshot && s.GetRef() == m.Ref && s.GetCommit() == m.Commit {
			return m, s
		}
	}
	return &memo{}, nil
}

func (m *memo) save(dir string) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(m); err != nil {
		return err
	}
	file := filepath.Join(dir, memoFile)
	if err := os.WriteFile(file+".new", data.Bytes(), 0o600); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}

func (m *memo) knows(f source.File) bool { return f.Stamp != "" && m.Stamps[f.Path] == f.Stamp }

// describes reports whether tree is exactly the one remembered.
func (m *memo) describes(tree *source.Tree) bool {
	return m.Ref == tree.Ref && m.Commit == tree.Commit && m.Staged == tree.Staged && len(m.Stamps) == len(tree.Files) &&
		!slices.ContainsFunc(tree.Files, func(f source.File) bool { return !m.knows(f) })
}

// remember records files, whose entries stand at the same positions.
func (m *memo) remember(files []source.File, entries []*catalogv1.Entry) {
	m.Stamps = make(map[string]string, len(files))
	for i, f := range files {
		e := entries[i]
		// A missing blob can arrive, and a file become readable, without a change of stamp.
		if len(e.GetContent()) == 0 && len(e.GetLinkTarget()) == 0 && e.GetSize() == 0 && f.Mode != catalogv1.Mode_MODE_SUBMODULE {
			f.Stamp = ""
		}
		m.Stamps[f.Path] = f.Stamp
		if e.GetSkipReason() == "" {
			m.Searchable++
		}
	}
}
