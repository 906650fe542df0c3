package boundary

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func TestReferencesAreReadAsTheyWereGathered(t *testing.T) {
	var empty, full Collector
	for _, ecosystem := range []string{"npm", "python"} {
		full.Require(ecosystem, "left", ">=1")
		for _, name := range []string{"left.pad", `a\"b`, "left.pad"} {
			full.Add(ecosystem, "left", name, Reference{From: 1, File: 2, Via: -1, Line: 4, Kind: 5, Resolution: 6, Arguments: 7, Copied: ecosystem == "npm"})
		}
	}
	for _, c := range []Collector{empty, full} {
		part, err := c.Encode()
		if err != nil {
			t.Fatal(err)
		}
		got, err := Decode[References](part)
		if diff := cmp.Diff(&c.references, got, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Errorf("%v %s", err, diff)
		}
	}
}
