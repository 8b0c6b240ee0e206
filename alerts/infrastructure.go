package alerts

import (
	"github.com/stopscope/stopscope/internal/alertdef"
	"github.com/stopscope/stopscope/internal/catalog"
)

// The objective allows some errors in 30 days. A burn rate of 1 uses them up on the last day. At 14.4 an
// hour takes 2% of them; at 6, six hours take 5%; at 2, they last 15 days. Each long window has a short one,
// which ends the alert soon after the errors. Two calls that fail with both of their retries are six errors.
const fastBurnTemplate = `
# The objective is <objective> unless it is overridden, and the errors that it allows are the budget.
# The value is the last minute's share after a steep rise, and else that of 5 minutes.
(<share:1m> > 1.5 * <share:5m> and <bad:1m> >= 5 or <share:5m>)
  and (
    # Eight errors are over a quarter of 5 minutes' requests,
    <share:5m> > 0.25 and <bad:5m> >= 8
    # or the error budget burns 14.4 times too fast for an hour,
    or <share:5m> > <burn14> and <bad:5m> >= 3 and <bad:1h> >= 5
      and <hour>
    # or 6 times too fast for six hours.
    or <share:15m> > <burn6> and <bad:15m> >= 5 and <share:5m> > <allowed>
      and <sixHours>
  )
  # The last minute is bad too, by more than stray errors, and it is no blip.
  and <share:1m> > <allowed> and <share:1m> > 0.5 * <share:5m> and <bad:1m> >= 2
  and <bad:5m> offset <before> >= 3 and <share:5m> offset <before> > <begun>`

func (b *builder) fastBurn(a *alertdef.Alert) string {
	m, allowed := b.shareOf(a), b.threshold(a)
	burn14, burn6 := allowed.times(14.4, 0.25), allowed.times(6, 0.25)
	return m.fill(fastBurnTemplate, terms{
		"objective": number(b.cfg.Objective), "allowed": allowed.String(), "burn14": burn14.String(), "burn6": burn6.String(),
		"hour": m.beyondChance(burn14, "1h"), "sixHours": m.beyondChance(burn6, "6h"),
		"before": duration(blip - a.For), "begun": allowed.times(2, 0.025).String(),
	}) + b.thinTraffic(a, m)
}

const slowBurnTemplate = `
# The error budget burns twice too fast, over the last hour and over six,
<share:1h> > <burn2> and <share:1h> offset <before> > <burn2> and <bad:1h> >= 5
  and <sixHours>
  # and still in the last minute or two.
  and max_over_time(<share:1m>[30s]) > <allowed>
  # An outage that has paged stays in the long windows, and is no news.
  unless on (<by>) last_over_time(<paging>[1h])`

func (b *builder) slowBurn(a *alertdef.Alert) string {
	m, allowed := b.shareOf(a), b.threshold(a)
	burn2 := allowed.times(2, 0.25)
	return m.fill(slowBurnTemplate, terms{
		"allowed": allowed.String(), "burn2": burn2.String(), "sixHours": m.beyondChance(burn2, "6h"), "before": duration(a.Lasts - a.For),
		"by": b.perGroup.String(), "paging": b.active(alertdef.InfrastructureErrors, firing),
	})
}

const (
	// One wave of cancellations is a shutdown, or someone pressing Ctrl-C.
	givingUpTemplate = `
# Callers keep giving up on a model that stays silent, and it completes next to nothing.
<stalls:5m> >= 5 and <stalls:1m> and <stalls:5m> offset 70s
  unless <answers:2m> > 0.1 * <stalls:5m>
# Or that happens on thin traffic: see the first latch above.
or <thin>
# Or the job's calls hang, and nobody has given up yet: see the second.
or <inFlight> > 0 and <hanging>`

	thinStallTemplate = `
# Callers gave up five times within an hour, in more than one wave, and the model has completed nothing lately.
sum_over_time((<stalls:5m> unless <answers:5m>)[1h:5m]) >= 5
  and <stalls:5m> and last_over_time(<stalls:5m>[1h] offset 5m)
  unless <answers:15m>`

	// Long calls that start together look like a stall, so calls must still be piling up, or never have paused before.
	hangingTemplate = `
# Just after a gap in the data, the calls that ended in it may still be on their way.
<inFlight> and last_over_time(<inFlight>[1m] offset 90s) and (
  # A job that ended ten calls in 5 minutes has since ended next to none, while five wait,
  <inFlight> >= 5 and <ended:5m> offset 3m >= 10 and <ended:150s> <= 0.01 * <ended:5m> offset 3m
    and (<inFlight> > <inFlight> offset 150s or min_over_time(<ended:1m>[30m] offset 3m) > 0 and <ended:1m> offset 33m)
  # or a busy job none for 10 minutes, while three wait,
  or min_over_time(<inFlight>[10m]) >= 3 and <inFlight> offset 10m >= 3
    and max_over_time(<ended:5m>[5m]) == 0 and sum_over_time(<ended:5m>[1h:5m]) >= 50
  # or any job none for 30 minutes, while two wait.
  or min_over_time(<inFlight>[30m]) >= 2 and <inFlight> offset 30m >= 2 and max_over_time(<ended:5m>[25m]) == 0
)
  # Calls that fail fast also keep some in flight. Once callers give up, the alert names the model instead.
  unless <errors> >= <inFlight>
  unless <givenUp> >= 2`

	endedTemplate = `
# Requests that completed, or that their caller stopped while the answer was flowing.
<either> - <stalled>
or <either>
or 0 * <inFlight>`
)

func (b *builder) callsStalled(a *alertdef.Alert) string {
	inFlight, stalled := b.inFlight(), b.events(b.perGauge, catalog.Stalls, live)
	either := b.outcomes(b.perGauge, catalog.Outcome.Prom()+`=~"completed|canceled"`)
	m := measures{
		"stalls": b.count(a.Events, b.eventsOf(a)), "answers": b.answers(),
		"ended": b.recording("ended:count", func(window string) string {
			return terms{"either": either(window), "stalled": stalled(window), "inFlight": inFlight}.fill(endedTemplate)
		}),
	}
	// Any model's answer resets it, since the cure is to move to another.
	moved := m.fill("last_over_time(<stalls:5m>[3h]) and on (<by>) <completed>", terms{"by": b.perGroup.String(), "completed": b.completed()("1m")})
	thin := b.latch(a.Events, m.fill(thinStallTemplate, nil), moved)
	hanging := b.latch("hanging", m.fill(hangingTemplate, terms{
		"inFlight": inFlight, "errors": b.events(b.perGauge, catalog.Errors, live)("5m"), "givenUp": stalled("2m"),
	}), b.perGauge.sum(b.completed()("1m")))
	return m.fill(givingUpTemplate, terms{"thin": thin, "hanging": hanging, "inFlight": inFlight})
}

func (b *builder) perModel() labelSet { return b.perGroup.with(catalog.Model.Prom()) }

func (b *builder) answerEvents() measure {
	return b.events(b.perModel(), catalog.Requests, live, is(catalog.Outcome, "completed"))
}

func (b *builder) answers() measure {
	return b.recording("answers:count", b.outcomes(b.perModel(), is(catalog.Outcome, "completed")))
}

// One call that took very long has left the window before "for" has passed.
const slowTemplate = `
# Each output token takes far longer than usual, which longer answers do not explain,
<perToken:5m> / <usualPerToken> > <factor>
  # and each answer takes longer too, which shorter ones do not.
  and <seconds:5m> / <answers:5m> > 1.5 * <usualPerAnswer> and <answers:5m> >= 5
  # The last minute was not quick again.
  unless <perToken:1m> < 1.5 * <usualPerToken>`

func (b *builder) slowResponses(a *alertdef.Alert) string {
	seconds := b.events(b.perModel(), catalog.AnswerTime, live)
	tokens := b.events(b.perModel(), catalog.Tokens, live, is(catalog.TokenType, "output"), isNot(catalog.TokenKind, "interrupted"))
	m := measures{
		"seconds": b.recording("answer_seconds:sum", seconds), "answers": b.answers(),
		"perToken": b.recording("seconds_per_token:mean", func(window string) string { return seconds(window) + "\n  / (" + tokens(window) + " > 0)" }),
	}
	perAnswer := b.usual(a, "seconds_per_answer", seconds(pastDay)+"\n  / ("+b.answerEvents()(pastDay)+" >= 100)")
	perToken := b.usual(a, "seconds_per_token", seconds(pastDay)+"\n  / ("+tokens(pastDay)+" > 0)")
	return m.fill(slowTemplate, terms{"usualPerToken": perToken, "usualPerAnswer": perAnswer, "factor": number(a.Threshold)})
}

// pastDay ends before an incident that has not yet been noticed can have begun.
const pastDay = "1d offset 15m"

const usualTemplate = `
# An incident soon is its own past, so this stands still while the alert is active, for a day at most.
<last> and on (<by>) (<active> unless <active> offset 1d)
or <expr>`

// usual records a baseline.
func (b *builder) usual(a *alertdef.Alert, name, expr string) string {
	name += ":usual"
	return b.record(b.slow, name, terms{"last": b.remembered(name), "by": b.by(a).String(), "active": b.active(a), "expr": expr}.fill(usualTemplate))
}
