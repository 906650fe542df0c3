package lint

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/fathom/fathom/internal/ecosystem"
	"github.com/fathom/fathom/internal/ecosystem/known"
)

// The rules of the findings.
const (
	Format = ecosystem.Format
	Lint   = ecosystem.Lint
)

// tool is a formatter or a linter. One without extensions is the project's own command.
type tool = ecosystem.Tool

func tools() (all []tool) {
	for _, e := range known.All() {
		all = append(all, e.Linters...)
	}
	return all
}

func takes(t tool, file string) bool {
	// What lies there is somebody else's, or is meant to be wrong.
	foreign := slices.ContainsFunc(strings.Split(file, "/"), func(part string) bool {
		return part == "testdata" || part == "vendor" || part == "node_modules"
	})
	return t.Extensions == "" || !foreign && slices.Contains(strings.Fields(t.Extensions), path.Ext(file))
}

var otherSettings = regexp.MustCompile(`(^|/)(\.(editorconfig|\w+ignore|rubocop\w*\.yml|pylintrc|isort\.cfg)|(GNUm|M|m)akefile|[^/]*\.mk|composer\.json)$`)

// steers reports whether a file can change what a tool says of other files. commands are the project's own.
func steers(file, commands string) bool {
	isSign := func(s ecosystem.Sign) bool {
		matched, _ := path.Match(s.Glob, path.Base(file)) // The globs are constants.
		return matched && !s.Builds
	}
	isInput := slices.Contains(strings.Fields(".sh .toml .yml .yaml .json .cfg .ini .xml"), path.Ext(file)) || path.Ext(file) == ""
	return otherSettings.MatchString(file) || isInput && strings.Contains(commands, file) ||
		slices.ContainsFunc(tools(), func(t tool) bool { return slices.ContainsFunc(t.Signs, isSign) })
}
