package terms

import "strings"

// stem strips common English endings in place, so that "validates", "validated" and "validation" meet.
func stem(w []byte) []byte {
	if len(w) < 4 {
		return w
	}
	switch {
	case ends(w, "ies", 2), ends(w, "ied", 2):
		w = append(w[:len(w)-3], 'y')
	case ends(w, "s", 3) && !ends(w, "ss", 0) && !ends(w, "us", 0) && !ends(w, "is", 0):
		w = w[:len(w)-1]
	}
	switch {
	case ends(w, "ization", 3):
		w = w[:len(w)-5]
	case ends(w, "tion", 4):
		w = w[:len(w)-3]
	case ends(w, "ing", 3) && hasVowel(w[:len(w)-3]):
		w = undouble(w[:len(w)-3])
	case ends(w, "ed", 3) && !ends(w, "eed", 0), ends(w, "er", 4), ends(w, "tor", 4):
		w = undouble(w[:len(w)-2])
	case ends(w, "e", 3):
		w = w[:len(w)-1]
	}
	return w
}

// ends reports whether w has the suffix, with at least keep bytes before it.
func ends(w []byte, suffix string, keep int) bool {
	return len(w) >= len(suffix)+keep && string(w[len(w)-len(suffix):]) == suffix
}

func hasVowel(w []byte) bool { return strings.ContainsAny(string(w), "aeiouy") }

func undouble(w []byte) []byte {
	if n := len(w); n > 3 && w[n-1] == w[n-2] && strings.IndexByte("bgmnprt", w[n-1]) >= 0 {
		return w[:n-1]
	}
	return w
}

// IsStopWord reports whether word only holds an English sentence together.
func IsStopWord(word string) bool {
	switch strings.ToLower(word) {
	case "a", "an", "and", "are", "as", "at", "be", "been", "but", "by", "can", "do", "does", "for", "from", "has", "have",
		"how", "i", "if", "in", "into", "is", "it", "its", "my", "of", "on", "or", "should", "so", "that", "the", "their",
		"there", "this", "to", "was", "we", "were", "what", "when", "where", "which", "who", "why", "will", "with", "would", "you":
		return true
	}
	return false
}

// OfQuery returns the terms of s without its stop words, unless it has no others.
func OfQuery(s string) (list []Term) {
	for word := range Words(s) {
		if !IsStopWord(word) {
			list = Append(list, word)
		}
	}
	if len(list) == 0 {
		return Of(s)
	}
	return list
}

// IsCompound reports whether word is written as only an identifier would be: in camel case or with an underscore.
func IsCompound(word string) bool {
	part, _ := cutPart(word)
	return part != "" && part != word
}

// Pairs returns, for each two words in a row, the term of the identifier that they would make: "auth token" finds authToken.
func Pairs(s string) (pairs []Term) {
	previous := ""
	for word := range Words(s) {
		if IsStopWord(word) || IsCompound(word) {
			previous = ""
			continue
		}
		if previous != "" {
			const partsAndWhole = 3
			if list := Of(previous + "_" + word); len(list) == partsAndWhole {
				pairs = append(pairs, list[2])
			}
		}
		previous = word
	}
	return pairs
}
