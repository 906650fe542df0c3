// Package coverage measures which lines of some source files a project's tests execute. It needs nothing installed
// but the project's own test runner.
//
// A line has code if a statement starts on it, and is covered if one of those began to run.
package coverage

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	agentv1 "github.com/fathom/fathom/gen/fathom/agent/v1"
	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	runnerv1 "github.com/fathom/fathom/gen/fathom/runner/v1"
	"github.com/fathom/fathom/internal/lang"
	"github.com/fathom/fathom/internal/project"
	"github.com/fathom/fathom/internal/runjob"
	"github.com/fathom/fathom/internal/snapshot"
	"github.com/fathom/fathom/services/agent/internal/patch"
	"github.com/fathom/fathom/services/agent/internal/suite"
)

// Meter measures the coverage of one tree's files.
type Meter struct {
	Runner  *runjob.Pools
	Parsers *lang.Pool
	Tree    *snapshot.Tree
	Project *project.Project
	// Checkout is the local folder whose dependencies the tests may read. It may be empty.
	Checkout string
	// Apart, when set, gives the jobs caches that only those with the same text share.
	Apart   string
	Options *agentv1.TestOptions
}

// tally is what is known of one file.
type tally struct {
	// lines has each line with code, and whether it ran.
	lines      map[int]bool
	unmeasured string
	// runners are those whose tests could execute the file.
	runners []string
	// watched means that one of them is known to have been measured, even if it found no test.
	watched bool
	// read fills lines from the job's reports. It is nil for a file that the job does not measure.
	read func(reports map[string][]byte)
}

// Measure runs the selected tests once on the tree with changes, and returns the coverage of each of files, in
// order. Failing tests count. It returns an error only when the surroundings are at fault.
func (m *Meter) Measure(ctx context.Context, changes []patch.Change, selection suite.Selection, files []string) ([]*agentv1.Coverage, error) {
	command := cmp.Or(strings.TrimSpace(m.Options.GetCommand()), m.Project.Test)
	job := suite.Job(m.Project, command, selection)
	job.RepoId, job.SnapshotId, job.Checkout = m.Tree.Snapshot.GetRepoId()+m.Apart, m.Tree.Snapshot.GetId(), m.Checkout
	job.Timeout, job.Grants = m.Options.GetTimeout(), m.Options.GetGrants()
	for _, c := range changes {
		job.Changes = append(job.Changes, &runnerv1.Change{Path: c.New.Path, Content: c.New.Content, Mode: c.New.Mode})
	}
	tallies := map[string]*tally{}
	var measured []*tally
	for i, file := range files {
		if tallies[file] != nil {
			continue
		}
		t := &tally{lines: map[int]bool{}}
		if tallies[file] = t; command == "" {
			t.unmeasured = "no test command was given or detected"
		} else if err := m.prepare(ctx, job, t, i, file); err != nil {
			return nil, err
		}
		if t.read != nil {
			measured = append(measured, t)
		}
	}
	if len(measured) > 0 {
		result, err := m.Runner.For(m.Tree.Snapshot.GetRepo()).Run(ctx, runjob.Tree{Entries: m.Tree.Entries, Source: m.Tree}, job)
		if err != nil {
			return nil, fmt.Errorf("running the tests for coverage: %w", err)
		}
		run := suite.Read(result)
		for _, t := range measured {
			t.read(result.GetReports())
			t.unmeasured = cmp.Or(t.doubt(run), t.unmeasured)
		}
	}
	all := make([]*agentv1.Coverage, len(files))
	for i, file := range files {
		all[i] = tallies[file].coverage(file)
	}
	return all, nil
}

// prepare has the job measure a file, which its reports call by a number.
func (m *Meter) prepare(ctx context.Context, job *runnerv1.Job, t *tally, number int, name string) (err error) {
	at := slices.IndexFunc(job.GetChanges(), func(c *runnerv1.Change) bool { return c.GetPath() == name })
	file := &runnerv1.Change{Path: name}
	if e := m.Tree.Entry(name); at >= 0 {
		file = job.GetChanges()[at]
	} else if len(e.GetContent()) > 0 {
		file.Mode = e.GetMode()
		if file.Content, err = m.Tree.Read(ctx, name); err != nil {
			return err
		}
	}
	switch ext := path.Ext(name); {
	case file.GetMode() != catalogv1.Mode_MODE_FILE && file.GetMode() != catalogv1.Mode_MODE_EXECUTABLE:
		t.unmeasured = "the tree has no such file"
	case ext == ".go":
		t.prepareGo(job, file)
	case ext == ".py":
		t.preparePython(job, number, name)
	case strings.HasSuffix(name, ".d"+ext):
		t.unmeasured = "the file holds only declarations"
	case dialects[ext] != "":
		if err = t.prepareScript(ctx, m.Parsers, job, number, file); at < 0 && t.read != nil {
			job.Changes = append(job.Changes, file)
		}
	default:
		t.unmeasured = "coverage is measured for Go, Python, JavaScript and TypeScript only"
	}
	return err
}

// doubt says why lines that the run did not reach may be reached by the tests all the same, or nothing.
func (t *tally) doubt(run *agentv1.TestRun) string {
	if run.GetCutShort() {
		return "the tests crashed, or met a limit, before their end"
	}
	anyRan, ownRan, unloaded := len(run.GetResults()) > 0, false, ""
	for _, test := range run.GetResults() {
		if !slices.Contains(t.runners, test.GetRunner()) {
			continue
		}
		if ownRan = true; test.GetOutcome() == agentv1.Outcome_OUTCOME_BROKEN {
			unloaded = cmp.Or(unloaded, test.GetId())
		}
	}
	switch reached := t.covered() > 0; {
	case !anyRan && run.GetExitCode() != 0 && run.GetExitCode() != pytestFoundNothing:
		return fmt.Sprintf("the test command exited with status %d and reported no test", run.GetExitCode())
	case reached:
	case unloaded != "":
		return "no test reached the file, and " + unloaded + " could not be compiled, imported or set up"
	case !ownRan && (anyRan || !t.watched):
		return "the test command ran no tests of this language that Fathom could watch"
	}
	return ""
}

func (t *tally) covered() (n int) {
	for _, ran := range t.lines {
		if ran {
			n++
		}
	}
	return n
}

func (t *tally) coverage(file string) *agentv1.Coverage {
	c := &agentv1.Coverage{Path: file, Unmeasured: t.unmeasured}
	if t.unmeasured != "" {
		return c
	}
	c.Lines, c.Covered = int32(len(t.lines)), int32(t.covered())
	for line, ran := range t.lines {
		if !ran {
			c.Missed = append(c.Missed, int32(line))
		}
	}
	slices.Sort(c.Missed)
	return c
}

// records calls fn with what follows the file's number on each line of the reporters' record of it.
func records(reports map[string][]byte, number int, fn func(record string)) {
	for line := range bytes.Lines(reports["fathom-lines"]) {
		if rest, ok := bytes.CutPrefix(line, fmt.Appendf(nil, "%d ", number)); ok {
			fn(string(bytes.TrimSpace(rest)))
		}
	}
}
