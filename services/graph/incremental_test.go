package graph_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	"github.com/fathom/fathom/internal/app/apptest"
	"github.com/fathom/fathom/internal/testenv"
)

// answers lists every edge that starts below a folder.
func answers(t testing.TB, f *apptest.Fathom, snap *catalogv1.Snapshot, folder string) (all []string) {
	for _, relation := range []string{"callees", "deps", "parents", "impact"} {
		req := request(relation+" "+folder+" 1", snap)
		req.PageSize = 5000
		all = append(all, edges(must(f.Graph.Query(testenv.Context(t), req))(t))...)
	}
	return all
}

func TestAnIncrementalGraphEqualsAFreshOne(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "mixed")
	var files []string
	for i, path := range must(filepath.Glob("../../internal/lang/*/testdata/*.txtar"))(t) {
		for _, file := range must(txtar.ParseFile(path))(t).Files {
			files = append(files, filepath.Join("all", fmt.Sprint(i), file.Name))
			testenv.WriteFile(t, dir, files[len(files)-1], string(file.Data))
		}
	}
	f, random := apptest.Start(t), rand.New(rand.NewPCG(1, 2))
	previous := answers(t, f, f.Index(t, dir), "all")
	for round := range 4 {
		for range 6 {
			i := random.IntN(len(files))
			content := must(os.ReadFile(filepath.Join(dir, files[i])))(t)
			if err := os.Remove(filepath.Join(dir, files[i])); err != nil {
				t.Fatal(err)
			}
			switch random.IntN(3) {
			case 0:
				testenv.WriteFile(t, dir, files[i], string(content[:len(content)/2]))
			case 1:
				files[i] = strings.Replace(files[i], "all", "all/moved", 1)
				testenv.WriteFile(t, dir, files[i], string(content))
			default:
				files = slices.Delete(files, i, i+1)
			}
		}
		other := apptest.Start(t)
		incremental := answers(t, f, f.Index(t, dir), "all")
		if diff := cmp.Diff(answers(t, other, other.Index(t, dir), "all"), incremental); diff != "" || slices.Equal(incremental, previous) {
			t.Fatalf("in round %d the graph did not change, or differs from a fresh one:\n%s", round, diff)
		}
		previous = incremental
	}
}
