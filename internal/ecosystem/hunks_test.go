package ecosystem_test

import (
	"testing"

	"github.com/fathom/fathom/internal/ecosystem"
)

func FuzzHunks(f *testing.F) {
	f.Add("a\nb\nc\nd", "b\nx\ny\nd\n")
	f.Add("", "a")
	f.Fuzz(func(t *testing.T, before, after string) {
		if got := ecosystem.ApplyHunks(before, ecosystem.Hunks(before, after)); got != after {
			t.Fatalf("all the hunks give %q", got)
		}
	})
}
