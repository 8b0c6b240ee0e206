package alerts

import (
	"fmt"
	"time"

	"github.com/stopscope/stopscope/internal/alertdef"
)

// shareOf gives the measures of an alert on a share: its own calls as <bad>, all of them as <all>, and <share>.
func (b *builder) shareOf(a *alertdef.Alert) measures {
	bad, all, lately := b.count(a.Events, b.eventsOf(a)), b.requests(), b.exposed()
	if a.Layer == alertdef.Model {
		all, lately = b.completed(), b.completed()
	}
	share := b.recording(a.Events+":share", func(window string) string {
		if window == "1m" || window == "5m" {
			return bad(window) + " / " + lately(window)
		}
		return bad(window) + " / " + all(window)
	})
	return measures{"bad": bad, "all": all, "share": share, "completed": b.completed()}
}

// beyondChance asks for two standard deviations more events than a share would give on
// average. That is a wide margin on thin traffic and next to none on heavy traffic.
func (m measures) beyondChance(share level, window string) string {
	return terms{"bad": m["bad"](window), "expected": share.String() + " * " + m["all"](window)}.fill("<bad> > <expected> + 2 * sqrt(<expected>)")
}

const lastingTemplate = `
# Above the threshold now, and for <before> of the last <window> (with "for", <lasts>),
<share:5m> > <threshold>
  and count_over_time((<share:5m> > <threshold>)[<window>:10s]) >= <evaluations>
  # by more than chance explains,
  and <bad:15m> >= 5
  and <beyondChance>
  # and still so in the last minute or two.
  and max_over_time(<share:1m>[30s]) > <threshold>`

// lasting asks for most of its time in the condition, and little in "for", which would need an event in every minute.
func (b *builder) lasting(a *alertdef.Alert, m measures) string {
	threshold, before := b.threshold(a), a.Lasts-a.For
	return m.fill(lastingTemplate, terms{
		"threshold": threshold.String(), "before": duration(before), "lasts": duration(a.Lasts), "window": duration(before * 3 / 2),
		"evaluations": number(before.Seconds() / 10), "beyondChance": m.beyondChance(threshold, "15m"),
	})
}

// The failures of a blip of half a minute have left the last minute before the offset and "for" have passed.
const (
	blip           = 110 * time.Second
	outageTemplate = `
# An outage: nearly all of the last minute failed so, and it is no blip.
<share:1m> > <most> and <bad:1m> >= 2
  and <bad:5m> offset <before> >= 3 and <share:5m> offset <before> > 0.02`
)

func (b *builder) outage(a *alertdef.Alert, m measures) string {
	return m.fill(outageTemplate, terms{"most": b.threshold(a).atLeast(0.75).String(), "before": duration(blip - a.For)})
}

// Stray errors of another class, during an outage, stay far below a quarter.
const onlyFailuresTemplate = `
# Five such failures, in 5 minutes or within an hour, and no call has completed lately.
<share:5m> > <most> and (
  <bad:5m> >= 5
  or sum_over_time((<bad:5m> and <share:5m> > 0.25 unless <completed:5m>)[1h:5m]) >= 5
    unless <completed:15m>
) unless last_over_time(<completed:5m>[2m])`

// onlyFailures serves traffic that is too thin for a share.
func (b *builder) onlyFailures(a *alertdef.Alert, m measures) string {
	return m.fill(onlyFailuresTemplate, terms{"most": b.threshold(a).atLeast(0.25).String()})
}

// latch records the last news: the value of raise, which must be above 0, or 0 for lower.
// It returns a condition that goes on holding while there is no news, as between sparse calls.
func (b *builder) latch(name, raise, lower string) string {
	state := b.record(b.fast, name+":latch", raise+"\n# A completed call resets it.\nor 0 * "+lower)
	return fmt.Sprintf("last_over_time(%s[3h]) > 0", state)
}

func (b *builder) thinTraffic(a *alertdef.Alert, m measures) string {
	return "\n# Or, on thin traffic, nothing but such failures: see the latch above.\nor " + b.latch(a.Events, b.onlyFailures(a, m), m["completed"]("1m"))
}

func (b *builder) shareOfAnswers(a *alertdef.Alert) string { return b.lasting(a, b.shareOf(a)) }

func (b *builder) shareOfRequests(a *alertdef.Alert) string {
	m := b.shareOf(a)
	return b.outage(a, m) + "\nor\n" + b.lasting(a, m) + b.thinTraffic(a, m)
}

// oneEvent looks back 20 minutes, since a record can come 15 minutes late and is dated at its own time.
func (b *builder) oneEvent(a *alertdef.Alert) string {
	events := b.count(a.Events, b.eventsOf(a))("20m")
	return "# One such error in 20 minutes. With no calls at all, it holds for 3 hours more.\n" +
		b.latch(a.Events, events, b.completed()("15m"))
}
