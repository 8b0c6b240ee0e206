package calllog

import (
	"slices"
	"time"

	"github.com/stopscope/stopscope/internal/call"
)

// A Row is the totals of the calls that share some values.
type Row struct {
	// Values has one for each field that was asked for, in that order.
	Values []string
	// Other is set on the row that stands for all that have none of their own.
	Other bool
	// Completed leaves out errors and cancelled calls. Answers are those of them that asked a model for an answer.
	Calls, Completed, Answers, Errors int64
	// Refusals counts the calls that any model refused, and ModelRefusals each refusing model.
	Refusals, ModelRefusals int64
	// Incomplete counts the calls that may have used more tokens than they report.
	Truncated, Incomplete int64
	call.Usage
	// SubscriptionCostUSD is the part of the cost that a subscription covered.
	SubscriptionCostUSD float64
	// Latency is that of the completed messages. It is empty unless [Selection.Latency] asked for it.
	Latency Latency
	// First is the time of the earliest call.
	First time.Time
}

// A Sum is a column of the totals. Either Count or Amount points at it in a row.
type Sum struct {
	Name   string
	Count  func(*Row) *int64
	Amount func(*Row) *float64
}

// Sums lists the columns under their public names.
var Sums = slices.Concat([]Sum{
	{Name: "calls", Count: func(r *Row) *int64 { return &r.Calls }},
	{Name: "completed", Count: func(r *Row) *int64 { return &r.Completed }},
	{Name: "errors", Count: func(r *Row) *int64 { return &r.Errors }},
	{Name: "refusals", Count: func(r *Row) *int64 { return &r.Refusals }},
	{Name: "truncated", Count: func(r *Row) *int64 { return &r.Truncated }},
}, tokenSums(), []Sum{
	{Name: "cost_usd", Amount: func(r *Row) *float64 { return &r.CostUSD }},
	{Name: "refused_cost_usd", Amount: func(r *Row) *float64 { return &r.RefusedCostUSD }},
	{Name: "unpriced_tokens", Count: func(r *Row) *int64 { return &r.UnpricedTokens }},
	{Name: "answers", Count: func(r *Row) *int64 { return &r.Answers }},
	{Name: "model_refusals", Count: func(r *Row) *int64 { return &r.ModelRefusals }},
	{Name: "incomplete", Count: func(r *Row) *int64 { return &r.Incomplete }},
	{Name: "wasted_usd", Amount: func(r *Row) *float64 { return &r.WastedUSD }},
	{Name: "subscription_cost_usd", Amount: func(r *Row) *float64 { return &r.SubscriptionCostUSD }},
})

func tokenSums() (sums []Sum) {
	for i, name := range call.TokenFields {
		sums = append(sums, Sum{Name: name, Count: func(r *Row) *int64 { return &r.Tokens[i] }})
	}
	return sums
}

// Of reads the column.
func (s Sum) Of(r *Row) float64 {
	if s.Count != nil {
		return float64(*s.Count(r))
	}
	return *s.Amount(r)
}

// RowOf is the totals of one call.
func RowOf(r *call.Record) Row {
	row := Row{
		Calls: 1, Errors: oneIf(r.Outcome == call.Errored), Refusals: oneIf(r.Refusals() > 0), ModelRefusals: int64(r.Refusals()),
		Truncated: oneIf(r.Truncated()), Incomplete: oneIf(r.UsageIncomplete()), Usage: r.Usage(), First: r.Time,
	}
	if r.Subscription {
		row.SubscriptionCostUSD = row.CostUSD
	}
	if r.Outcome == call.Completed {
		row.Completed, row.Answers = 1, oneIf(r.Operation == call.OpMessages || r.Operation == call.OpBatchItem)
		if r.Operation == call.OpMessages {
			row.Latency.Observe(float64(r.Duration.Microseconds()) / 1000)
		}
	}
	return row
}

func oneIf(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

// Add adds another row's totals.
func (r *Row) Add(more *Row) {
	if r.First.IsZero() || !more.First.IsZero() && more.First.Before(r.First) {
		r.First = more.First
	}
	for _, sum := range Sums {
		if sum.Count != nil {
			*sum.Count(r) += *sum.Count(more)
		} else {
			*sum.Amount(r) += *sum.Amount(more)
		}
	}
	r.Latency.Merge(more.Latency)
}

// ShareOut divides the totals of calls that all had these attempts as [RanModel] counts them. A model may get several shares.
func (r *Row) ShareOut(asked string, attempts []call.Attempt, give func(model string, share *Row)) {
	if !slices.ContainsFunc(attempts, func(a call.Attempt) bool { return a.Model.Name != asked }) {
		give(asked, r)
		return
	}
	give(asked, r.withoutUsage())
	calls, refused := r.Calls, false
	for i := range attempts {
		a := &attempts[i]
		share := Row{First: r.First, Usage: call.Usage{CostUSD: a.CostUSD * float64(calls), UnpricedTokens: a.UnpricedTokens * calls}}
		for t, n := range a.Tokens {
			share.Tokens[t] = n * calls
		}
		if a.Kind == call.KindRefused {
			share.RefusedCostUSD = share.CostUSD
		}
		if r.SubscriptionCostUSD > 0 {
			share.SubscriptionCostUSD = share.CostUSD * r.SubscriptionCostUSD / r.CostUSD
		}
		if a.Refused() {
			share.ModelRefusals, share.Refusals, refused = calls, calls*oneIf(!refused), true
		}
		if share.Usage != (call.Usage{}) || a.Refused() {
			give(a.Model.Name, &share)
		}
	}
}

// shareOutFlat is ShareOut for [call.Record.FlatAttempts], which is empty where the served model gave the one answer.
func (r *Row) shareOutFlat(asked, served, attempts string, give func(model string, share *Row)) error {
	switch {
	case attempts != "":
		list, err := call.ParseAttempts(attempts)
		r.ShareOut(asked, list, give)
		return err
	case served == asked:
		give(asked, r)
	default:
		give(asked, r.withoutUsage())
		share := Row{First: r.First, Usage: r.Usage, SubscriptionCostUSD: r.SubscriptionCostUSD}
		if share.WastedUSD = 0; share.Usage != (call.Usage{}) {
			give(served, &share)
		}
	}
	return nil
}

// withoutUsage is the part of a row that stays with the model asked for.
func (r *Row) withoutUsage() *Row {
	rest := *r
	rest.Usage = call.Usage{WastedUSD: r.WastedUSD}
	rest.Refusals, rest.ModelRefusals, rest.SubscriptionCostUSD = 0, 0, 0
	return &rest
}
