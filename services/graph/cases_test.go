package graph_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	graphv1 "github.com/fathom/fathom/gen/fathom/graph/v1"
	"github.com/fathom/fathom/internal/app/apptest"
	"github.com/fathom/fathom/internal/snapshot"
	"github.com/fathom/fathom/internal/testenv"
)

func TestMain(m *testing.M) { apptest.Main(m) }

// TestCases indexes each language's small repositories. The head of each file lists queries, as "relation target
// [depth]", and under each, indented, all its edges and parts of the notices that it must have.
func TestCases(t *testing.T) {
	paths, _ := filepath.Glob("../../internal/lang/*/testdata/*.txtar")
	own, _ := filepath.Glob("testdata/*.txtar")
	if len(paths) == 0 || len(own) == 0 {
		t.Fatal("no cases found")
	}
	f := apptest.Start(t)
	for _, path := range append(paths, own...) {
		name := filepath.Base(filepath.Dir(filepath.Dir(path))) + "-" + strings.TrimSuffix(filepath.Base(path), ".txtar")
		t.Run(name, func(t *testing.T) {
			archive, err := txtar.ParseFile(path)
			if err != nil {
				t.Fatal(err)
			}
			snap := index(t, f, strings.TrimPrefix(name, ".-"), string(txtar.Format(archive)))
			for block := range strings.SplitSeq(strings.ReplaceAll(strings.TrimSpace(string(archive.Comment)), "\n\t", "\t"), "\n") {
				if lines := strings.Split(block, "\t"); !strings.HasPrefix(block, "#") {
					check(t, f, snap, lines[0], lines[1:])
				}
			}
		})
	}
}

func check(t *testing.T, f *apptest.Fathom, snap *catalogv1.Snapshot, query string, expected []string) {
	reply, err := f.Graph.Query(testenv.Context(t), request(query, snap))
	if err != nil {
		if len(expected) != 1 || expected[0] != "error "+err.Error() {
			t.Errorf("%s: %v", query, err)
		}
		return
	}
	var want []string
	for _, line := range expected {
		if part, ok := strings.CutPrefix(line, "notice "); !ok {
			want = append(want, line)
		} else if !hasNotice(reply, part) {
			t.Errorf("%s: no notice has %q in %v", query, part, reply.GetNotices())
		}
	}
	got := edges(reply)
	slices.Sort(want)
	slices.Sort(got)
	if diff := cmp.Diff(want, slices.Compact(got)); diff != "" {
		t.Errorf("%s (-want +got):\n%s", query, diff)
	}
}

func index(t testing.TB, f *apptest.Fathom, name, archive string) *catalogv1.Snapshot {
	dir := filepath.Join(t.TempDir(), name)
	testenv.Write(t, dir, archive)
	return f.Index(t, dir)
}

// request reads "relation target [depth]".
func request(query string, snapshots ...*catalogv1.Snapshot) *graphv1.QueryRequest {
	words := strings.Fields(query + " 0")
	depth, _ := strconv.Atoi(words[2])
	relation := graphv1.Relation(graphv1.Relation_value["RELATION_"+strings.ToUpper(words[0])])
	return &graphv1.QueryRequest{Scope: snapshot.Scope(snapshots...), Relation: relation, Target: words[1], Depth: int32(depth)}
}

func hasNotice(reply *graphv1.QueryResponse, part string) bool {
	return slices.ContainsFunc(reply.GetNotices(), func(n *catalogv1.Notice) bool { return strings.Contains(n.GetMessage(), part) })
}

func label(n *graphv1.Node) string { return strings.Trim(n.GetPath()+"::"+n.GetName(), ":") }

func edges(reply *graphv1.QueryResponse) (lines []string) {
	word := func(name fmt.Stringer) string {
		return strings.ToLower(name.String()[strings.LastIndex(name.String(), "_")+1:])
	}
	for _, e := range reply.GetEdges() {
		line := strings.Join([]string{label(e.GetFrom()), word(e.GetKind()), label(e.GetTo()), word(e.GetResolution())}, " ")
		lines = append(lines, strings.TrimSuffix(line, " exact"))
	}
	return lines
}
