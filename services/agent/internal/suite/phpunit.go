package suite

import (
	"regexp"
	"strings"

	agentv1 "github.com/fathom/fathom/gen/fathom/agent/v1"
)

// readPHPUnit reads PHPUnit's JUnit report or, when it did not get as far as writing that, its TeamCity log.
func readPHPUnit(log, junit []byte, exitCode int32) report {
	if r := readJUnit(junit, "phpunit"); len(junit) > 0 && !r.cut {
		return r
	}
	var (
		r        report
		current  *agentv1.TestResult
		message  = regexp.MustCompile(`(?m)^##teamcity\[(\w+) (.*)\]\r?$`)
		field    = regexp.MustCompile(`(\w+)='((?:[^|']|\|.)*)'`)
		unescape = strings.NewReplacer("|n", "\n", "|r", "", "||", "|", "|'", "'", "|[", "[", "|]", "]")
	)
	for _, m := range message.FindAllStringSubmatch(string(log), -1) {
		fields := map[string]string{}
		for _, f := range field.FindAllStringSubmatch(m[2], -1) {
			fields[f[1]] = unescape.Replace(f[2])
		}
		r.cut = true
		switch kind := m[1]; {
		case kind == "testStarted":
			current = nil
			if file, id, ok := strings.Cut(strings.TrimPrefix(fields["locationHint"], "php_qn://"), `::\`); ok {
				current = &agentv1.TestResult{Id: id, Path: file, Outcome: passed, Runner: "phpunit"}
			}
		case current == nil:
		case kind == "testFailed":
			current.Outcome, current.Output = failed, fields["message"]+"\n"+fields["details"]
		case kind == "testIgnored":
			current.Outcome = skipped
		case kind == "testFinished":
			r.tests, current = append(r.tests, current), nil
		}
	}
	if current != nil {
		current.Outcome, current.Interrupted = failed, true
		r.tests = append(r.tests, current)
	}
	if !r.cut && exitCode != 0 {
		r.tests = append(r.tests, &agentv1.TestResult{Id: "phpunit", Group: true, Outcome: broken, Runner: "phpunit"})
	}
	return r
}
