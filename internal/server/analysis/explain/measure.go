package explain

import (
	"maps"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

// A Measure is what has risen.
type Measure string

// The measures. Cost is in dollars an hour, Latency in seconds an answer, and the others are shares of the calls.
const (
	Refusals   Measure = "refusals"
	Errors     Measure = "errors"
	Truncation Measure = "truncation"
	Cost       Measure = "cost"
	Latency    Measure = "latency"
	// Matching is the share of the calls that the filters on their outcome select, such as anomaly=empty_end_turn.
	Matching Measure = "matching"
)

// A definition says how a measure is read from the log, and spoken of.
type definition struct {
	// hits selects the calls that the measure counts. It is nil if every call adds an amount of its own.
	hits map[string][]string
	// ofAnswers leaves failed and cancelled calls out of the denominator.
	ofAnswers bool
	// amount reads the measure from the totals of all calls. If it is nil, the hits are counted by a query of their own.
	amount func(calllog.Row) float64
	// As in "most of the <noun> <verb> from X. Its <rate> is…".
	noun, verb, rate string
}

var measures = map[Measure]definition{
	Refusals: {
		hits: map[string][]string{"refused": {"true"}}, ofAnswers: true, noun: "refusals", verb: "come", rate: "rate",
		amount: func(row calllog.Row) float64 { return float64(row.Refusals) },
	},
	Errors: {
		hits: map[string][]string{"outcome": {call.Errored}}, noun: "errors", verb: "come", rate: "rate",
		amount: func(row calllog.Row) float64 { return float64(row.Errors) },
	},
	Truncation: {
		hits: map[string][]string{"truncated": {"true"}}, ofAnswers: true, noun: "cut-off answers", verb: "come", rate: "rate",
		amount: func(row calllog.Row) float64 { return float64(row.Truncated) },
	},
	Matching: {hits: map[string][]string{}, noun: "cases", verb: "come", rate: "rate"},
	Cost:     {noun: "cost", verb: "comes", rate: "spend", amount: func(row calllog.Row) float64 { return row.CostUSD }},
	Latency:  {noun: "time", verb: "comes", rate: "mean latency", amount: func(row calllog.Row) float64 { return row.Latency.Sum().Seconds() }},
}

// countsHits is false for cost and latency, to which every call adds an amount of its own.
func (m Measure) countsHits() bool { return measures[m].hits != nil }

func (m Measure) callsOf(row calllog.Row) int64 {
	switch {
	case m == Latency:
		return row.Latency.Count()
	case measures[m].ofAnswers:
		return row.Completed
	default:
		return row.Calls
	}
}

// outcomeFields say what came of a call. A filter on one narrows what is counted, and not the calls that it is a share of.
var outcomeFields = []string{
	"outcome", "stop_reason", "anomaly", "error_class", "error_type", "status", "cause", "category", "declines", "fallback", "refused", "truncated",
	"fallback_via", "stalled", "mistake", calllog.ClientRescued,
}

// scope selects the calls that the measure is a share of.
func (q Question) scope() calllog.Selection {
	if !q.Of.countsHits() {
		s := q.Selection
		s.Latency = q.Of == Latency
		return s
	}
	s := calllog.Selection{Filters: merged(q.Filters), Except: merged(q.Except)}
	for _, field := range outcomeFields {
		delete(s.Filters, field)
		delete(s.Except, field)
	}
	return s
}

// Hits selects the calls that the measure counts.
func (q Question) Hits() calllog.Selection {
	s := q.Selection
	s.Filters = merged(q.Filters, measures[q.Of].hits)
	return s
}

func merged(all ...map[string][]string) map[string][]string {
	filters := map[string][]string{}
	for _, some := range all {
		maps.Copy(filters, some)
	}
	return filters
}
