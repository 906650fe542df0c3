package link_test

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"

	"github.com/fathom/fathom/internal/lang"
)

// edited deletes, repeats or moves a line, or adds an empty one.
func edited(random *rand.Rand, source []byte) []byte {
	lines := strings.Split(string(source), "\n")
	i, j := random.IntN(len(lines)), random.IntN(len(lines))
	switch random.IntN(4) {
	case 0:
		lines = slices.Delete(lines, i, i+1)
	case 1:
		lines = slices.Insert(lines, j, lines[i])
	case 2:
		lines[i], lines[j] = lines[j], lines[i]
	default:
		lines = slices.Insert(lines, i, "")
	}
	return []byte(strings.Join(lines, "\n"))
}

func TestARecordDoesNotChangeTheGraph(t *testing.T) {
	parsers, random := lang.NewPool(), rand.New(rand.NewPCG(3, 4))
	t.Cleanup(parsers.Close)
	var partial, whole int
	for _, original := range repositories(t) {
		_, record := linked(t, parsers, original, nil)
		for range 25 {
			files := slices.Clone(original)
			file := &files[random.IntN(len(files))]
			file.Data = edited(random, file.Data)
			got, next := linked(t, parsers, files, record)
			if want, _ := linked(t, parsers, files, nil); !reflect.DeepEqual(want, got) {
				t.Fatalf("with this %s:\n%s\nthe graph differs from a fresh one:\n%s", file.Name, file.Data, cmp.Diff(want, got))
			}
			if next == nil {
				partial++
			} else {
				whole++
			}
		}
	}
	if partial < 100 || whole < 100 {
		t.Errorf("%d edits were linked in part and %d whole, which tests one of the two too little", partial, whole)
	}
}

func TestOnlyAChangedSurfaceIsLinkedWhole(t *testing.T) {
	const shapes = "class A:\n  def go(self): ...\nclass B:\n  def go(self): ...\ndef make():\n  return A()\n"
	repo := func(source string) []txtar.File {
		return []txtar.File{{Name: "main.py", Data: []byte("from shapes import *\nmake().go()\nextra()\n")}, {Name: "shapes.py", Data: []byte(source)}}
	}
	parsers := lang.NewPool()
	t.Cleanup(parsers.Close)
	_, record := linked(t, parsers, repo(shapes), nil)
	damaged := slices.Clone(record)
	damaged[len(damaged)/2] ^= 1
	for name, c := range map[string]struct {
		source string
		record []byte
		whole  bool
	}{
		"moved lines":      {"\n\n" + shapes, record, false},
		"another call":     {strings.Replace(shapes, "  return", "  B().go()\n  return", 1), record, false},
		"another result":   {strings.Replace(shapes, "return A", "return B", 1), record, true},
		"a new base":       {strings.Replace(shapes, "class B", "class B(A)", 1), record, true},
		"a new function":   {shapes + "def extra(): ...\n", record, true},
		"a damaged record": {shapes, damaged, true},
		"a short record":   {shapes, record[:5], true},
	} {
		got, next := linked(t, parsers, repo(c.source), c.record)
		want, _ := linked(t, parsers, repo(c.source), nil)
		if diff := cmp.Diff(want, got); diff != "" || (next != nil) != c.whole {
			t.Errorf("%s: linked whole is %v, want %v\n%s", name, next != nil, c.whole, diff)
		}
	}
}
