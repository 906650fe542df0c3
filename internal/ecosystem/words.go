package ecosystem

import (
	"encoding/json"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
)

// Stem returns a file's name without its ending.
func Stem(file string) string { return strings.TrimSuffix(path.Base(file), path.Ext(file)) }

// HasWord reports whether a text has a word that is not part of a longer one.
func HasWord(content, word string) bool {
	inWord := func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
	for from := 0; word != ""; {
		at := strings.Index(content[from:], word)
		if at < 0 {
			break
		}
		at += from
		before, _ := utf8.DecodeLastRuneInString(content[:at])
		after, _ := utf8.DecodeRuneInString(content[at+len(word):])
		if !inWord(before) && !inWord(after) {
			return true
		}
		from = at + 1
	}
	return false
}

// NamesClass is Sides.Imports for a language in which a file is named after its class.
func NamesClass(files *Files, from, to string) bool { return HasWord(files.Read(from), Stem(to)) }

// Table is a decoded manifest, or a part of one. What a manifest lacks, or has in another form, is empty.
type Table map[string]any

// JSON decodes a manifest. One that does not parse is empty.
func JSON(content string) (t Table) {
	_ = json.Unmarshal([]byte(content), &t)
	return t
}

// TOML decodes a manifest. One that does not parse is empty.
func TOML(content string) (t Table) {
	_ = toml.Unmarshal([]byte(content), &t)
	return t
}

// Table returns the table that some keys lead to.
func (t Table) Table(keys ...string) Table {
	for _, key := range keys {
		t, _ = t[key].(map[string]any)
	}
	return t
}

// Tables returns the tables in the list at a key.
func (t Table) Tables(key string) (tables []Table) {
	list, _ := t[key].([]any)
	for _, item := range list {
		if table, ok := item.(map[string]any); ok {
			tables = append(tables, table)
		}
	}
	return tables
}

// Text returns the string at a key.
func (t Table) Text(key string) string {
	s, _ := t[key].(string)
	return s
}

// Texts returns every string in the value at a key, however deep, in no fixed order.
func (t Table) Texts(key string) []string { return texts(t[key]) }

func texts(value any) (all []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case []any:
		for _, item := range value {
			all = append(all, texts(item)...)
		}
	case map[string]any:
		for _, item := range value {
			all = append(all, texts(item)...)
		}
	}
	return all
}
