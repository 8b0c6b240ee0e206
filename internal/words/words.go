// Package words writes figures for people, so that a sum reads the same in a report, a finding and a notification.
package words

import (
	"math"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Dollars rounds to the cent, but never shows as free what was not.
func Dollars(usd float64) string {
	switch text := "$" + humanize.FormatFloat("#,###.##", math.Abs(usd)); {
	case usd > 0 && text == "$0.00":
		return "<$0.01"
	case usd < 0 && text != "$0.00":
		return "-" + text
	default:
		return text
	}
}

// Counted is a number and its noun, as in "1,200 batches".
func Counted[N int | int64](n N, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(int(min(n, 2)), noun, "")
}
