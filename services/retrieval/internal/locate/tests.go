package locate

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	"github.com/fathom/fathom/services/retrieval/internal/corpus"
	"github.com/fathom/fathom/services/retrieval/internal/terms"
)

// linesBeforeFailure is how much of a test that is no named function counts as leading to its failing line.
const linesBeforeFailure = 8

var testAffix = regexp.MustCompile(`^tests?_|[._-](tests?|spec)$|(Tests?|Spec|Cest)$`)

// bestTests ranks copies of the tests without their penalty, which is least for those that are hardly tests.
func (l *locator) bestTests() []*suspect {
	var tests []*suspect
	for _, s := range l.files {
		if s.Role == corpus.Test && s.found() {
			test := *s
			test.values[notSource], tests = 0, append(tests, &test)
		}
	}
	return l.rank(tests, maxRelated)
}

// readTests follows the tests that the ticket points at to their subjects. When a test fails on an assertion,
// its output names only the test, and the fault is in what the test calls.
func (l *locator) readTests(tests []*suspect) error {
	for _, test := range tests {
		if test.values[stackFrame] > 0 || test.values[quotedPath] > 0 {
			namesakes := slices.DeleteFunc(slices.Clone(l.directory.byModule[testAffix.ReplaceAllString(path.Base(modulePath(test.Path)), "")]),
				func(s *suspect) bool { return s.Role != corpus.Source || s.repo != test.repo })
			for _, s := range namesakes {
				s.raise(failingTest, 1/float64(len(namesakes)), "it is tested by "+test.Path)
			}
		}
		content, err := l.reader.Content(test.File)
		if err != nil {
			return err
		}
		for word := range terms.Words(l.failingCode(test, content)) {
			if l.called[word] == "" {
				l.called[word] = test.Path
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(l.called)) {
		files := l.definers(name, false)
		for _, s := range files {
			s.add(failingTest, 1/float64(len(files)), usedByTest(name, l.called[name]))
		}
	}
	for _, s := range l.files {
		// A failing test that uses much of a file says more than any word, so this signal may pass 1.
		s.values[failingTest] = min(s.values[failingTest], 2.5)
	}
	return nil
}

func usedByTest(name, test string) string {
	return fmt.Sprintf("%s is used by a test that the ticket names, in %s", name, test)
}

// failingCode returns the source of the tests in a file that the ticket names or has frames in.
func (l *locator) failingCode(test *suspect, content *corpus.Content) string {
	var code []string
	for _, d := range content.GetDefinitions() {
		name := corpus.LastName(d.GetName())
		_, named := l.ticket.names[name]
		if named && isFunction(d) && strings.HasPrefix(strings.ToLower(name), "test") && terms.IsCompound(name) {
			code = append(code, content.Span(d.GetStartLine(), d.GetEndLine()))
		}
	}
	for _, f := range test.frames {
		first := f.line - linesBeforeFailure
		if d := f.function(content); d != nil {
			first = max(first, d.GetStartLine())
		}
		code = append(code, content.Span(first, f.line))
	}
	return strings.Join(code, "\n")
}

func isFunction(d *catalogv1.Definition) bool {
	return d.GetKind() == catalogv1.DefinitionKind_DEFINITION_KIND_FUNCTION || d.GetKind() == catalogv1.DefinitionKind_DEFINITION_KIND_METHOD
}

// function returns the function that a frame is in, or nil. The reporter may have run another version of the file,
// so the nearest function that the frame names beats the one that holds its line.
func (f frame) function(content *corpus.Content) (best *catalogv1.Definition) {
	words := slices.Collect(terms.Words(strings.ReplaceAll(strings.ReplaceAll(f.context, `\`, "/"), f.name, " ")))
	var holder *catalogv1.Definition
	distance := func(d *catalogv1.Definition) int32 { return max(d.GetStartLine()-f.line, f.line-d.GetEndLine(), 0) }
	for _, d := range content.GetDefinitions() {
		if !isFunction(d) {
			continue
		}
		if distance(d) == 0 {
			holder = d
		}
		if slices.Contains(words, corpus.LastName(d.GetName())) && (best == nil || distance(d) <= distance(best)) {
			best = d
		}
	}
	if best == nil {
		return holder
	}
	return best
}
