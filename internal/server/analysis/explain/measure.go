package explain

import (
	"maps"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

// A Measure is what has risen.
type Measure string

// The measures. Cost is in dollars an hour, and the others are shares of the calls.
const (
	Refusals   Measure = "refusals"
	Errors     Measure = "errors"
	Truncation Measure = "truncation"
	Cost       Measure = "cost"
)

// hitFilters select the calls that a measure counts. Cost counts them all.
var hitFilters = map[Measure]map[string][]string{
	Refusals:   {"refused": {"true"}},
	Errors:     {"outcome": {call.Errored}},
	Truncation: {"truncated": {"true"}},
	Cost:       {},
}

// outcomeFields say what came of a call. A filter on one narrows what is counted, and not the calls that it is a share of.
var outcomeFields = []string{
	"outcome", "stop_reason", "anomaly", "error_class", "error_type", "status", "cause", "category", "declines", "fallback", "refused", "truncated",
}

// scope selects the calls that the measure is a share of.
func (q Question) scope() calllog.Selection {
	if q.Of == Cost {
		return q.Selection
	}
	s := calllog.Selection{Filters: merged(q.Filters), Except: merged(q.Except)}
	for _, field := range outcomeFields {
		delete(s.Filters, field)
		delete(s.Except, field)
	}
	return s
}

// hits selects the calls that the measure counts.
func (q Question) hits() calllog.Selection {
	return calllog.Selection{Filters: merged(q.Filters, hitFilters[q.Of]), Except: q.Except}
}

func merged(all ...map[string][]string) map[string][]string {
	filters := map[string][]string{}
	for _, some := range all {
		maps.Copy(filters, some)
	}
	return filters
}

// callsOf leaves out the calls in which no model had the chance to decline or be cut off.
func (m Measure) callsOf(row calllog.Row) int64 {
	if m == Errors || m == Cost {
		return row.Calls
	}
	return row.Completed
}

func (m Measure) amountOf(row calllog.Row) float64 {
	switch m {
	case Refusals:
		return float64(row.Refusals)
	case Errors:
		return float64(row.Errors)
	case Truncation:
		return float64(row.Truncated)
	default:
		return row.CostUSD
	}
}
