package alerts

import (
	"fmt"
	"strconv"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/summed"
)

// The rules in this file turn counters into events, for a user's own Prometheus. increase() cannot: it makes
// 1.5 of one event, and nothing of a series born at 1. These compare each series with what the previous
// evaluation saw of it, so a late sample or a missed evaluation loses nothing.

// A process with a random instance id leads each series with a zero, and its restart starts new series.
const (
	random   = `instance=~"` + catalog.RandomInstance + `.*"`
	mayReset = `instance!~"` + catalog.RandomInstance + `.*"`
)

const (
	knownTemplate = `
# The processes that the counting knows, and one row with no job that shows that it has run.
group by (<process>) (last_over_time(<processes>[1h]) or <clock>)`

	joinedLateTemplate = `
# The processes that have just come into view with totals that are no news:
(<known> unless last_over_time(<known>[2h] offset 20s)) and on (instance) (
  # one that was asleep and has not started anew,
  last_over_time(<processes>[3d] offset 1h)
    unless on (instance) (max by (instance) (min_over_time(<requests>[1h])) == 0 or <started> > time() - 300)
  # one whose leading zeros never came, one that says it started long ago,
  or max by (instance) (min_over_time(<randomRequests>[1h])) > 0
  or <started> < time() - 3600
  # and, while these rules are new, all but those that have just started.
  or <known> unless on () last_over_time(<known>[2h] offset 5m)
    unless on (instance) (max by (instance) (min_over_time(<requests>[5m])) == 0 or <started> > time() - 300)
)`

	steadyTemplate = `
# The processes that keep their name over a restart, and have been reporting for two minutes.
group by (<process>) (last_over_time(<resettable>[1m]) and last_over_time(<resettable>[1m] offset 1m))`

	seenTemplate = `
# Every counter's last value, with its name in a label. A series that its process has stopped
# reporting was lost in a restart, and is 0 from then on, so that it counts in full when it is born again.
0 * (
  <seenBefore> and on (job, instance) <steady> and on (job, instance) <resettable>
  or <seenBefore> == 0 and on (job, instance) last_over_time(<resettable>[1h])
) unless (
  # A scraped series ends with a stale marker, and a pushed one with two silent minutes.
  <current>
  and <reported>
)
or <latest>`

	increaseTemplate = `
sum without (instance) (
  # All of a series that has dipped since the previous evaluation, and so was reset, even if it is past its old value.
  <seen> and on () last_over_time(<clock>[1h] offset 1ms) < time() - 14.99
    and min_over_time(sum without () (<lastSecond>)[15s:1s])
      < <seenBefore>
  # Else what it has gained since then,
  or <seen> - last_over_time(<seen>[2h] offset 1ms) >= 0
  # or all of it, if it is new or lower.
  or <seen> unless on (job, instance) <joinedLate>
)`
)

func (b *builder) sumCounters() {
	var names []string
	for _, s := range summed.All {
		if s.Operation == summed.Increase {
			names = append(names, s.Source)
		}
	}
	counters, info := "__name__=~"+strconv.Quote(oneOf(names)), catalog.BuildInfo.Prom()
	// Arithmetic drops a series' name, so it moves to a label.
	withName := func(format string, matchers ...string) string {
		series := fmt.Sprintf(format, b.named("", append([]string{counters}, matchers...)...))
		return `label_replace(` + series + `, "_counter", "$1", "__name__", "(.+)")`
	}
	t := terms{
		"process": b.perJob.with("instance").String(), "processes": b.named(info), "resettable": b.named(info, mayReset),
		"requests": b.named(catalog.Requests.Prom()), "randomRequests": b.named(catalog.Requests.Prom(), random),
		"started": b.named("process_start_time_seconds"), "clock": b.clock(b.sums, summed.Clock),
		"latest": withName("last_over_time(%s[1h])"), "current": withName("%s", mayReset),
		"reported": withName("last_over_time(%s[2m])", mayReset), "lastSecond": withName("last_over_time(%s[1s])", mayReset),
		"seen": b.named("stopscope:counter:seen"), "seenBefore": "last_over_time(" + b.named("stopscope:counter:seen", mayReset) + "[2h] offset 1ms)",
	}
	t["steady"] = b.record(b.sums, "process:steady", t.fill(steadyTemplate))
	b.record(b.sums, "counter:seen", t.fill(seenTemplate))
	// A first export may land between two rules. So these come after the counters, and a process stays late for two evaluations.
	t["known"] = b.record(b.sums, "process:known", t.fill(knownTemplate))
	t["joinedLate"] = b.record(b.sums, "process:joined_late", t.fill(joinedLateTemplate))
	b.record(b.sums, "counter:gained", t.fill(increaseTemplate))

	for _, s := range summed.All {
		expr := fmt.Sprintf("%s without (instance) (%s)", s.Operation, gauge(b.named(s.Source)))
		if s.Operation == summed.Increase {
			expr = "sum without (_counter) (" + b.ofJobs("stopscope:counter:gained", "_counter="+strconv.Quote(s.Source)) + ")"
			if !s.KeepsZeros() {
				expr += " > 0"
			}
		}
		b.add(b.sums, rule{Record: s.Name, Expr: expr})
	}
}
