package retrieval_test

import (
	"os"
	"strings"
	"testing"

	retrievalv1 "github.com/fathom/fathom/gen/fathom/retrieval/v1"
	"github.com/fathom/fathom/internal/config"
	"github.com/fathom/fathom/internal/rpc"
	"github.com/fathom/fathom/internal/testenv"
	"github.com/fathom/fathom/services/retrieval"
)

// BenchmarkRepository times retrieval, gRPC included, on the folder that FATHOM_BENCH_REPO names.
// FATHOM_EMBEDDINGS picks the model.
func BenchmarkRepository(b *testing.B) {
	dir := os.Getenv("FATHOM_BENCH_REPO")
	if dir == "" {
		testenv.Missing(b, "FATHOM_BENCH_REPO")
	}
	s := start(b, embeddings(config.Embeddings{Model: os.Getenv("FATHOM_EMBEDDINGS")}))
	snapshot := s.index(dir).GetSnapshot()
	prepare := func() {
		stream := must(s.Retrieval.Prepare(testenv.Context(b), &retrievalv1.PrepareRequest{Snapshot: snapshot}))(b)
		must(0, rpc.Each(stream, func(*retrievalv1.PrepareResponse) error { return nil }))(b)
	}
	words, asked := strings.Fields("cache session query template index request error file model token field lock parse"), 0
	query := func() string {
		asked++
		return words[asked%len(words)] + " " + words[asked%11] + " " + words[asked%7]
	}
	for _, c := range []struct {
		name string
		run  func()
	}{
		{"PrepareAll", func() { s.prune(snapshot); prepare() }},
		{"PrepareNothing", prepare},
		{"ColdSearch", func() {
			cold := must(retrieval.New(b.Context(), retrieval.Options{
				Dir: s.Config.Home + "/retrieval", ModelDir: s.Config.Home + "/models", Embeddings: s.Config.Embeddings, Catalog: s.Catalog,
			}))(b)
			must(cold.Search(testenv.Context(b), &retrievalv1.SearchRequest{Scope: all(), Query: query()}))(b)
			must(0, cold.Close())(b)
		}},
		{"Search", func() { s.search(query(), nil) }},
		{"Locate", func() { s.locate(query() + "\n\n" + query() + " " + query()) }},
		{"GrepAll", func() { s.grep(&retrievalv1.GrepRequest{Pattern: `def \w+_zyzzyva`}) }},
		{"PackContext", func() { s.pack(&retrievalv1.PackContextRequest{Queries: []string{query(), query()}}) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				c.run()
			}
		})
	}
}
