package alerts

import (
	"fmt"
	"strings"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/promq"
	"github.com/stopscope/stopscope/internal/summed"
)

// The rules in this file record what the dashboards read. They count by comparing each series with
// what the previous evaluation saw of it, so a late sample or a missed evaluation loses nothing.

const sumsInterval = "1m"

// A process with a random instance id leads each series with a zero, and its restart starts new series.
const (
	random   = `instance=~"` + catalog.RandomInstance + `.*"`
	mayReset = `instance!~"` + catalog.RandomInstance + `.*"`
)

// joinedLateTemplate finds the processes that have just come into view with totals that are no news:
// one that was asleep, one whose zeros never came, one that says it started long ago, and all when the rules are new.
const joinedLateTemplate = `
  (<seen> unless last_over_time(<seen>[3h] offset 1ms)) and on (instance) (
    last_over_time(<processes>[3d] offset 1h)
    or max by (instance) (min_over_time(<requests>[1h])) > 0
    or <started> < time() - 3600
    or <seen> unless on () last_over_time(<clock>[3h] offset 5m)
  )`

// seenTemplate is a counter's last value. One that its process has stopped reporting was lost in a
// restart, and is 0 from then on, so that it counts in full when it is born again.
const seenTemplate = `
  0 * (<missing>) and on (job, instance) <steady>
  or (<missing>) == 0 and last_over_time(<resettable>[1h])
  or last_over_time(<series>[1h])`

// increaseTemplate takes the first of these that applies:
//
//  1. The counter was reset in the minute since the previous evaluation: its value, and what it had gained before.
//  2. It has grown: the difference.
//  3. It is new, and its process joined late: what it gained in the last five minutes.
//  4. It is new, or was reset earlier: its value.
const increaseTemplate = `
  (<seen> + ((max_over_time(<resettable>[1m]) > <seen>) - <resettableBefore> > 0) or <seen>)
    and min_over_time(<resettable>[1m]) < <resettableBefore> and on () <aMinuteAgo>
  or <seen> - <before> >= 0
  or <seen> - (<series> offset 5m or min_over_time(<series>[5m]) or <seen>) >= 0 and on (job, instance) <joinedLate>
  or <seen>`

func previous(selector string) string { return "last_over_time(" + selector + "[3h] offset 1ms)" }

func (b *builder) sums() {
	perProcess, processes := b.perJob.with("instance"), b.series(catalog.BuildInfo)
	clock := b.clock("vector(time())")
	joinedLate := b.record("process:joined_late", fill(joinedLateTemplate,
		"seen", b.record("process:seen", fmt.Sprintf("group by (%s) (last_over_time(%s[1h]))", perProcess, processes)),
		"processes", processes, "requests", b.series(catalog.Requests, random), "started", b.named("process_start_time_seconds"), "clock", clock))
	steady := b.record("process:steady", fmt.Sprintf("group by (%s) (last_over_time(%[2]s[1m]) and last_over_time(%[2]s[1m] offset 1m))",
		perProcess, b.series(catalog.BuildInfo, mayReset)))

	for _, s := range summed.All {
		if s.Operation != summed.Increase {
			b.recordAs(s.Name, b.gauge(s))
			continue
		}
		seen := strings.TrimSuffix(s.Name, string(summed.Increase)) + "seen"
		parts := []string{
			"series", b.named(s.Source), "resettable", b.named(s.Source, mayReset),
			"seen", b.named(seen), "before", previous(b.named(seen)), "resettableBefore", previous(b.named(seen, mayReset)),
			"missing", previous(b.named(seen, mayReset)) + " unless last_over_time(" + b.named(s.Source, mayReset) + "[2m])",
			"steady", steady, "joinedLate", joinedLate, "aMinuteAgo", previous(clock) + " < time() - 59.99",
		}
		b.recordAs(seen, fill(seenTemplate, parts...))
		b.recordAs(s.Name, sumIncreases(s, fill(increaseTemplate, parts...)))
	}
}

// clock records the time under the selector's fixed labels, and returns its selector.
func (b *builder) clock(expr string) string {
	for _, matcher := range b.pinned {
		name, quoted, _ := strings.Cut(matcher, "=")
		expr = fmt.Sprintf(`label_replace(%s, %q, %s, "", "")`, expr, name, strings.ReplaceAll(quoted, "$", "$$"))
	}
	b.recordAs(summed.Clock, expr)
	return promq.Select(summed.Clock, b.pinned...)
}

// gauge leaves out a pushed series that has ended, which gets no stale marker.
func (b *builder) gauge(s summed.Series) string {
	return fmt.Sprintf("%s without (instance) (%[2]s and last_over_time(%[2]s[2m]))", s.Operation, b.named(s.Source))
}

func sumIncreases(s summed.Series, increases string) string {
	if s.KeepsZeros() {
		return "sum without (instance) (" + increases + ")"
	}
	return "sum without (instance) (" + increases + ") > 0"
}

// pastIncreaseTemplate is increaseTemplate for samples that have all arrived, which needs no memory of its own.
const pastIncreaseTemplate = `
  <last> + ((max_over_time(<series>[1m]) > <last>) - <before> > 0) and min_over_time(<series>[1m]) < <before>
  or <last> and min_over_time(<series>[1m]) < <before>
  or <last> - <before>
  or <last> - min_over_time(<series>[1m]) and on (job, instance) (
    (last_over_time(<processes>[1m]) unless last_over_time(<processes>[1h] offset 1m)) and (
      last_over_time(<randomProcesses>[1m]) or last_over_time(<processes>[3d] offset 1h)
      or last_over_time(<processes>[1m]) unless on () last_over_time(<processes>[3d] offset 5m)
    )
  )
  or <last>`

const backfillHeader = `# Written by "exporter generate", for "promtool tsdb create-blocks-from rules". See docs/upgrading.md.
# It gives the dashboards the history from before rules.yaml recorded their series. Do not load it into a server.
`

// Backfill returns rules with which promtool can record the dashboards' series for the time before
// those of [Rules] first ran. They give nothing from then on, so no event is counted twice.
func Backfill(cfg Config) ([]byte, error) {
	selector, err := promq.ParseSelector(cfg.Selector)
	if err != nil {
		return nil, err
	}
	b := newBuilder(cfg, selector)
	processes := b.series(catalog.BuildInfo)
	// The first evaluation of the live rules counts the five minutes before it.
	untilLive := " unless on () last_over_time(" + promq.Select(summed.Clock, b.pinned...) + "[30d] offset -299999ms)"
	b.clock("time() * group(" + processes + ")" + untilLive)
	for _, s := range summed.All {
		expr := b.gauge(s)
		if series := b.named(s.Source); s.Operation == summed.Increase {
			expr = sumIncreases(s, fill(pastIncreaseTemplate, "series", series, "processes", processes, "randomProcesses", b.series(catalog.BuildInfo, random),
				"last", "last_over_time("+series+"[1m])", "before", "last_over_time("+series+"[1h] offset 1m)"))
		}
		b.recordAs(s.Name, expr+untilLive)
	}
	return b.file(backfillHeader, b.group(summed.RuleGroup, sumsInterval))
}
