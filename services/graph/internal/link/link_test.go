package link_test

import (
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
	cases, _ := filepath.Glob("../../../../internal/lang/*/testdata/*.txtar")
	across, _ := filepath.Glob("../../testdata/across/*.txtar")
	for _, path := range append(cases, across...) {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(txtar.Format(&txtar.Archive{Files: archive.Files})))
	}
	f.Add("-- a.cs --\nclass A<T> : A<A<T>> where U : A { U F() => F().F(); }\n-- a.md --\n`f`\n-- a.js --\nvar o = {}; o.f = function () {}\n")
	parsers := lang.NewPool()
	f.Cleanup(parsers.Close)
	f.Fuzz(func(t *testing.T, archive string) {
		if !utf8.ValidString(archive) {
			return
		}
		g := linked(t, parsers, txtar.Parse([]byte(archive)).Files)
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

func linked(t *testing.T, parsers *lang.Pool, files []txtar.File) *store.Graph {
	contents := map[string][]byte{}
	var entries []*catalogv1.Entry
	for _, file := range files {
		if _, seen := contents[file.Name]; !seen && filepath.IsLocal(file.Name) && filepath.Clean(file.Name) == file.Name && file.Name != "." {
			contents[file.Name] = file.Data
			entries = append(entries, &catalogv1.Entry{Path: file.Name, Language: lang.Detect(file.Name, file.Data)})
		}
	}
	slices.SortFunc(entries, func(a, b *catalogv1.Entry) int { return strings.Compare(a.GetPath(), b.GetPath()) })
	linker := link.New(entries)
	for _, entry := range entries {
		content := contents[entry.GetPath()]
		found, err := parsers.Parse(t.Context(), entry.GetLanguage(), string(content))
		if err != nil {
			t.Fatal(err)
		}
		if found.GetNames() == nil {
			found.Names = &catalogv1.Names{Mentions: lang.Mentions(string(content))}
		}
		linker.AddConfig(entry.GetPath(), content)
		linker.Add(entry, found)
	}
	g, err := linker.Link(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return g
}
