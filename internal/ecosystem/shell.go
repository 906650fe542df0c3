package ecosystem

import (
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// Quote makes s one word of a POSIX shell command.
func Quote(s string) string {
	if s != "" && strings.Trim(s, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:") == "" {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// InFolder returns the command that runs another in a folder.
func InFolder(dir, command string) string {
	if dir == "." || command == "" {
		return command
	}
	return "cd " + Quote("./"+dir) + " && " + command
}

// All returns the command that runs these, each from the folder in which it starts.
func All(commands []string) string {
	if len(commands) <= 1 {
		return strings.Join(commands, "")
	}
	return "(" + strings.Join(commands, ") && (") + ")"
}

// Walk visits the syntax of a command. One that does not parse has none: the shell will say what is wrong with it.
func Walk(command string, visit func(syntax.Node)) {
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(command), "")
	if err != nil {
		return
	}
	for node := range syntax.Preorder(file) {
		visit(node)
	}
}

// Calls returns the words of each call in a command.
func Calls(command string) (calls [][]string) {
	Walk(command, func(node syntax.Node) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			calls = append(calls, Words(call))
		}
	})
	return calls
}

// Words returns a call's words without their quotes. A word that only the shell can work out is empty.
func Words(call *syntax.CallExpr) []string {
	all := make([]string, len(call.Args))
	for i, word := range call.Args {
		known := true
		for node := range syntax.Preorder(word) {
			switch node.(type) {
			case *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
			default:
				known = false
			}
		}
		if known {
			all[i], _ = expand.Literal(&expand.Config{}, word) // Plain text always expands.
		}
	}
	return all
}
