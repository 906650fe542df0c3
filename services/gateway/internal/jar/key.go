package jar

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// MinKeyBytes is the length of the shortest key.
const MinKeyBytes = 32

// NewKey makes a key.
func NewKey() string { return rand.Text() + rand.Text() }

// StoredKey returns the key in a folder, and makes it the first time. Processes that start together get the same.
func StoredKey(dir string) (string, error) {
	name := filepath.Join(dir, "session.key")
	data, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		if err = store(name); err == nil || errors.Is(err, fs.ErrExist) {
			data, err = os.ReadFile(name)
		}
	}
	key := strings.TrimSpace(string(data))
	if err == nil && len(key) < MinKeyBytes {
		err = fmt.Errorf("%s is damaged; delete it", name)
	}
	return key, err
}

func store(name string) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	draft := name + "." + rand.Text()
	if err := os.WriteFile(draft, []byte(NewKey()), 0o600); err != nil {
		return err
	}
	return errors.Join(os.Link(draft, name), os.Remove(draft))
}
