package suite

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	agentv1 "github.com/fathom/fathom/gen/fathom/agent/v1"
	"github.com/fathom/fathom/internal/text"
)

type junitSuite struct{ name, file string }

type junitCase struct {
	Name      string `xml:"name,attr"`
	Class     string `xml:"class,attr"`
	ClassName string `xml:"classname,attr"`
	File      string `xml:"file,attr"`
	Status    string `xml:"status,attr"`
	Details   []struct {
		XMLName xml.Name
		Type    string `xml:"type,attr"`
		Message string `xml:"message,attr"`
		Text    string `xml:",chardata"`
	} `xml:",any"`
}

// readJUnit reads JUnit XML. Tests of the same name are numbered in the order of the file.
func readJUnit(data []byte, runner string) (r report) {
	// Runners copy into their reports whatever a test printed, also characters that XML does not allow.
	decoder := xml.NewDecoder(strings.NewReader(strings.Map(func(c rune) rune {
		if c < ' ' && c != '\n' && c != '\t' || c == 0xfffe || c == 0xffff {
			return -1
		}
		return c
	}, strings.NewReplacer("&#27;", "", "&#x1B;", "", "&#x1b;", "", "&#0;", "").Replace(text.Decode(data)))))
	decoder.Strict = false
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }

	suites, seen := []junitSuite{{}}, map[string]int{}
	for {
		token, err := decoder.Token()
		if err != nil {
			r.cut = !errors.Is(err, io.EOF)
			return r
		}
		if end, ok := token.(xml.EndElement); ok && end.Name.Local == "testsuite" && len(suites) > 1 {
			suites = suites[:len(suites)-1]
		}
		around := suites[len(suites)-1]
		switch start, _ := token.(xml.StartElement); start.Name.Local {
		case "testsuite":
			suites = append(suites, junitSuite{attribute(start, "name"), cmp.Or(attribute(start, "file"), around.file)})
		case "testcase":
			var c junitCase
			if decoder.DecodeElement(&c, &start) != nil {
				r.cut = true
				return r
			}
			t := c.result(around, runner)
			if seen[t.GetId()]++; seen[t.GetId()] > 1 {
				t.Id = fmt.Sprintf("%s #%d", t.GetId(), seen[t.GetId()])
			}
			r.tests = append(r.tests, t)
		}
	}
}

func attribute(element xml.StartElement, name string) string {
	if i := slices.IndexFunc(element.Attr, func(a xml.Attr) bool { return a.Name.Local == name }); i >= 0 {
		return element.Attr[i].Value
	}
	return ""
}

func (c junitCase) result(around junitSuite, runner string) *agentv1.TestResult {
	t := &agentv1.TestResult{Id: cmp.Or(c.Class, c.ClassName, around.name) + "::" + c.Name, Outcome: passed, Runner: runner}
	if slices.Contains([]string{"notrun", "disabled", "skipped"}, c.Status) {
		t.Outcome = skipped
	}
	for _, d := range c.Details {
		switch kind := d.XMLName.Local; {
		// PHPUnit 9 writes a test that asserted nothing as an error, although the run passes.
		case kind == "skipped", kind == "error" && strings.HasPrefix(d.Type, `PHPUnit\Framework\Risky`):
			if t.GetOutcome() == passed {
				t.Outcome = skipped
			}
		case kind == "failure", kind == "error":
			t.Outcome = failed
			fallthrough
		case kind == "system-out", kind == "system-err":
			t.Output += strings.TrimSpace(d.Message+"\n"+d.Text) + "\n"
		}
	}
	if runner == "phpunit" {
		// The file of an inherited test is its parent's, so the suite's is the one to run.
		t.Path = cmp.Or(around.file, c.File)
		// PHPUnit 9 puts a test of its own in the place of one whose data provider failed.
		if strings.HasPrefix(c.Class, `PHPUnit\Framework\`) {
			t.Id, t.Group = around.name, true
			if t.Outcome = skipped; c.Name == "Error" {
				t.Outcome = broken
			}
		}
	}
	return t
}
