package judge

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	agentv1 "github.com/fathom/fathom/gen/fathom/agent/v1"
	"github.com/fathom/fathom/internal/ecosystem"
	"github.com/fathom/fathom/internal/ecosystem/known"
	"github.com/fathom/fathom/internal/pathspec"
	"github.com/fathom/fathom/internal/project"
	"github.com/fathom/fathom/internal/text"
	"github.com/fathom/fathom/services/agent/internal/patch"
	"github.com/fathom/fathom/services/agent/internal/suite"
)

const maxCauseBytes = 300

// wish is what a patch changes of the packages that one manifest or lock file asks for.
type wish struct {
	file string
	kind *ecosystem.Ecosystem
	// changed are the requirements that are new, other or dropped.
	changed []ecosystem.Requirement
}

func (w wish) String() string {
	var names []string
	for _, r := range w.changed {
		names = append(names, r.Name)
	}
	if len(names) == 0 {
		return w.file
	}
	return fmt.Sprintf("%s (%s)", w.file, list(slices.Compact(names)))
}

// findWishes returns the changes to the dependencies of the code that the tests run.
func (t *trial) findWishes() (wishes []wish) {
	for _, c := range t.changes {
		file := c.New.Path
		if t.isAside(file) {
			continue
		}
		found := wish{file: file, kind: &ecosystem.Ecosystem{}}
		for _, e := range known.All() {
			if e.Dependencies.Read == nil || found.changed != nil {
				continue
			}
			before, after := e.Dependencies.Read(file, text.Decode(c.Old.Content)), e.Dependencies.Read(file, text.Decode(c.New.Content))
			// Where no test lies, as among a project's scripts, a contributor need not have installed anything.
			found.kind, found.changed = e, changedRequirements(before, after, !t.hasTestsIn(path.Dir(file)))
		}
		if found.changed != nil || ecosystem.HasWord(t.Project.Setup, file) && !isManifest(file) {
			wishes = append(wishes, found)
		}
	}
	return wishes
}

func isManifest(file string) bool {
	return slices.ContainsFunc(known.All(), func(e *ecosystem.Ecosystem) bool { return slices.Contains(e.Layout.Manifests, path.Base(file)) })
}

// isAside reports whether a manifest belongs to the tests' data, or to an example that has no tests here.
func (t *trial) isAside(file string) bool {
	dir := path.Dir(file)
	first, _, _ := strings.Cut(file, "/")
	aside := pathspec.IsTest(path.Dir(dir)+"/") || slices.Contains([]string{"example", "examples", "doc", "docs", "benchmark", "benchmarks"}, first)
	return aside && !t.hasTestsIn(dir)
}

func (t *trial) hasTestsIn(dir string) bool {
	return dir == "." || slices.ContainsFunc(t.a.tests, func(test *result) bool { return ecosystem.Within(test.GetPath(), dir) })
}

func changedRequirements(before, after []ecosystem.Requirement, optional bool) (changed []ecosystem.Requirement) {
	had, names := map[[2]string]bool{}, map[string]bool{}
	for _, r := range before {
		had[[2]string{r.Name, r.Version}] = true
	}
	for _, r := range after {
		names[r.Name] = true
		if !had[[2]string{r.Name, r.Version}] {
			r.Optional = r.Optional || optional
			changed = append(changed, r)
		}
	}
	for _, r := range before {
		if !names[r.Name] && !r.Optional {
			changed = append(changed, ecosystem.Requirement{Name: r.Name, Dropped: true})
		}
	}
	slices.SortFunc(changed, func(a, b ecosystem.Requirement) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Version, b.Version))
	})
	return changed
}

// side returns the base with some changes. If those change its dependencies, the project's setup runs anew on it.
func (t *trial) side(name string, changes []patch.Change) side {
	wished := slices.ContainsFunc(t.wishes, func(w wish) bool { return slices.Contains(patch.Paths(changes), w.file) })
	return side{name: name, changes: changes, freshSetup: wished && t.Project.Setup != ""}
}

// withNewPackages returns the test-side changes with those to the dependencies, and to their checksums.
func (t *trial) withNewPackages() []patch.Change {
	changes := slices.Clone(t.testChanges)
	for _, c := range t.changes {
		bare := func(file string) string { return strings.TrimSuffix(file, path.Ext(file)) }
		wished := slices.ContainsFunc(t.wishes, func(w wish) bool { return bare(w.file) == bare(c.New.Path) })
		if wished && !slices.Contains(patch.Paths(changes), c.New.Path) {
			changes = append(changes, c)
		}
	}
	return changes
}

// checkDependencies makes sure that the installed packages are those which the patch asks for, where neither a setup
// nor the test command would install them.
func (t *trial) checkDependencies(ctx context.Context) error {
	t.wishes = t.findWishes()
	for _, w := range t.wishes {
		if t.Project.Setup != "" || w.kind.Dependencies.Check == "" {
			continue
		}
		run, err := t.checkInstalled(ctx, w)
		if err != nil {
			return err
		}
		if run.GetExitCode() == 0 {
			continue
		}
		fault := text.Clip(strings.TrimSpace(run.GetOutput()), maxCauseBytes)
		t.settled = t.doubted(agentv1.Doubt_DOUBT_DEPENDENCIES, fmt.Sprintf(
			"the patch changes the dependencies in %v, and they were not installed: %s; install them, or set setup in %s", w, fault, project.FileName))
		return nil
	}
	return nil
}

func (t *trial) checkInstalled(ctx context.Context, w wish) (*agentv1.TestRun, error) {
	s := side{name: "patched", changes: t.changes}
	name := fmt.Sprintf("installed-%s", t.digest(s, w.file))
	return t.Journal.Once(ctx, name, "the packages that "+w.file+" asks for", func(ctx context.Context) (*agentv1.TestRun, error) {
		listed, err := json.Marshal(w.changed)
		if err != nil {
			return nil, err
		}
		job := t.Job(suite.Selection{}, t.changes)
		job.Command, job.Setup, job.Services = ecosystem.InFolder(path.Dir(w.file), w.kind.Dependencies.Check), "", nil
		job.SupportFiles["requirements.json"] = listed
		return t.execute(ctx, t.tree(), job)
	})
}

// lack is a package or a tool that a run shows to be missing.
type lack struct {
	kind          *ecosystem.Ecosystem
	cause, remedy string
}

// lacking reads a view's failures for what was not installed. It returns nil if they show nothing of the kind.
func (v *view) lacking() *lack {
	output := v.first.GetOutput()
	for _, test := range v.tests {
		output += "\n" + test.GetOutput()
	}
	for _, e := range known.All() {
		for _, l := range e.Dependencies.Lacks {
			at := l.Pattern.FindStringIndex(output)
			if at == nil {
				continue
			}
			line, _, _ := strings.Cut(output[strings.LastIndexByte(output[:at[0]], '\n')+1:], "\n")
			return &lack{e, text.Clip(strings.Join(strings.Fields(line), " "), maxCauseBytes), l.Remedy}
		}
	}
	return nil
}

func (l *lack) advice() string {
	return fmt.Sprintf("%s; run `%s` in the checkout, or set setup in %s", l.cause, l.remedy, project.FileName)
}

var quotedName = regexp.MustCompile(`'(@?[\w-]+)[^' ]*'`)

// isDeclared reports whether what is lacking is a tool or a declared package. Any other may be a slip in the code.
func (l *lack) isDeclared(files *ecosystem.Files) bool {
	m := quotedName.FindStringSubmatch(l.cause)
	return m == nil || strings.Contains(strings.ToLower(files.In(".").ReadAll(l.kind.Layout.Manifests...)), strings.ToLower(m[1]))
}

// ranNothing reports whether the command failed before any test ran.
func (v *view) ranNothing() bool {
	return v.first.GetExitCode() != 0 && v.count(passed)+v.count(failed) == 0
}

// obstacle returns the verdict where the surroundings keep the tests from running, or nil.
func (t *trial) obstacle() *agentv1.Evidence {
	if t.c.first.GetSetupFailed() {
		t.evidence.FailureOutput = text.Clip(t.c.first.GetOutput(), maxFailureOutput)
		return t.doubted(agentv1.Doubt_DOUBT_DEPENDENCIES, fmt.Sprintf(
			"the patch changes the dependencies in %v, and they were not installed: its setup %s", t.wishes[0], t.c.ending()))
	}
	before, after := t.a.lacking(), t.c.lacking()
	if t.a.ranNothing() && t.c.ranNothing() {
		switch {
		case before != nil && (!t.Fix || before.isDeclared(t.baseFiles)):
			t.evidence.FailureOutput = t.a.output(t.a.tests)
			t.listUnrun()
			return t.doubted(agentv1.Doubt_DOUBT_DEPENDENCIES, "no test runs on the base: "+before.advice())
		case !t.Fix && slices.ContainsFunc(t.a.tests, isFailing):
			t.evidence.FailureOutput = t.a.output(t.a.tests)
			t.listUnrun()
			return t.unproven("no test runs on the base, or with the patch: " + list(ids(t.a.tests)) + " " + t.a.state(t.a.tests[0]) +
				"; mend that, or give another command with --test")
		}
	}
	for _, w := range t.wishes {
		names := slices.ContainsFunc(w.changed, func(r ecosystem.Requirement) bool {
			return after != nil && !r.Dropped && strings.Contains(after.cause, r.Name)
		})
		if after != nil && after.kind == w.kind && (before == nil || *before != *after) && (names || w.kind.Dependencies.Check == "") {
			t.evidence.FailureOutput = t.c.output(filter(t.c.tests, isFailing))
			return t.doubted(agentv1.Doubt_DOUBT_DEPENDENCIES, fmt.Sprintf(
				"the patch changes the dependencies in %v, and they were not installed: %s", w, after.advice()))
		}
	}
	return nil
}

func (t *trial) listUnrun() {
	for _, test := range t.c.tests {
		t.evidence.NotRun = append(t.evidence.NotRun, &agentv1.TestChange{Id: test.GetId(), Before: t.a.outcome(test), After: test.GetOutcome()})
	}
}
