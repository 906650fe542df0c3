package cmake

import (
	"regexp"
	"slices"
	"strings"
)

// command is a call in a CMake script.
type command struct {
	// name is in lower case.
	name string
	// args are without their quotes.
	args []string
}

var (
	token = regexp.MustCompile(`(?s)#\[\[.*?\]\]|#[^\n]*|"(?:[^"\\]|\\.)*"|[()]|[^\s()"#]+`)
	// namesTests matches a name that has "test" as a word of its own, unlike "latest".
	namesTests = regexp.MustCompile(`(?i:(^|[^a-z])(unit|[cg]|google)?test)|[a-z]Test`)
	framework  = regexp.MustCompile(`(?i)^(gtest|gmock|catch2|doctest)`)
)

func parse(script string) (commands []command) {
	depth, previous := 0, ""
	for _, word := range token.FindAllString(script, -1) {
		switch {
		case word[0] == '#':
		case word == "(":
			if depth == 0 {
				commands = append(commands, command{name: strings.ToLower(previous)})
			}
			depth++
		case word == ")":
			depth = max(0, depth-1)
		case depth > 0:
			last := &commands[len(commands)-1]
			last.args = append(last.args, strings.Trim(word, `"`))
		default:
			previous = word
		}
	}
	return commands
}

// subject is the first argument, which is the target or the variable that most commands are about.
func (c command) subject() string {
	if len(c.args) == 0 {
		return ""
	}
	return c.args[0]
}

// testTargets returns the targets that link a test framework, or that GoogleTest's module searches for tests.
func testTargets(commands []command) map[string]bool {
	targets := map[string]bool{}
	for _, c := range commands {
		linksFramework := c.name == "target_link_libraries" && slices.ContainsFunc(c.args, framework.MatchString)
		if linksFramework || c.name == "gtest_discover_tests" {
			targets[c.subject()] = true
		}
	}
	return targets
}

// aboutTests reports whether a command builds, registers or switches tests.
func (c command) aboutTests(targets map[string]bool) bool {
	switch c.name {
	case "if", "elseif", "list", "file":
		return slices.ContainsFunc(c.args[:min(2, len(c.args))], namesTests.MatchString)
	case "set_property":
		return c.subject() == "TEST"
	}
	return namesTests.MatchString(c.name) || namesTests.MatchString(c.subject()) || targets[c.subject()]
}
