package episode

import (
	"fmt"
	"maps"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/stopscope/stopscope/internal/alertdef"
	"github.com/stopscope/stopscope/internal/server/alerting/notify"
	"github.com/stopscope/stopscope/internal/words"
)

// The annotations that every rule gives.
const (
	SummaryAnnotation   = "summary"
	DashboardAnnotation = "dashboard_url"
	RunbookAnnotation   = "runbook_url"
)

const (
	// notablePeak is the factor by which the peak must exceed the present value to be mentioned.
	notablePeak = 1.25
	// leadIn is how much of the time before an episode its dashboard shows.
	leadIn = time.Hour
)

// Firing gives the annotations while the alert fires, from the rule's present ones and its value.
func (e *Episode) Firing(rule map[string]string, value float64, recovering bool, uiURL string) map[string]string {
	summary, def := rule[SummaryAnnotation], alertdef.Find(e.Labels)
	switch {
	case recovering:
		summary = "Recovering. " + e.atWorst()
	case def != nil && e.Peak != nil && !def.LowIsBad && *e.Peak > notablePeak*value:
		summary += " The peak was " + e.PeakText() + "."
	}
	return e.annotations(rule, summary, uiURL)
}

// Closing gives the annotations of the notification at its end.
func (e *Episode) Closing(uiURL string) map[string]string {
	return e.annotations(e.Annotations, e.Impact.Sentence()+" "+e.atWorst(), uiURL)
}

func (e *Episode) annotations(rule map[string]string, summary, uiURL string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, rule)
	maps.Copy(all, map[string]string{
		SummaryAnnotation: strings.TrimSpace(summary), DashboardAnnotation: e.DashboardURL(),
		notify.CauseAnnotation: e.Diagnosis.Sentence(), notify.CallsAnnotation: e.CallsURL(uiURL),
	})
	maps.DeleteFunc(all, func(_, text string) bool { return text == "" })
	return all
}

// atWorst introduces the rule's summary as it was at the peak.
func (e *Episode) atWorst() string {
	summary, def := e.Annotations[SummaryAnnotation], alertdef.Find(e.Labels)
	switch {
	case summary == "":
		return ""
	case def == nil || e.Peak == nil:
		return "It last said: " + summary
	case def.LowIsBad:
		return "At its lowest: " + summary
	}
	return "At its peak: " + summary
}

// PeakText is the peak with its unit, or "".
func (e *Episode) PeakText() string {
	def := alertdef.Find(e.Labels)
	if def == nil || e.Peak == nil {
		return ""
	}
	switch peak := *e.Peak; def.Unit {
	case alertdef.Share:
		return threeDigits(100*peak) + "%"
	case alertdef.USD:
		return words.Dollars(peak)
	case alertdef.USDPerHour:
		return words.Dollars(peak) + " an hour"
	case alertdef.Factor:
		return threeDigits(peak) + " times the usual"
	default:
		return fmt.Sprintf("%.0f", peak)
	}
}

// threeDigits writes no exponent.
func threeDigits(x float64) string {
	short, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	return strconv.FormatFloat(short, 'f', -1, 64)
}

// DashboardURL is the rule's link, set to the episode's own hours so that it shows the same the next morning.
func (e *Episode) DashboardURL() string {
	link, err := url.Parse(e.Annotations[DashboardAnnotation])
	if err != nil || link.Path == "" {
		return e.Annotations[DashboardAnnotation]
	}
	link.RawQuery = e.withRange(link.Query(), e.Since.Add(-leadIn)).Encode()
	return link.String()
}

// CallsURL lists the calls of its cause, or else all that it hit. It is "" if the log has none.
func (e *Episode) CallsURL(uiURL string) string {
	if e.Calls == nil {
		return ""
	}
	query := url.Values{}
	maps.Copy(query, e.Calls.Only)
	maps.Copy(query, e.Diagnosis.Filters())
	for field, values := range e.Calls.Except {
		query[field+"!"] = values
	}
	return uiURL + "/calls?" + e.withRange(query, e.Calls.From).Encode()
}

// withRange never ends in the future, where a dashboard would find that nothing fires and nothing reports.
func (e *Episode) withRange(query url.Values, from time.Time) url.Values {
	query.Set("from", strconv.FormatInt(from.UnixMilli(), 10))
	if query.Set("to", "now"); !e.End.IsZero() {
		query.Set("to", strconv.FormatInt(e.End.UnixMilli(), 10))
	}
	return query
}

// Sentence is "" for a nil Impact.
func (i *Impact) Sentence() string {
	if i == nil {
		return ""
	}
	calls := strconv.FormatInt(i.Calls, 10) + " calls"
	if i.Calls == 1 {
		calls = "1 call"
	}
	if i.Requests > i.Calls {
		calls += fmt.Sprintf(" (%d requests)", i.Requests)
	}
	what := ", which"
	if i.Rescued > 0 {
		what = fmt.Sprintf(". The client rescued %d more, and the refusals of all", i.Rescued)
	} else if i.OfRefusals {
		what = ", whose refusals"
	}
	return fmt.Sprintf("Since %s it hit %s%s%s cost %s%s.",
		i.First.UTC().Format("Jan 2 15:04 MST"), atLeast(i.Partial), calls, what, atLeast(i.Partial || i.Unpriced), words.Dollars(i.CostUSD))
}

func atLeast(partial bool) string {
	if partial {
		return "at least "
	}
	return ""
}
