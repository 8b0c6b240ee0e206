package explain

import (
	"maps"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

// The annotations that an alert is given.
const (
	CauseAnnotation = "likely_cause"
	CallsAnnotation = "calls_url"
)

// A topic is what an alert is about.
type topic struct {
	of Measure
	// operation, class and cause are empty where the alert takes any.
	operation, class, cause string
	// lead is how long before the alert's condition held its cause may have begun.
	lead time.Duration
}

var topics = map[string]topic{
	"ClaudeInfrastructureErrors": {Errors, call.OpMessages, call.Infrastructure, "", time.Hour},
	"ClaudeSpendLimitReached":    {Errors, "", call.SpendLimit, "", 15 * time.Minute},
	"ClaudeSpendLimitSuspected":  {Errors, call.OpMessages, call.RateLimit, "no_retry_after", 30 * time.Minute},
	"ClaudeRateLimited":          {Errors, call.OpMessages, call.RateLimit, "", 30 * time.Minute},
	"ClaudePlanLimitReached":     {Errors, call.OpMessages, call.RateLimit, "plan_limit", 30 * time.Minute},
	"ClaudeAuthFailing":          {Errors, call.OpMessages, call.Auth, "", 30 * time.Minute},
	"ClaudeBadRequests":          {Errors, call.OpMessages, call.Request, "", 30 * time.Minute},
	"ClaudeRefusalSpike":         {Refusals, call.OpMessages, "", "", 20 * time.Minute},
	"ClaudeRefusalsUnrescued":    {Refusals, call.OpMessages, "", "", 30 * time.Minute},
	"ClaudeBatchRefusals":        {Refusals, call.OpBatchItem, "", "", 30 * time.Minute},
	"ClaudeTruncationHigh":       {Truncation, call.OpMessages, "", "", 30 * time.Minute},
	"ClaudeSpendSurge":           {Cost, "", "", "", time.Hour},
}

// followFor is how much of an alert's life its cause is drawn from.
const followFor = time.Hour

// question scopes the search to the calls that the alert is about. groupBy lists the labels that tell alerts apart,
// and apart has those that do so for some values only.
func (t topic) question(labels map[string]string, groupBy []string, apart map[string][]string, since, now time.Time) Question {
	job := labels["job"]
	filters := map[string][]string{"job": {job}}
	// The metrics put a service's namespace before its name.
	if _, name, found := strings.Cut(job, "/"); found {
		filters["job"] = append(filters["job"], name)
	}
	for field, value := range map[string]string{"operation": t.operation, "error_class": t.class, "cause": t.cause, "workspace": labels["workspace"]} {
		if value != "" {
			filters[field] = []string{value}
		}
	}
	except := map[string][]string{}
	for label, values := range apart {
		if labels[label] != "" {
			filters[call.LabelPrefix+label] = []string{labels[label]}
		} else {
			except[call.LabelPrefix+label] = values
		}
	}
	for _, label := range groupBy {
		field := call.LabelPrefix + strings.ToLower(label)
		if label == "provider" {
			field = label
		}
		filters[field] = []string{labels[label]}
	}
	// The metrics fold values past their limit into this one, and the log does not.
	maps.DeleteFunc(filters, func(_ string, values []string) bool { return values[0] == calllog.Other })
	if now.Sub(since) > followFor {
		now = since.Add(followFor)
	}
	return Question{Of: t.of, Selection: calllog.Selection{From: since.Add(-t.lead), To: now, Filters: filters, Except: except}, Narrow: true}
}

// annotations are those of an alert with this answer. The link opens on the same calls the next morning.
func annotations(q Question, a *Answer, since time.Time, pageURL string) map[string]string {
	if a.Verdict == NoCalls {
		return nil
	}
	link, all := url.Values(q.hits().Filters), map[string]string{}
	if a.Verdict == Explained {
		link = merged(a.Causes[0].Filters)
	}
	if a.Verdict != NoRise {
		all[CauseAnnotation] = a.Summary
	}
	link.Set("from", strconv.FormatInt(a.From.Truncate(time.Minute).UnixMilli(), 10))
	link.Set("to", strconv.FormatInt(since.Add(followFor).Truncate(time.Minute).UnixMilli(), 10))
	all[CallsAnnotation] = pageURL + "/calls?" + link.Encode()
	return all
}
