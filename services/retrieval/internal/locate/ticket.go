package locate

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/fathom/fathom/internal/text"
	"github.com/fathom/fathom/services/retrieval/internal/terms"
)

const (
	maxTitleBytes = 400
	// maxGistBytes is how much of a ticket is embedded. A mean over more would blur.
	maxGistBytes = 1500
	maxNames     = 20_000
	maxNameBytes = 512
	phraseWords  = 4
)

// ticket is a bug report, a request or a failing test's output, taken apart.
type ticket struct {
	gist        string
	title, full []terms.Freq
	// names are the identifiers and "Owner.member" pairs written as code, each with how much it counts.
	names map[string]float64
	// places are the words that could be files or modules, in order.
	places  []place
	phrases map[phrase]bool
}

type place struct {
	name string
	// line is not zero for a stack frame.
	line int32
	// context is the frame's text, which usually names its function.
	context string
}

type phrase [phraseWords]terms.Term

var (
	comment = regexp.MustCompile(`(?s)<!--.*?-->`)
	colour  = regexp.MustCompile("\x1b\\[[0-9;]*[A-Za-z]")
	// lineNumber is what follows a path in the stack traces of Python, Go, Java, JavaScript, PHP, Ruby, C# and Rust.
	lineNumber = regexp.MustCompile(`^(?::|", line |\(| on line |:line |#L)(\d{1,8})`)
)

func parseTicket(source string) *ticket {
	source = colour.ReplaceAllString(source, "")
	// Comments are a template's instructions to the reporter.
	if rest := comment.ReplaceAllString(source, " "); strings.TrimSpace(rest) != "" {
		source = rest
	}
	source = strings.TrimSpace(source)
	title, _, _ := strings.Cut(text.Head(source, maxTitleBytes), "\n")
	t := &ticket{
		gist: text.Head(source, maxGistBytes), title: terms.Count(appendTelling(nil, title)),
		names: map[string]float64{}, phrases: map[phrase]bool{},
	}
	var (
		full     []terms.Term
		previous string
		// A log repeats its lines, and they are no more telling for it.
		seen = map[string]bool{}
	)
	for i, line := range text.Lines(source) {
		if !seen[line] {
			seen[line] = true
			full = appendTelling(full, line)
			eachPhrase(line, func(p phrase) { t.phrases[p] = true })
			t.readMentions(line, previous, i == 0)
		}
		previous = line
	}
	t.full = terms.Count(full)
	return t
}

// appendTelling appends a line's terms but for stop words and small numbers, which are versions, lines and counts.
func appendTelling(dst []terms.Term, line string) []terms.Term {
	for word := range terms.Words(line) {
		if smallNumber := len(word) <= 2 && strings.Trim(word, "0123456789") == ""; !smallNumber && !terms.IsStopWord(word) {
			dst = terms.Append(dst, word)
		}
	}
	return dst
}

// eachPhrase calls fn with every run of phraseWords words in a line.
func eachPhrase(line string, fn func(phrase)) {
	var (
		p       phrase
		scratch = make([]terms.Term, 0, 16)
		n       int
	)
	for word := range terms.Words(line) {
		if scratch = terms.Append(scratch[:0], word); len(scratch) == 0 {
			continue
		}
		copy(p[:], p[1:])
		p[phraseWords-1] = scratch[len(scratch)-1]
		if n++; n >= phraseWords {
			fn(p)
		}
	}
}

func outsideName(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(`_-./\@+`, r)
}

func (t *ticket) readMentions(line, previous string, isTitle bool) {
	weight := 0.5
	if isTitle {
		weight = 1
	}
	for rest := line; ; {
		start := strings.IndexFunc(rest, func(r rune) bool { return !outsideName(r) })
		if start < 0 {
			return
		}
		before, word := rest[:start], rest[start:]
		if end := strings.IndexFunc(word, outsideName); end >= 0 {
			word = word[:end]
		}
		rest = rest[start+len(word):]
		if word = strings.TrimRight(word, ".-"); len(word) > maxNameBytes {
			continue
		}
		if strings.ContainsAny(word, `./\`) && strings.ContainsFunc(word, unicode.IsLetter) {
			p := place{name: strings.ReplaceAll(word, `\`, "/")}
			if m := lineNumber.FindStringSubmatch(rest); m != nil {
				number, _ := strconv.Atoi(m[1])
				// Go prints a frame's function on the line above.
				if p.line, p.context = int32(number), text.Head(line, maxNameBytes); strings.HasSuffix(word, ".go") {
					p.context = text.Head(previous, maxNameBytes)
				}
			}
			t.places = append(t.places, p)
		}
		if !strings.Contains(word, "/") {
			t.readNames(word, weight, strings.HasPrefix(rest, "(") || strings.HasSuffix(before, "`") || strings.HasSuffix(before, "::"))
		}
	}
}

// readNames takes the identifiers of a dotted word. A plain word counts only if it is marked as code.
func (t *ticket) readNames(dotted string, weight float64, marked bool) {
	want := func(name string, weight float64) {
		if len(t.names) < maxNames {
			t.names[name] = max(t.names[name], weight)
		}
	}
	owner := ""
	for word := range terms.Words(dotted) {
		switch {
		case terms.IsCompound(word), marked:
			want(word, weight)
		case owner != "", unicode.IsUpper(rune(word[0])) && !terms.IsStopWord(word):
			want(word, weight/2)
		}
		if owner != "" {
			want(owner+"."+word, 1.5*weight)
		}
		owner = word
	}
}
