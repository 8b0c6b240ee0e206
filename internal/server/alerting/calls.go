package alerting

import (
	"context"
	"maps"
	"strings"
	"time"

	"github.com/stopscope/stopscope/internal/alertdef"
	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/alerting/episode"
	"github.com/stopscope/stopscope/internal/server/analysis/explain"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

// question asks about an alert's calls, from when its cause may have begun.
func (t *tracker) question(a *tracked, to time.Time) explain.Question {
	q := explain.Question{Of: explain.Measure(a.def.Measure), Narrow: true, Incident: a.earlier}
	if q.From, q.To = a.Since.Add(-a.def.Lead), to; a.earlier.To.After(q.From) {
		q.From = a.earlier.To
	}
	q.Filters, q.Except = t.selection(a, a.def.Calls)
	return q
}

// selection narrows some calls to those that have an alert's labels.
func (t *tracker) selection(a *tracked, calls alertdef.Calls) (only, except map[string][]string) {
	job := a.Labels["job"]
	only, except = map[string][]string{"job": {job}}, map[string][]string{}
	// The metrics put a service's namespace before its name.
	if _, name, found := strings.Cut(job, "/"); found {
		only["job"] = append(only["job"], name)
	}
	for _, field := range a.def.By {
		if value := a.Labels[field]; value != "" {
			only[field] = []string{value}
		}
	}
	// An alert without a label that an override names is about the calls that the override leaves.
	for label, values := range t.apart {
		if value := a.Labels[label]; value != "" {
			only[call.LabelPrefix+label] = []string{value}
		} else {
			except[call.LabelPrefix+label] = values
		}
	}
	for _, label := range t.cfg.GroupBy {
		field := call.LabelPrefix + label
		if label == "provider" {
			field = label
		}
		only[field] = []string{a.Labels[label]}
	}
	// The metrics fold values past their limit into this one, and the log does not.
	maps.DeleteFunc(only, func(_ string, values []string) bool { return values[0] == calllog.Other })
	maps.Copy(only, calls.Only)
	maps.Copy(except, calls.Except)
	return only, except
}

// count adds up the calls that an alert hit, whose condition held from since on. Each call that rescues selects makes
// up for one of them, if it has filters. The result is nil if the log has no such calls.
func count(ctx context.Context, log calllog.Reader, q explain.Question, rescues calllog.Selection, since time.Time) (*episode.Impact, error) {
	table, err := log.Totals(ctx, q.Hits(), []string{"retry"})
	total := table.Total()
	if err != nil || total.Calls == 0 {
		return nil, err
	}
	impact := &episode.Impact{
		First: total.First.UTC(), Calls: total.Calls, Requests: total.Calls, CostUSD: total.CostUSD, Unpriced: total.UnpricedTokens > 0,
		Partial: explain.LacksCalls(table.Coverage) || table.Coverage.From.After(since),
	}
	if q.Of == explain.Refusals {
		impact.CostUSD, impact.OfRefusals = total.RefusedCostUSD, true
	}
	// A call may fail many times, and counts by its first request. It is answered only once.
	for _, row := range table.Rows {
		if row.Values[0] == "true" && row.Calls < total.Calls {
			impact.Calls -= row.Calls - row.Completed
		}
	}
	if rescues.Filters != nil {
		if table, err = log.Totals(ctx, rescues, nil); err != nil {
			return nil, err
		}
		impact.Rescued = min(table.Total().Calls, impact.Calls)
		impact.Calls, impact.Requests = impact.Calls-impact.Rescued, impact.Requests-impact.Rescued
	}
	return impact, nil
}
