package link_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/tools/txtar"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	"github.com/fathom/fathom/internal/lang"
	"github.com/fathom/fathom/services/graph/internal/boundary"
	"github.com/fathom/fathom/services/graph/internal/link"
	"github.com/fathom/fathom/services/graph/internal/store"
)

func TestMain(m *testing.M) {
	lang.RunChild()
	os.Exit(m.Run())
}

// FuzzLink links any small repository, with its manifests, and joins it to itself. One bad file must not cost the graph.
func FuzzLink(f *testing.F) {
	for _, files := range repositories(f) {
		f.Add(string(txtar.Format(&txtar.Archive{Files: files})))
	}
	f.Add("-- a.cs --\nclass A<T> : A<A<T>> where U : A { U F() => F().F(); }\n-- a.md --\n`f`\n-- a.js --\nvar o = {}; o.f = function () {}\n")
	parsers := lang.NewPool()
	f.Cleanup(parsers.Close)
	f.Fuzz(func(t *testing.T, archive string) {
		if !utf8.ValidString(archive) {
			return
		}
		g, _ := linked(t, parsers, txtar.Parse([]byte(archive)).Files, nil)
		for _, e := range g.Edges {
			if int(e.To) >= len(g.Nodes) || e.To < 0 || g.Nodes[e.From].Path == "" {
				t.Fatalf("the edge %v is out of place", e)
			}
		}
		exports, err := boundary.Decode[boundary.Exports](g.Parts[store.Exports])
		if err != nil {
			t.Fatal(err)
		}
		references, err := boundary.Decode[boundary.References](g.Parts[store.References])
		if err != nil {
			t.Fatal(err)
		}
		for _, l := range boundary.Join(references, exports).Links {
			if g.Nodes[l.From].Path == "" || g.Nodes[l.To].Path == "" {
				t.Fatalf("the link %v is out of place", l)
			}
		}
	})
}

// repositories returns the files of each of the graph's cases.
func repositories(t testing.TB) (all [][]txtar.File) {
	cases, _ := filepath.Glob("../../../../internal/lang/*/testdata/*.txtar")
	across, _ := filepath.Glob("../../testdata/across/*.txtar")
	for _, path := range append(cases, across...) {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, archive.Files)
	}
	return all
}

// linked returns the graph of some files, and its record unless the earlier one still serves.
func linked(t *testing.T, parsers *lang.Pool, files []txtar.File, earlier []byte) (*store.Graph, []byte) {
	t.Helper()
	contents := map[string][]byte{}
	var entries []*catalogv1.Entry
	for _, file := range files {
		if _, seen := contents[file.Name]; !seen && filepath.IsLocal(file.Name) && filepath.Clean(file.Name) == file.Name && file.Name != "." {
			contents[file.Name] = file.Data
			language := lang.Detect(file.Name, file.Data)
			key := sha256.Sum256(append([]byte(language+"\n"), file.Data...))
			entries = append(entries, &catalogv1.Entry{Path: file.Name, Language: language, Facts: key[:], Collection: catalogv1.Collection_COLLECTION_DOCS})
		}
	}
	slices.SortFunc(entries, func(a, b *catalogv1.Entry) int { return strings.Compare(a.GetPath(), b.GetPath()) })
	linker := link.New(entries, link.ReadRecord(earlier))
	wanted := linker.WantedFacts()
	for _, entry := range entries {
		content := contents[entry.GetPath()]
		linker.AddConfig(entry.GetPath(), content)
		if !slices.ContainsFunc(wanted, func(key []byte) bool { return bytes.Equal(key, entry.GetFacts()) }) {
			continue
		}
		found, err := parsers.Parse(t.Context(), entry.GetLanguage(), string(content))
		if err != nil {
			t.Fatal(err)
		}
		if found.GetNames() == nil {
			found.Names = &catalogv1.Names{Mentions: lang.Mentions(string(content))}
		}
		linker.AddFacts(entry.GetFacts(), found)
	}
	g, record, err := linker.Link(t.Context())
	var written bytes.Buffer
	if record != nil {
		err = errors.Join(err, record.Write(&written))
	}
	if err != nil {
		t.Fatal(err)
	}
	return g, written.Bytes()
}
