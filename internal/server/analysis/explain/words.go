package explain

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/stopscope/stopscope/internal/call"
)

func (m Measure) format(rate float64) string {
	switch m {
	case Cost:
		return fmt.Sprintf("$%.2f an hour", rate)
	case Latency:
		return rounded(rate, 2) + " s"
	default:
		return rounded(100*rate, 2) + "%"
	}
}

// rounded keeps that many significant digits, and writes no exponent.
func rounded(x float64, digits int) string {
	short, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64)
	return strconv.FormatFloat(short, 'f', -1, 64)
}

// timeLayout has the date, since a cause is read again on later days.
const timeLayout = "2006-01-02 15:04 UTC"

const missingCalls = " Some calls are missing from the log."

// compose writes the summaries from the figures.
func (a *Answer) compose() {
	for i := range a.Causes {
		a.Causes[i].Summary = a.Causes[i].sentence(a.Of, a.RateBefore)
	}
	a.Summary = a.sentence()
}

func (a *Answer) sentence() string {
	words := measures[a.Of]
	var sentence string
	switch {
	case a.Verdict == Explained:
		sentence = a.Causes[0].Summary
		for _, other := range a.Causes[1:] {
			sentence += fmt.Sprintf(" Another %.0f%% %s from %s.", 100*other.Share, words.verb, other.subject())
		}
	case a.Verdict == TooFew:
		sentence = "There are too few calls or sessions in this rise to tell its cause."
	case a.Verdict == Even && a.Of.countsHits():
		sentence = fmt.Sprintf("No release, prompt, model, key or user stands out among the %s.", words.noun)
	case a.Verdict == Even:
		sentence = fmt.Sprintf("No release, prompt, model, key or user stands out in the extra %s.", words.noun)
	case a.Verdict == NoCalls:
		sentence = "The log has no such calls in this window."
	case a.RateBefore == nil:
		sentence = "The log has no earlier calls to compare with."
	default:
		sentence = fmt.Sprintf("There is no clear rise: the %s is %s, against %s before.", words.rate, a.Of.format(*a.Rate), a.Of.format(*a.RateBefore))
	}
	if a.Upstream {
		sentence += " The change is probably upstream."
	}
	if a.Partial {
		sentence += missingCalls
	}
	return sentence
}

// Two rates within this factor of each other are called the same.
const sameRate = 1.5

// sentence takes the rate that all calls had before.
func (c *Cause) sentence(of Measure, usual *float64) string {
	words, extra, othersBefore := measures[of], "extra ", c.RateWithoutBefore
	if usual == nil {
		extra = ""
	}
	sentence := fmt.Sprintf("%.0f%% of the %s%s %s from %s", 100*c.Share, extra, words.noun, words.verb, c.subject())
	if c.Field == "mistake" { // It is defined by its outcome, so its rate says nothing.
		return sentence + "."
	}
	if c.New {
		sentence += ", first seen at " + c.FirstSeen.Format(timeLayout)
	}
	if c.Rate != nil {
		sentence += fmt.Sprintf(". Its %s is %s", words.rate, of.format(*c.Rate))
		if c.RateBefore != nil && !c.New {
			sentence += ", against " + of.format(*c.RateBefore) + " before"
		}
	}
	switch without := c.RateWithout; {
	case without == nil && usual != nil:
		sentence += fmt.Sprintf(". Before it the %s was %s. It makes all the calls, so a change upstream at that time would look the same",
			words.rate, of.format(*usual))
	case without != nil:
		sentence += fmt.Sprintf(". Without it the %s is %s", words.rate, of.format(*without))
		if othersBefore != nil && *without <= *othersBefore*sameRate && *othersBefore <= *without*sameRate {
			sentence += ", as usual"
		} else if othersBefore != nil {
			sentence += ", against " + of.format(*othersBefore) + " before"
		}
	}
	return sentence + "."
}

// mostCompanions bounds the values that a sentence lists as going with the cause.
const mostCompanions = 2

func (c *Cause) subject() string {
	subject := c.words()
	if c.And != nil && c.And.Field != "job" {
		subject += " together with " + c.And.words()
	}
	if c.Job != "" && c.Field != "job" && (c.And == nil || c.And.Field == "job" || c.Field == "version") {
		subject += " of " + c.Job
	}
	var others []string
	for _, other := range c.With {
		if other.Field != "job" && len(others) < mostCompanions {
			others = append(others, other.words())
		}
	}
	if len(others) > 0 {
		subject += " (with " + strings.Join(others, " and ") + ")"
	}
	return subject
}

func (v Value) words() string {
	name := strings.TrimPrefix(v.Field, call.LabelPrefix)
	if v.Value == "" {
		return "calls with no " + name
	}
	return name + " " + v.Value
}
