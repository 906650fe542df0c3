package python

import (
	"strings"

	"github.com/fathom/fathom/internal/lang/facts"
)

// Check lists the syntax errors of source.
func Check(source string) ([]facts.SyntaxError, error) {
	tree, err := python().Parse(source)
	if err != nil {
		return nil, err
	}
	// The grammar accepts almost any indentation, and where it does not, its error is far from the cause.
	if fault, ok := checkIndentation(logicalLines(source)); ok {
		return []facts.SyntaxError{fault}, nil
	}
	return tree.Errors(), nil
}

// logicalLine is a statement's line, with those that continue it.
type logicalLine struct {
	number int
	indent string
	// last is its last character outside a comment.
	last byte
}

func checkIndentation(lines []logicalLine) (facts.SyntaxError, bool) {
	fault := func(line logicalLine, message string) (facts.SyntaxError, bool) {
		return facts.SyntaxError{Line: line.number, Message: message}, true
	}
	open := []string{""}
	var previous logicalLine
	for _, line := range lines {
		top := open[len(open)-1]
		deeper := width(line.indent) > width(top)
		switch {
		case deeper && len(line.indent) <= len(top):
			return fault(line, "inconsistent use of tabs and spaces in indentation")
		case deeper && previous.last != ':':
			return fault(line, "unexpected indent")
		case deeper:
			open = append(open, line.indent)
		case previous.last == ':':
			return fault(line, "expected an indented block")
		}
		for width(line.indent) < width(open[len(open)-1]) {
			open = open[:len(open)-1]
		}
		if top = open[len(open)-1]; width(line.indent) != width(top) {
			return fault(line, "unindent does not match any outer indentation level")
		} else if len(line.indent) != len(top) {
			return fault(line, "inconsistent use of tabs and spaces in indentation")
		}
		previous = line
	}
	if previous.last == ':' {
		return fault(previous, "expected an indented block")
	}
	return facts.SyntaxError{}, false
}

func width(indent string) (columns int) {
	for _, c := range indent {
		if columns++; c == '\t' {
			columns = (columns + 7) / 8 * 8
		}
	}
	return columns
}

func logicalLines(source string) (lines []logicalLine) {
	numbers := facts.NewLines(source)
	depth, lineStart, fresh := 0, 0, true
	for i := 0; i < len(source); i++ {
		c := source[i]
		switch c {
		case '\n':
			fresh = fresh || depth <= 0
			lineStart = i + 1
			continue
		case '\f':
			lineStart = i + 1
			continue
		case ' ', '\t', '\r':
			continue
		case '#':
			comment, _, _ := strings.Cut(source[i:], "\n")
			i += len(comment) - 1
			continue
		}
		if fresh {
			lines, fresh = append(lines, logicalLine{number: numbers.At(i), indent: source[lineStart:i]}), false
		}
		lines[len(lines)-1].last = c
		switch c {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth--
		case '\\':
			i = escapeEnd(source, i)
		case '"', '\'':
			i = stringEnd(source, i)
		}
	}
	return lines
}

// escapeEnd returns the offset of the last byte that the backslash at i escapes.
func escapeEnd(source string, i int) int {
	if strings.HasPrefix(source[i:], "\\\r\n") {
		return i + 2
	}
	return i + 1
}

// stringEnd returns the offset of the last byte of the string that starts at i.
func stringEnd(source string, i int) int {
	quote := source[i : i+1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(source[i:], triple) {
		quote = triple
	}
	for i += len(quote); i < len(source); i++ {
		switch {
		case source[i] == '\\':
			i = escapeEnd(source, i)
		case strings.HasPrefix(source[i:], quote):
			return i + len(quote) - 1
		case source[i] == '\n' && len(quote) == 1:
			return i - 1
		}
	}
	return i
}
