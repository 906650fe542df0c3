package graph_test

import (
	"path/filepath"
	"testing"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	graphv1 "github.com/fathom/fathom/gen/fathom/graph/v1"
	indexerv1 "github.com/fathom/fathom/gen/fathom/indexer/v1"
	"github.com/fathom/fathom/internal/app/apptest"
	"github.com/fathom/fathom/internal/snapshot"
	"github.com/fathom/fathom/internal/testenv"
)

const (
	library   = "-- pyproject.toml --\n[project]\nname = 'tax'\n-- tax/__init__.py --\ndef rate(): ...\n"
	dependent = "-- bill.py --\nimport tax\ndef total(): tax.rate()\n"
)

func TestLinksBetweenRepositoriesFollowEachSide(t *testing.T) {
	f, ctx := apptest.Start(t), testenv.Context(t)
	dirs := map[string]string{"shop": filepath.Join(t.TempDir(), "shop"), "tax": filepath.Join(t.TempDir(), "tax")}
	write := func(repo, archive string) *catalogv1.Snapshot {
		testenv.Write(t, dirs[repo], archive)
		return f.Index(t, dirs[repo])
	}
	remove := func(repo string) { must(f.Indexer.Remove(ctx, &indexerv1.RemoveRequest{Name: repo}))(t) }
	external := []string{"bill.py::total calls tax.rate"}

	shop := write("shop", dependent)
	check(t, f, shop, "callees total", external)
	tax := write("tax", library)
	check(t, f, shop, "callees total", []string{"bill.py::total calls tax:tax/__init__.py::rate"})
	check(t, f, tax, "callers rate", []string{"shop:bill.py::total calls tax/__init__.py::rate"})

	within := request("callees total", shop)
	within.WithinScope = true
	expect(t, f, within, "callees within the scope", external)
	around := must(f.Graph.Describe(ctx, &graphv1.DescribeRequest{Scope: snapshot.Scope(tax), Subjects: []*graphv1.Subject{{Path: "tax/__init__.py", Name: "rate"}}}))(t)
	if users := around.GetSurroundings()[0].GetForeignUsers(); len(users) != 1 || labelFrom("tax", users[0]) != "shop:bill.py::total" {
		t.Errorf("the users elsewhere are %v", users)
	}

	tax = write("tax", "-- tax/__init__.py --\nfrom .rates import standard as rate\n-- tax/rates.py --\ndef standard(): ...\n")
	check(t, f, shop, "callees total", []string{"bill.py::total calls tax:tax/rates.py::standard"})
	shop = write("shop", "-- bill.py --\nimport tax\ndef first(): ...\ndef total(): tax.rate()\ndef other(): tax.rate()\n")
	check(t, f, tax, "callers standard", []string{"shop:bill.py::total calls tax/rates.py::standard", "shop:bill.py::other calls tax/rates.py::standard"})

	remove("tax")
	check(t, f, shop, "callees total", external)
	tax = f.Index(t, dirs["tax"])
	remove("shop")
	check(t, f, tax, "callers standard", nil)
	write("shop", dependent)
	check(t, f, tax, "callers standard", []string{"shop:bill.py::total calls tax/rates.py::standard"})
}
