package gitdir

import (
	"encoding/binary"
	"os"
	"path"
)

// index returns git's index of the files, as gitformat-index(5) describes it.
//
// It has each file's time and size, without which `git diff-index` would call the file changed. Git does not trust
// them alone, since the index is older than the files, so it still finds what a setup command has changed.
func index(root string, files []File) []byte {
	const maxNameLength = 0xfff
	tree := folders{root: root, real: map[string]bool{".": true}}
	data := binary.BigEndian.AppendUint32([]byte("DIRC\x00\x00\x00\x02"), uint32(len(files)))
	for _, f := range files {
		start := len(data)
		if f.Modified == 0 {
			f.Modified, f.Size = tree.status(f.Path)
		}
		// The change time, the modification time, the device, the inode, the mode, the user, the group and the size.
		for _, field := range [...]uint32{0, 0, uint32(f.Modified), 0, 0, 0, f.gitMode(), 0, 0, uint32(f.Size)} {
			data = binary.BigEndian.AppendUint32(data, field)
		}
		data = append(data, f.ID[:]...)
		data = binary.BigEndian.AppendUint16(data, uint16(min(len(f.Path), maxNameLength)))
		data = append(data, f.Path...)
		data = append(data, make([]byte, 8-(len(data)-start)%8)...)
	}
	return withChecksum(data)
}

// folders looks at a tree in which a setup command may have left links to the outside.
type folders struct {
	root string
	real map[string]bool
}

// status returns zeros for a file that is not in the tree.
func (f folders) status(name string) (modified, size int64) {
	if !f.isReal(path.Dir(name)) {
		return 0, 0
	}
	info, err := os.Lstat(f.root + "/" + name)
	if err != nil {
		return 0, 0
	}
	return info.ModTime().Unix(), info.Size()
}

func (f folders) isReal(dir string) bool {
	is, known := f.real[dir]
	if !known && f.isReal(path.Dir(dir)) {
		info, err := os.Lstat(f.root + "/" + dir)
		is = err == nil && info.IsDir()
		f.real[dir] = is
	}
	return is
}
