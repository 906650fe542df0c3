package cache

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/fathom/fathom/internal/disk"
)

// Watch returns a function that reports whether the permissions and times in the cache are still what they are now.
// If they are not, Close removes the cache. No other job may have it open.
func (r *Repo) Watch() (intact func() bool) {
	before := r.metadata()
	return func() bool {
		disk.Reclaim(r.cache.dir)
		r.spoiled = r.spoiled || r.metadata() != before
		return !r.spoiled
	}
}

func (r *Repo) metadata() string {
	sum, builds := sha256.New(), r.Dir("")
	note := func(path string, d fs.DirEntry, _ error) error { // What can no longer be read changes the sum.
		if d == nil {
			return nil
		}
		if info, err := d.Info(); err == nil {
			fmt.Fprintf(sum, "%q %d", path, info.Mode())
			// A build tool marks the entries that it uses by their times.
			if !disk.Within(path, builds) {
				fmt.Fprintf(sum, " %d", info.ModTime().UnixNano())
			}
		}
		return nil
	}
	_, _ = filepath.WalkDir(r.dir, note), filepath.WalkDir(r.dir+lockSuffix, note) // note returns no error.
	return string(sum.Sum(nil))
}
