package python

import (
	"embed"
	"regexp"

	"github.com/fathom/fathom/internal/ecosystem"
)

//go:embed support/*.py support/*.sh
var support embed.FS

var calls = regexp.MustCompile(`(^|/)(pytest|tox)( |$)| -m (pytest|unittest|tox)\b|manage\.py test\b|runtests\.py|` +
	`(^|/)(uv|poetry) run (\S+ )*(pytest|tox)( |$)`)

func testing() ecosystem.Testing {
	return ecosystem.Testing{
		Runners:    []string{"pytest", "unittest"},
		Calls:      calls,
		Filters:    []string{"-k"},
		Names:      regexp.MustCompile(`\.py::\w|^[\w.]+\.[A-Z]\w*\.test\w*$`),
		Support:    support,
		Shims:      map[string]string{"python": "", "python3": "", "pytest": "", "tox": "", "uv": ""},
		Paths:      map[string]string{"PYTHONPATH": `"$FATHOM_SUPPORT/python"`},
		Separators: []string{".py::"},
		Case:       regexp.MustCompile(`(?s)\[.*\]$`),
	}
}
