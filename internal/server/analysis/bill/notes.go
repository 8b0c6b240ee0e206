package bill

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/stopscope/stopscope/internal/words"
)

type workspaceFacts struct {
	// defaultID is the log's name for the default workspace, if it was found.
	defaultID string
	// unbilled are in the log and not in the reports.
	unbilled []string
	// several is set if the bill has other workspaces than the default.
	several bool
}

// notes says what a reader must know to act on the figures.
func notes(r *Reconciliation, s *seen, workspaces workspaceFacts, ongoing bool) []string {
	sentences := []string{}
	say := func(applies bool, format string, args ...any) {
		if applies {
			sentences = append(sentences, fmt.Sprintf(format, args...))
		}
	}
	say(ongoing, "The month is not over, and Anthropic's reports lag by about 5 minutes.")
	say(len(r.PartialDays) > 0, "The log covers these days only in part, or not at all, so more of their traffic is unseen: %s.", dayRanges(r.PartialDays))
	say(!s.totalsBefore.IsZero(), "Before %s only daily totals are left. They do not tell searches, free refusals or US inference apart, so some dollars may be under price that belong under unseen, or the reverse.",
		s.totalsBefore.Format(time.DateOnly))
	say(cents(s.keptUSD) != 0, "%s could not be priced anew, and is as stored.", words.Dollars(s.keptUSD))
	say(r.UnseenTokens > 0, "Of %s, free refusals could explain %s, and interrupted calls %s if they were as long as usual.",
		words.Counted(r.UnseenTokens, "unseen token"), humanize.Comma(r.FreeRefusalTokens), humanize.Comma(r.InterruptedTokens))
	say(r.UnseenTokens < 0, "The log has %s more than were billed. It may hold another organization's calls, or batches that ran in the month before.", words.Counted(-r.UnseenTokens, "token"))

	var unpriced []string
	for _, name := range slices.Sorted(maps.Keys(s.models)) {
		if s.models[name].unpriced > 0 {
			unpriced = append(unpriced, name)
		}
	}
	say(unpriced != nil, "The estimate lacks a price for %s, so that cost is under price. Add it to a file, and give --prices.", english.OxfordWordSeries(unpriced, "and"))
	if d := r.Discount; d != nil && cents(r.PriceUSD) != 0 {
		say(*d > 0 && *d < 1, "A discount of %s%% would close the price gap%s: put discounts: {anthropic: %s} in the file that you give --prices.",
			humanize.FtoaWithDigits(withoutDust(*d*100), 4), map[bool]string{true: " of the other models"}[unpriced != nil], humanize.Ftoa(*d))
		say(*d <= 0 && unpriced == nil, "No discount would close the price gap: the billed rates are %s%% above the undiscounted ones.", humanize.FtoaWithDigits(withoutDust(-*d*100), 2))
	}

	say(workspaces.defaultID != "", "%s is taken for the default workspace.", workspaces.defaultID)
	say(len(workspaces.unbilled) > 0, "The bill does not have %s. To leave out another organization's calls, give workspace!=ID.", english.OxfordWordSeries(workspaces.unbilled, "or"))
	say(workspaces.several && cents(s.unplacedUSD) != 0, "Calls for %s named no workspace, and are in the default one's rows.", words.Dollars(s.unplacedUSD))
	say(cents(s.priorityUSD) != 0, "Priority Tier calls for %s are left out, as they are from the cost report.", words.Dollars(s.priorityUSD))
	return sentences
}

// dayRanges joins days that follow each other, as in "2026-11-01 to 2026-11-04, 2026-11-20".
func dayRanges(days []string) string {
	var ranges []string
	var previous time.Time
	for _, name := range days {
		at, _ := time.Parse(time.DateOnly, name)
		if last := len(ranges) - 1; at.Sub(previous) == day {
			ranges[last] = ranges[last][:len(time.DateOnly)] + " to " + name
		} else {
			ranges = append(ranges, name)
		}
		previous = at
	}
	return strings.Join(ranges, ", ")
}

func cents(usd float64) int64 { return int64(math.Round(usd * 100)) }
