package runner_test

import (
	"testing"

	runnerv1 "github.com/fathom/fathom/gen/fathom/runner/v1"
)

func TestCommandRunsOnThePatchedCopy(t *testing.T) {
	s := start(t, "none")
	s.prints(tree("-- a --\nold\n-- d/b --\nb\n"), &runnerv1.Job{Command: "cat a d/b", Changes: []*runnerv1.Change{write("a", "new ")}}, "new b")
}
