// Package gocache lends a repository's Go build cache to jobs that must not be able to change it.
//
// A job gets a private cache of symbolic links into the shared one, which it sees read-only. What it compiles lands
// beside the links, and is moved to the shared cache only if the job ran unpatched code.
package gocache

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// entries calls fn with each regular file of a cache that the go command would read, by its path there.
// It follows no link.
func entries(dir string, fn func(name string) error) error {
	shards, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, shard := range shards {
		if !shard.IsDir() || len(shard.Name()) != 2 {
			continue
		}
		files, err := os.ReadDir(filepath.Join(dir, shard.Name()))
		if err != nil {
			return err
		}
		for _, f := range files {
			if !f.Type().IsRegular() {
				continue
			}
			if err := fn(filepath.Join(shard.Name(), f.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

// create calls makeFile, and again after making the folder of path if that was missing.
func create(path string, makeFile func() error) error {
	err := makeFile()
	if errors.Is(err, fs.ErrNotExist) && os.MkdirAll(filepath.Dir(path), 0o755) == nil {
		err = makeFile()
	}
	return err
}

// Lend fills the empty folder private with links to the entries of shared, which the job finds at seenAs.
// It returns their number.
func Lend(shared, seenAs, private string) (n int, err error) {
	now := time.Now()
	err = errors.Join(
		os.MkdirAll(shared, 0o755),
		// This is what `go clean -testcache` writes: a test's result is never taken from an earlier job.
		os.WriteFile(filepath.Join(private, "testexpire.txt"), []byte(strconv.FormatInt(now.UnixNano(), 10)+"\n"), 0o644),
		// The go command would drop old entries, and it cannot mark the lent ones as used.
		os.WriteFile(filepath.Join(private, "trim.txt"), []byte(strconv.FormatInt(now.Unix(), 10)), 0o644),
	)
	if err != nil {
		return 0, err
	}
	err = entries(shared, func(name string) error {
		n++
		link := filepath.Join(private, name)
		return create(link, func() error { return os.Symlink(filepath.Join(seenAs, name), link) })
	})
	return n, err
}

// Keep moves the new entries of private to shared, and returns their number. No process of the job may be alive.
func Keep(private, shared string) (n int, err error) {
	err = entries(private, func(name string) error {
		from, to := filepath.Join(private, name), filepath.Join(shared, name)
		// A killed job leaves short files, which later jobs could not mend through their links.
		if !complete(from) {
			return nil
		}
		n++
		return create(to, func() error { return os.Rename(from, to) })
	})
	return n, err
}

// complete reports whether an output has the hash that it is named by, or an action has the record of its output.
func complete(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close() //nolint:errcheck // It was only read.
	sum := sha256.New()
	size, err := io.Copy(sum, f)
	if strings.HasSuffix(path, "-a") {
		return err == nil && size > 0
	}
	return err == nil && filepath.Base(path) == hex.EncodeToString(sum.Sum(nil))+"-d"
}
