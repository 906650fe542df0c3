package ecosystem_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fathom/fathom/internal/ecosystem"
)

var tapSamples = map[string]struct{ output, want string }{
	"bats": {
		"1..3\nok 1 adds\nnot ok 2 adds\n# (in test file a.bats, line 3)\nok 3 later # skip slow\n",
		"PASSED tap::adds; FAILED tap::adds #2; SKIPPED tap::later; ",
	},
	"prove": {
		"t/a.t .. \nok 1\n# Subtest: sums\n    not ok 1 - one\n    1..1\nnot ok 2 - sums\n1..2\nt/b.t .. \n1..2\nok 1 - first\n",
		"PASSED t/a.t::1; FAILED t/a.t::sums; PASSED t/b.t::first; BROKEN t/b.t; ",
	},
	"tape": {
		"TAP version 13\n# adds\nok 1 equal\nnot ok 2 equal\n  ---\n    ok 9\n  ...\n# SKIP later\n" +
			"# subtracts\nok 3 equal\n\n1..3\n# tests 3\n",
		"FAILED tap::adds; SKIPPED tap::later; PASSED tap::subtracts; ",
	},
	"subtests": {
		"TAP version 14\n# Subtest: calc\n    # Subtest: adds\n        ok 1 - equal\n        1..1\n    ok 1 - adds # time=1ms\n" +
			"    not ok 2 - later # TODO\n    1..2\nok 1 - calc # time=2ms\n1..1\n",
		"PASSED tap::calc; PASSED tap::calc > adds; SKIPPED tap::calc > later; ",
	},
	"two programs":  {"ok 1 - a\n1..1\nok 1 - b\n1..1\n1..1\nok 1 - c\n", "PASSED tap::a; PASSED tap::b; PASSED tap::c; "},
	"an early end":  {"1..2\nok 1 - a\n", "PASSED tap::a; BROKEN tap; cut"},
	"bailing out":   {"1..1\nok 1 - a\nBail out! no database\n", "PASSED tap::a; BROKEN tap; cut"},
	"other output":  {"ok example.com/m 0.1s\nnot ok at all\n", ""},
	"other reports": {"Reading config.json ...\ndone\n", ""},
}

func TestReadTAP(t *testing.T) {
	for name, sample := range tapSamples {
		report := ecosystem.ReadTAP(sample.output, "")
		got := ""
		for _, test := range report.Tests {
			got += fmt.Sprintf("%s %s; ", strings.TrimPrefix(test.GetOutcome().String(), "OUTCOME_"), test.GetId())
		}
		if report.Cut {
			got += "cut"
		}
		if d := cmp.Diff(sample.want, got); d != "" {
			t.Errorf("%s: %s", name, d)
		}
	}
}

func FuzzReadTAP(f *testing.F) {
	for _, sample := range tapSamples {
		f.Add(sample.output, "")
	}
	f.Fuzz(func(t *testing.T, output, file string) {
		for _, test := range ecosystem.ReadTAP(output, file).Tests {
			if test.GetId() == "" || test.GetOutcome() == 0 {
				t.Fatalf("a test without an id or an outcome: %v", test)
			}
			if ecosystem.Failing(test.GetOutcome()) && !test.GetGroup() && !strings.Contains(ecosystem.Plain(output), "not ok") {
				t.Fatalf("a failure that the output does not have: %v", test)
			}
		}
	})
}
