// Package tokens estimates what text costs a chat model, without that model's tokenizer.
package tokens

import "github.com/fathom/fathom/internal/text"

// Source code runs at three to four bytes a token in common tokenizers, and CJK text at two to three.
// The low end keeps a budget from being overrun.
const bytesPerToken = 3

// Count estimates the tokens in s.
func Count(s string) int { return (len(s) + bytesPerToken - 1) / bytesPerToken }

// Clip cuts the middle out of s so that it counts at most budget tokens.
func Clip(s string, budget int) string { return text.Clip(s, budget*bytesPerToken) }
