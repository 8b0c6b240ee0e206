package alerts

import (
	"fmt"
	"regexp"

	"github.com/stopscope/stopscope/internal/catalog"
)

// growthTemplate gives the number of events that each series counted in a
// window. increase() makes 1.5 of one event and nothing of a series born at 1,
// so it serves only when a counter was reset inside the window. Otherwise the
// count is the last value less the first of these that exists:
//
//  1. The value when the window began, unless the counter was reset right then.
//  2. Zero, if the series has fewer samples than its process, and so was born in the window.
//  3. <unknown>: the series and its process appeared together. The process is
//     either new or back from a gap, and then its totals are old.
const growthTemplate = `
  round(increase(<series>[<window>])) and resets(<series>[<window>]) > 0
  or last_over_time(<series>[<window>]) - (
    <series> offset <window> <= min_over_time(<series>[<window>])
    or 0 * <series> and count_over_time(<series>[<window>])
      < on (job, instance) group_left max by (job, instance) (count_over_time(<processes>[<window>]))
    or <unknown>
  )`

const (
	// fromFirstSample never counts an old event as new. It is exact for a new
	// process that sends zeros, and misses the first sample of any other.
	fromFirstSample = `min_over_time(<series>[<window>])`
	// fromLastKnown misses nothing, but reads days of samples: long enough for a
	// laptop to sleep through a weekend. It is for series that are few.
	fromLastKnown = `last_over_time(<series>[3d] offset <window>) <= min_over_time(<series>[<window>])
    or 0 * min_over_time(<series>[<window>])`
)

func (b *builder) growth(series, window, unknown string) string {
	return fill(fill(growthTemplate, "unknown", unknown),
		"series", series, "window", window, "processes", b.series(catalog.BuildInfo))
}

// An eventCount is a recorded count of events in the last five minutes. Only that
// rule and the one for the last minute read the raw series. Longer windows add up its results, so their cost
// does not depend on the number of instances, models or user labels.
type eventCount struct {
	b    *builder
	name string
}

// The windows of an eventCount.
const (
	oneMinute   = "1m"
	fiveMinutes = "5m"
	quarterHour = "15m"
	halfHour    = "30m"
	oneHour     = "1h"
	sixHours    = "6h"
)

// counted records an eventCount from its expression for five minutes or one.
func (b *builder) counted(name string, recipe func(window string) string) eventCount {
	b.recipes[name] = recipe
	b.record(name+":count"+fiveMinutes, recipe(fiveMinutes))
	return eventCount{b, name}
}

var countName = regexp.MustCompile(`stopscope:(\w+):count` + fiveMinutes)

// derive records an eventCount that is computed from others. The last minute's is the same expression of theirs.
func (b *builder) derive(name, expr string) eventCount {
	return b.counted(name, func(window string) string {
		for _, match := range countName.FindAllStringSubmatch(expr, -1) {
			eventCount{b, match[1]}.over(window)
		}
		return countName.ReplaceAllString(expr, "stopscope:${1}:count"+window)
	})
}

// count records an eventCount of a counter's series.
func (b *builder) count(name string, by labelSet, series string) eventCount {
	return b.counted(name, func(window string) string { return b.sumRaw(by, b.growth(series, window, fromFirstSample)) })
}

// level gives a threshold for each subject that has this count.
func (t eventCount) level(name string) level { return t.b.level(name, t.name+":count"+fiveMinutes) }

// own selects, in a summary's query, the count of the alert's subject.
func (t eventCount) own(window string) string {
	t.over(window)
	return "stopscope:" + t.name + ":count" + window + "<own>"
}

// now selects the last five minutes' count.
func (t eventCount) now(matchers ...string) string {
	return t.b.recorded(t.name+":count"+fiveMinutes, matchers...)
}

// over selects the count in a window, and records it on first use.
func (t eventCount) over(window string) string {
	switch window {
	case fiveMinutes:
		return t.now()
	case oneMinute:
		return t.b.record(t.name+":count"+window, t.b.recipes[t.name](window))
	case quarterHour:
		// A sum, unlike +, does not need all three parts to exist.
		return t.b.record(t.name+":count"+window, fill(`sum without (_part) (
			<now> or label_replace(<now> offset 5m, "_part", "2", "", "") or label_replace(<now> offset 10m, "_part", "3", "", "")
		)`, "now", t.now()))
	default:
		return t.b.record(t.name+":count"+window, t.tiled(window, ""))
	}
}

// tiled adds up one count for every five minutes of the clock, so it is up to five minutes behind.
func (t eventCount) tiled(window, offset string) string {
	return fmt.Sprintf("sum_over_time(%s[%s:5m] %s)", t.now(), window, offset)
}

// seenIn is the condition that there was an event in the last five minutes, or in the given time before them.
func (t eventCount) seenIn(before string) string {
	return fmt.Sprintf("max_over_time(%s[%s]) > 0", t.now(), before)
}

// seenBefore is the condition that there was an event in the hour that ended some time ago.
func (t eventCount) seenBefore(ago string) string {
	return fmt.Sprintf("max_over_time(%s[1h] offset %s) > 0", t.now(), ago)
}
