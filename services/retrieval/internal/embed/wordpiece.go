package embed

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/fathom/fathom/internal/text"
)

const (
	maxTokens = 512
	// maxTextBytes is far more than maxTokens need. It bounds the cost of normalising.
	maxTextBytes = 16 << 10
)

// wordPiece is a BERT tokenizer, as a Hugging Face tokenizer.json describes it.
type wordPiece struct {
	vocabulary map[string]int32
	// ascii has the id of each one-byte token, or -1. Half of code's tokens are such, and this is faster than the map.
	ascii [256]int32
	// size is one more than the largest id.
	size         int
	continuation string
	maxWordRunes int

	lowercase, stripAccents, splitChinese bool
	// added holds the tokens that are matched before a text is split, and with an id of -1 their proper prefixes.
	added map[string]addedToken
}

type addedToken struct {
	ID         int32  `json:"id"`
	Content    string `json:"content"`
	SingleWord bool   `json:"single_word"`
	Special    bool   `json:"special"`
}

// step is a normalizer or a pre-tokenizer.
type step struct {
	Type          string `json:"type"`
	Lowercase     bool   `json:"lowercase"`
	StripAccents  *bool  `json:"strip_accents"`
	SplitChinese  bool   `json:"handle_chinese_chars"`
	Normalizers   []step `json:"normalizers"`
	PreTokenizers []step `json:"pretokenizers"`
}

func parseWordPiece(data []byte) (*wordPiece, error) {
	var file struct {
		Added        []addedToken `json:"added_tokens"`
		Normalizer   step         `json:"normalizer"`
		PreTokenizer step         `json:"pre_tokenizer"`
		Model        struct {
			Type         string           `json:"type"`
			Continuation string           `json:"continuing_subword_prefix"`
			MaxWordRunes int              `json:"max_input_chars_per_word"`
			Vocabulary   map[string]int32 `json:"vocab"`
		} `json:"model"`
	}
	err := json.Unmarshal(data, &file)
	if kind := file.Model.Type; kind != "" && kind != "WordPiece" {
		return nil, fmt.Errorf("it is a %s tokenizer, and only WordPiece is supported", kind)
	} else if err != nil {
		return nil, err
	}
	w := &wordPiece{
		vocabulary: file.Model.Vocabulary, continuation: file.Model.Continuation,
		maxWordRunes: cmp.Or(file.Model.MaxWordRunes, 100), added: map[string]addedToken{},
	}
	if err := w.configure(file.Normalizer, file.PreTokenizer); err != nil {
		return nil, err
	}
	for c := range w.ascii {
		w.ascii[c] = -1
	}
	var lowest int32
	for token, id := range w.vocabulary {
		if len(token) == 1 {
			w.ascii[token[0]] = id
		}
		lowest, w.size = min(lowest, id), max(w.size, int(id)+1)
	}
	for _, t := range file.Added {
		lowest, w.size = min(lowest, t.ID), max(w.size, int(t.ID)+1)
		w.addToken(t)
	}
	if lowest < 0 || len(w.vocabulary) == 0 {
		return nil, errors.New("its vocabulary is empty or has a negative id")
	}
	return w, nil
}

// configure refuses a step that it does not implement, since ignoring one would give wrong vectors without a sign.
func (w *wordPiece) configure(steps ...step) error {
	for _, s := range steps {
		switch s.Type {
		case "", "BertPreTokenizer":
		case "Sequence":
			if err := w.configure(append(s.Normalizers, s.PreTokenizers...)...); err != nil {
				return err
			}
		case "Lowercase":
			w.lowercase = true
		case "BertNormalizer":
			w.lowercase, w.splitChinese = w.lowercase || s.Lowercase, s.SplitChinese
			w.stripAccents = *cmp.Or(s.StripAccents, &s.Lowercase)
		default:
			return fmt.Errorf("its step %q is not supported", s.Type)
		}
	}
	return nil
}

func (w *wordPiece) addToken(t addedToken) {
	content := w.normalize(t.Content)
	if t.Special || content == "" {
		return
	}
	w.added[content] = t
	for i := 1; i < len(content); i++ {
		if _, ok := w.added[content[:i]]; !ok {
			w.added[content[:i]] = addedToken{ID: -1}
		}
	}
}

// normalize drops control characters, makes all white space a space, and folds as the tokenizer asks.
func (w *wordPiece) normalize(s string) string {
	if w.stripAccents {
		s = norm.NFD.String(s)
	}
	b := make([]byte, 0, len(s))
	for _, r := range s {
		if w.lowercase {
			r = unicode.ToLower(r)
		}
		switch {
		case r >= ' ' && r < unicode.MaxASCII:
			b = append(b, byte(r))
		case r == '\t', r == '\n', r == '\r', unicode.Is(unicode.Z, r):
			b = append(b, ' ')
		case r == utf8.RuneError, unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co), w.stripAccents && unicode.Is(unicode.Mn, r):
		case w.splitChinese && r >= 0x3400 && unicode.Is(unicode.Han, r):
			b = append(utf8.AppendRune(append(b, ' '), r), ' ')
		default:
			b = utf8.AppendRune(b, r)
		}
	}
	return string(b)
}

// encode returns the first maxTokens ids of s. Unknown words are dropped, and no special token is added.
func (w *wordPiece) encode(s string) []int32 {
	s = w.normalize(text.Head(s, maxTextBytes))
	ids := make([]int32, 0, min(len(s)/2, maxTokens))
	word := 0
	for i := 0; i < len(s) && len(ids) < maxTokens; {
		r, size := utf8.DecodeRuneInString(s[i:])
		if id, n := w.matchAdded(s, i); n > 0 {
			ids, word, size = append(w.appendPieces(ids, s[word:i]), id), i+n, n
		} else if r == ' ' || isPunctuation(r) {
			ids, word = w.appendPieces(ids, s[word:i]), i+size
			ids = w.appendPieces(ids, strings.TrimLeft(s[i:word], " "))
		}
		if i += size; i == len(s) {
			ids = w.appendPieces(ids, s[word:])
		}
	}
	return ids[:min(len(ids), maxTokens)]
}

// matchAdded returns the longest added token at s[at:], and its length.
func (w *wordPiece) matchAdded(s string, at int) (id int32, length int) {
	if len(w.added) == 0 {
		return 0, 0
	}
	before, _ := utf8.DecodeLastRuneInString(s[:at])
	for end := at + 1; end <= len(s); end++ {
		t, ok := w.added[s[at:end]]
		if !ok {
			break
		}
		after, _ := utf8.DecodeRuneInString(s[end:])
		if t.ID >= 0 && (!t.SingleWord || !isWordRune(before) && !isWordRune(after)) {
			id, length = t.ID, end-at
		}
	}
	return id, length
}

func isWordRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

func isPunctuation(r rune) bool {
	if r < utf8.RuneSelf {
		return r > ' ' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z')
	}
	return unicode.IsPunct(r)
}

// appendPieces covers word with the longest pieces first. A word that cannot be covered adds nothing.
func (w *wordPiece) appendPieces(ids []int32, word string) []int32 {
	if len(word) > w.maxWordRunes && utf8.RuneCountInString(word) > w.maxWordRunes {
		return ids
	}
	if len(word) == 1 && w.ascii[word[0]] >= 0 {
		return append(ids, w.ascii[word[0]])
	}
	start, prefix := len(ids), ""
	piece := make([]byte, 0, 128)
	for word != "" {
		piece = append(append(piece[:0], prefix...), word...)
		n := len(word)
		for ; n > 0; n-- {
			if n < len(word) && !utf8.RuneStart(word[n]) {
				continue
			}
			if id, ok := w.vocabulary[string(piece[:len(prefix)+n])]; ok {
				ids = append(ids, id)
				break
			}
		}
		if n == 0 {
			return ids[:start]
		}
		word, prefix = word[n:], w.continuation
	}
	return ids
}
