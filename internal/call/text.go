package call

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Limits on what a caller or an upstream can put in one record.
const (
	// MaxTextLength is in bytes.
	MaxTextLength = 256
	MaxLabels     = 32
)

// CleanText makes a value from outside fit for a record: valid UTF-8, with no control characters, and not too long.
func CleanText(s string) string {
	plain := len(s) <= MaxTextLength
	for i := 0; plain && i < len(s); i++ {
		plain = ' ' <= s[i] && s[i] <= '~'
	}
	if plain {
		return s
	}
	var clean strings.Builder
	for _, r := range s {
		if unicode.IsControl(r) {
			r = utf8.RuneError
		}
		if clean.Len()+utf8.RuneLen(r) > MaxTextLength {
			break
		}
		clean.WriteRune(r)
	}
	return clean.String()
}
