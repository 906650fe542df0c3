package hazard

import (
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

func samples(t testing.TB) []txtar.File {
	archive, err := txtar.ParseFile("testdata/samples/calls.txtar")
	if err != nil {
		t.Fatal(err)
	}
	return archive.Files
}

func TestOnlyTheMarkedCallsAreHazards(t *testing.T) {
	for _, f := range samples(t) {
		found, err := Find(f.Name, string(f.Data))
		if err != nil {
			t.Fatal(err)
		}
		kinds := map[int]string{}
		for _, h := range found {
			kinds[h.First] += string(h.Kind)
		}
		for i, line := range strings.Split(string(f.Data), "\n") {
			if _, want, _ := strings.Cut(line, " !"); kinds[i+1] != want {
				t.Errorf("%s: %s is %q", f.Name, strings.TrimSpace(line), kinds[i+1])
			}
		}
	}
}

func FuzzFind(f *testing.F) {
	for _, sample := range samples(f) {
		f.Add(sample.Name, string(sample.Data))
	}
	f.Fuzz(func(t *testing.T, language, source string) {
		if !Reads(language) {
			return
		}
		found, _ := Find(language, source) // It may be nested too deeply.
		for _, h := range found {
			if h.First < 1 || h.First > strings.Count(source, "\n")+1 {
				t.Errorf("%+v is outside the source", h)
			}
		}
	})
}
