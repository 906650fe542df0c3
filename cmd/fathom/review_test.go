package main

import (
	"strings"
	"testing"

	"github.com/fathom/fathom/internal/testenv"
	"github.com/fathom/fathom/internal/testenv/scripted"
)

func TestAModelReviewsOnlyTheLinesOfTheDiff(t *testing.T) {
	t.Parallel()
	dir := testenv.Repo(t, "shop", "-- a.py --\ndef half(n):\n    return n / 2\n")
	token := "ghp_" + strings.Repeat("a1B", 12)
	testenv.WriteFile(t, dir, "a.py", "def half(n):\n    return 2 / n\nKEY = '"+token+"'  # fathom:allow it is revoked\n")
	testenv.WriteFile(t, dir, "local.env", "PASS="+token[4:]+"\n")
	m := scripted.Start(t,
		scripted.Turn{Role: "review", Text: "Here:\n" + `{"findings": [{"path": "./a.py", "line": 2, "message": "It divides by n.", "severity": " Error"},
			{"path": "b.py", "line": 1, "message": "Invented.", "severity": "error"}, {"path": "a.py", "line": 90, "message": "Invented.", "severity": "error"}]}`},
		scripted.Turn{Role: "review", Text: "Looks good to me."},
	)
	u := (&user{t, dir, cleanEnv(t.TempDir())}).withModel(m)
	stdout, stderr, code := u.run("review")
	holds(t, "the review", stdout+stderr, "a.py:2: error: It divides by n. [model]", "a.py:3: warning: this line holds a GitHub token", "local.env:1: error: this file is a key", "were dropped: 2")
	if sent := m.Requests()[0].Text; code != 1 || strings.Contains(stdout, "Invented") || strings.Contains(stdout+sent, token[4:]) || !strings.Contains(sent, "2 +    return 2 / n") {
		t.Errorf("it exits %d with %s after sending %s", code, stdout, sent)
	}
	if _, stderr, code := u.run("review"); code != 2 || !strings.Contains(stderr, "cannot be used") {
		t.Errorf("with a reply that is no review it exits %d: %s", code, stderr)
	}
	holds(t, "the review without a model", u.expect(1, "review", "--no-model"), "2 findings")
}
