package search

import (
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/fathom/fathom/services/retrieval/internal/corpus"
	"github.com/fathom/fathom/services/retrieval/internal/terms"
)

// maxNames bounds the identifiers of a query whose definitions are looked for.
const maxNames = 8

// query is what the user typed, understood.
type query struct {
	text  string
	words []terms.Freq
	// symbol says that the query is one name, perhaps qualified.
	symbol bool
	// names are the marks of the definitions that the query asks for, each with its bonus.
	names []terms.Weighted
}

func parse(text string) query {
	q := query{text: strings.TrimSpace(text), words: terms.Count(terms.OfQuery(text))}
	words := slices.Collect(terms.Words(text))
	if len(words) == 0 {
		return q
	}
	want := func(t terms.Term, bonus float64) { q.names = append(q.names, terms.Weighted{Term: t, Weight: bonus}) }
	if q.symbol = !strings.ContainsFunc(q.text, unicode.IsSpace) && !strings.ContainsAny(q.text, "/"); q.symbol {
		last, bonus := words[len(words)-1], bonusDefinesWord
		if len(words) > 1 {
			want(terms.Defines(words[len(words)-2]+"."+last), bonusDefinesSymbol)
		} else if looksLikeName(last) {
			bonus = bonusDefinesSymbol
		}
		want(terms.Defines(last), bonus)
		want(terms.DefinesExactly(last), bonusSameSpelling)
		want(terms.DefinesAtTop(last), bonusTopLevel)
		return q
	}
	want(terms.Defines(strings.Join(words, "_")), bonusDefinesWord)
	for i, word := range words {
		if len(q.names) < maxNames && (terms.IsCompound(word) || i > 0 && looksLikeName(word)) {
			want(terms.Defines(word), bonusDefinesMention)
		}
	}
	return q
}

func looksLikeName(word string) bool {
	first, _ := utf8.DecodeRuneInString(word)
	return terms.IsCompound(word) || unicode.IsUpper(first)
}

func (q query) has(t terms.Term) bool {
	return slices.ContainsFunc(q.words, func(f terms.Freq) bool { return f.Term == t })
}

// priors says how likely a file of each role is to be the answer. A query that names a role lifts its penalty.
func (q query) priors() corpus.Priors {
	priors := corpus.UsualPriors()
	for word, role := range map[string]corpus.Role{"test": corpus.Test, "example": corpus.Example, "documentation": corpus.Docs, "docs": corpus.Docs} {
		if q.has(terms.Of(word)[0]) {
			priors[role] = 1
		}
	}
	return priors
}

// nameMatch is from 0 to 1: how much of the file's name the query says. It is more when the query is the file's path.
func (q query) nameMatch(file string) float64 {
	if (file == q.text || strings.HasSuffix(file, "/"+q.text)) && strings.ContainsAny(q.text, "./") {
		return wholePathMatch
	}
	name, _, _ := strings.Cut(strings.TrimPrefix(path.Base(file), "."), ".")
	switch name {
	case "index", "__init__", "init", "mod":
		name = path.Base(path.Dir(file))
	}
	list := terms.Of(name)
	if len(list) == 0 {
		return 0
	}
	if terms.IsCompound(name) && q.has(list[len(list)-1]) && len(list) > 1 {
		return 1 // The last term of an identifier is the whole of it.
	}
	matched := 0
	for _, t := range list {
		if q.has(t) {
			matched++
		}
	}
	return float64(matched) / float64(len(list))
}
