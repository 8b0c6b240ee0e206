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
	// lead is how long before the alert began its cause may have.
	lead time.Duration
	// except holds, by field, what the alert's rule leaves out.
	except map[string][]string
}

var topics = map[string]topic{
	"ClaudeInfrastructureErrors": {of: Errors, operation: call.OpMessages, class: call.Infrastructure, lead: time.Hour},
	"ClaudeSpendLimitReached":    {of: Errors, class: call.SpendLimit, lead: 15 * time.Minute, except: butBatchItems},
	"ClaudeSpendLimitSuspected":  {of: Errors, operation: call.OpMessages, class: call.RateLimit, cause: "no_retry_after", lead: halfHour},
	"ClaudeRateLimited":          {of: Errors, operation: call.OpMessages, class: call.RateLimit, lead: halfHour, except: map[string][]string{"cause": {"plan_limit"}}},
	"ClaudePlanLimitReached":     {of: Errors, class: call.RateLimit, cause: "plan_limit", lead: halfHour, except: butBatchItems},
	"ClaudeAuthFailing":          {of: Errors, operation: call.OpMessages, class: call.Auth, lead: halfHour},
	"ClaudeBadRequests":          {of: Errors, operation: call.OpMessages, class: call.Request, lead: halfHour},
	"ClaudeRefusalSpike":         {of: Refusals, operation: call.OpMessages, lead: 20 * time.Minute},
	"ClaudeRefusalsUnrescued":    {of: Refusals, operation: call.OpMessages, lead: halfHour, except: map[string][]string{"fallback": {"rescued"}}},
	"ClaudeBatchRefusals":        {of: Refusals, operation: call.OpBatchItem, lead: halfHour},
	"ClaudeTruncationHigh":       {of: Truncation, operation: call.OpMessages, lead: halfHour},
	"ClaudeSpendSurge":           {of: Cost, operation: call.OpMessages, lead: time.Hour},
}

const halfHour = 30 * time.Minute

var butBatchItems = map[string][]string{"operation": {call.OpBatchItem}}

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
	except := merged(t.except)
	for label, values := range apart {
		if labels[label] != "" {
			filters[call.LabelPrefix+label] = []string{labels[label]}
		} else {
			except[call.LabelPrefix+label] = values
		}
	}
	for _, label := range groupBy {
		field := call.LabelPrefix + label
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
	for field, values := range q.Except {
		link[field+"!"] = values
	}
	link.Set("from", strconv.FormatInt(a.From.Truncate(time.Minute).UnixMilli(), 10))
	link.Set("to", strconv.FormatInt(since.Add(followFor).Truncate(time.Minute).UnixMilli(), 10))
	all[CallsAnnotation] = pageURL + "/calls?" + link.Encode()
	return all
}
