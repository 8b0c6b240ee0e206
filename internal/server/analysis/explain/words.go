package explain

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/stopscope/stopscope/internal/call"
)

// wording holds how each measure is spoken of.
var wording = map[Measure]struct{ amount, comes, rate string }{
	Refusals:   {"refusals", "come", "rate"},
	Errors:     {"errors", "come", "rate"},
	Truncation: {"cut-off answers", "come", "rate"},
	Cost:       {"cost", "comes", "spend"},
}

func (m Measure) format(rate float64) string {
	if m == Cost {
		return "$" + rounded(rate, 3) + " an hour"
	}
	return rounded(100*rate, 2) + "%"
}

// rounded keeps that many significant digits, and writes no exponent.
func rounded(x float64, digits int) string {
	short, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64)
	return strconv.FormatFloat(short, 'f', -1, 64)
}

func (a *Answer) sentence() string {
	words := wording[a.Of]
	var sentence string
	switch {
	case a.Verdict == Explained:
		sentence = a.Causes[0].Summary
		for _, other := range a.Causes[1:] {
			sentence += fmt.Sprintf(" Another %.0f%% %s from %s.", 100*other.Share, words.comes, other.subject())
		}
	case a.Verdict == Even && a.Of == Cost:
		sentence = "No release, prompt, model, key or user stands out in the extra cost."
	case a.Verdict == Even:
		sentence = fmt.Sprintf("No release, prompt, model, key or user stands out among the %s. The change is probably upstream, or common to all these calls.", words.amount)
	case a.Verdict == NoCalls:
		sentence = "The log has no such calls in this window."
	case a.RateBefore == nil:
		sentence = "The log has no earlier calls to compare with."
	default:
		sentence = fmt.Sprintf("There is no clear rise: the %s is %s, against %s before.", words.rate, a.Of.format(*a.Rate), a.Of.format(*a.RateBefore))
	}
	if a.Partial {
		sentence += " Some calls are missing from the log."
	}
	return sentence
}

// sentence takes the rates that all calls, and the calls without the cause, had before.
func (c *Cause) sentence(of Measure, usual, othersBefore *float64) string {
	words, extra := wording[of], "extra "
	if usual == nil {
		extra = ""
	}
	sentence := fmt.Sprintf("%.0f%% of the %s%s %s from %s", 100*c.Share, extra, words.amount, words.comes, c.subject())
	if c.New {
		sentence += ", first seen at " + c.FirstSeen.Format("15:04 UTC")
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
		if othersBefore != nil && *without <= 1.5**othersBefore && *othersBefore <= 1.5**without {
			sentence += ", as usual"
		} else if othersBefore != nil {
			sentence += ", against " + of.format(*othersBefore) + " before"
		}
	}
	return sentence + "."
}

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
		if other.Field != "job" && len(others) < 2 {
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
