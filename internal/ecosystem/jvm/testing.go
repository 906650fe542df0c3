package jvm

import (
	"embed"
	"regexp"
	"strings"

	runnerv1 "github.com/fathom/fathom/gen/fathom/runner/v1"
	"github.com/fathom/fathom/internal/ecosystem"
)

//go:embed support
var support embed.FS

func testing() ecosystem.Testing {
	return ecosystem.Testing{
		Runners: []string{"maven", "gradle"},
		Calls:   regexp.MustCompile(`(^|/)(mvnw?|gradlew?) (.* )?(\S*:)?(test|check|verify)( |$)`),
		Filters: []string{"-Dtest", "--tests"},
		Support: support,
		// Its env.sh walks the whole tree.
		NeedsManifest: true,
		Wrap:          wrap,
		Prepare:       prepare,
		Read:          read,
		Case:          regexp.MustCompile(`(?s)\[.*`),
	}
}

var wrapperCall = regexp.MustCompile(`^((\S*/)?(ba)?sh )?(\S*/)?(mvnw|gradlew)( |$)`)

// wrap lets a wrapper fall to the installed program. The variable is unset in a job that lacks the support files.
func wrap(call []string) string {
	if wrapperCall.MatchString(strings.Join(call, " ")) {
		return `${FATHOM_JVM_WRAPPER:+sh "$FATHOM_JVM_WRAPPER"} `
	}
	return ""
}

func prepare(job *runnerv1.Job, s ecosystem.Selection) {
	job.ReportGlobs = append(job.ReportGlobs, "**/target/{surefire,failsafe}-reports/TEST-*.xml", "**/build/test-results/**/*.xml")
	// Java goes by the user's entry in /etc/passwd, and by /tmp, whatever the variables say.
	job.Env["JAVA_TOOL_OPTIONS"] = `-Duser.home="$HOME" -Djava.io.tmpdir="$TMPDIR"`
	if !s.Whole() {
		job.SupportFiles["jvm/includes"] = surefirePatterns(s.Only)
	}
	for _, t := range s.Skip {
		if t.GetRunner() == "maven" {
			job.SupportFiles["jvm/excludes"] = append(job.SupportFiles["jvm/excludes"], surefirePatterns([]string{t.GetPath()})...)
		}
	}
}

// read gives the tests of the common reports their files, and reads the build's own failures from its output.
func read(result *runnerv1.Result, common []ecosystem.Report) []ecosystem.Report {
	classes := readClasses(result.GetReports()["fathom-classes"])
	if len(classes) == 0 {
		return nil
	}
	var reported []*ecosystem.Result
	for _, r := range common {
		module, _, _ := strings.Cut(strings.TrimPrefix(r.Name, "tree/"), "target/")
		classes.locate(r.Tests, module)
		reported = append(reported, r.Tests...)
	}
	output := ecosystem.Plain(result.GetOutput())
	return []ecosystem.Report{classes.readMaven(output, result.GetTimedOut(), reported), readGradle(output)}
}
