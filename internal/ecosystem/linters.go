package ecosystem

import "strings"

// The rules of a tool's findings.
const (
	Format = "format"
	Lint   = "lint"
)

// Tool is a formatter that rewrites the files given to it, or a linter that prints places in them.
type Tool struct {
	Name, Rule string
	// Extensions are those of the files that it is given, with spaces between them.
	Extensions string
	// Command is run by the shell in the folder of the tool's settings, with the files as "$@".
	Command string
	// Signs show that a project uses the tool, in a folder above the file.
	Signs []Sign
}

// Sign is a file whose name matches a glob, and whose text matches a pattern.
type Sign struct {
	Glob, Pattern string
	// Builds means that patched code may not build without the patch's version of the file.
	Builds bool
}

// Signs returns a sign for each of the globs, which have spaces between them.
func Signs(globs string, more ...Sign) (signs []Sign) {
	for glob := range strings.FieldsSeq(globs) {
		signs = append(signs, Sign{Glob: glob})
	}
	return append(signs, more...)
}

// Hook is the sign of a pre-commit hook whose id matches a pattern.
func Hook(id string) Sign {
	return Sign{Glob: ".pre-commit-config.yaml", Pattern: `^[\s-]*id: *(` + id + `)\s*(#.*)?$`}
}
