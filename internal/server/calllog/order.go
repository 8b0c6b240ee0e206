package calllog

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// An Order sorts totals by one of their columns or rates. The zero value puts the most expensive first.
type Order struct {
	By        string
	Ascending bool
}

type percentile struct {
	name     string
	quantile float64
}

// percentiles are the columns that [Selection.Latency] adds.
var percentiles = []percentile{{"p50_ms", 0.5}, {"p95_ms", 0.95}, {"p99_ms", 0.99}}

// rates are divided by what could have had the result: a failed request is neither refused nor paid for.
var rates = map[string]func(*Row) (amount float64, of int64){
	"error_rate":      func(r *Row) (float64, int64) { return float64(r.Errors), r.Calls },
	"refusal_rate":    func(r *Row) (float64, int64) { return float64(r.Refusals), r.Answers },
	"truncation_rate": func(r *Row) (float64, int64) { return float64(r.Truncated), r.Answers },
	"cost_per_answer": func(r *Row) (float64, int64) { return r.CostUSD, r.Answers },
}

// ParseOrder reads what to sort by, and asc or desc.
func ParseOrder(by, direction string) (Order, error) {
	if direction != "" && direction != "asc" && direction != "desc" {
		return Order{}, BadRequest("order must be asc or desc")
	}
	return Order{by, direction == "asc"}, nil
}

func (o Order) check(by []string) error {
	if o.measure() == nil && (!slices.Contains(by, o.By) || o.By == EveryLabel) {
		return badRequest("sort is %.80q: want a field of by, a column such as calls or p95_ms, or error_rate, refusal_rate, truncation_rate or cost_per_answer", o.By)
	}
	return nil
}

func (o Order) needsLatency() bool {
	return slices.ContainsFunc(percentiles, func(p percentile) bool { return p.name == o.By })
}

// measure is nil unless the order is by a number. That is NaN for a row which has none.
func (o Order) measure() func(*Row) float64 {
	name := cmp.Or(o.By, "cost_usd")
	if i := slices.IndexFunc(Sums, func(s Sum) bool { return s.Name == name }); i >= 0 {
		return Sums[i].Of
	}
	if rate := rates[name]; rate != nil {
		return func(r *Row) float64 {
			if amount, of := rate(r); of > 0 {
				return amount / float64(of)
			}
			return math.NaN()
		}
	}
	for _, p := range percentiles {
		if p.name == name {
			return func(r *Row) float64 { return cmp.Or(float64(r.Latency.Quantile(p.quantile)), math.NaN()) }
		}
	}
	if name == "first" {
		return func(r *Row) float64 { return float64(r.First.UnixMicro()) }
	}
	return nil
}

// comparison puts the rows that have no such figure last in either direction, and after them the row of [Other].
// Of two rows with one rate, that with more calls is first.
func (o Order) comparison(by []string) func(a, b *Row) int {
	measure, column, sign := o.measure(), slices.Index(by, o.By), -1
	if o.Ascending {
		sign = 1
	}
	return func(a, b *Row) int {
		order := cmp.Compare(oneIf(a.Other), oneIf(b.Other))
		if column >= 0 {
			order = cmp.Or(order, sign*strings.Compare(a.Values[column], b.Values[column]))
		} else if measure != nil {
			x, y := measure(a), measure(b)
			order = cmp.Or(order, cmp.Compare(oneIf(math.IsNaN(x)), oneIf(math.IsNaN(y))), sign*cmp.Compare(x, y))
		}
		if order = cmp.Or(order, cmp.Compare(b.Calls, a.Calls)); order != 0 {
			return order
		}
		return slices.Compare(a.Values, b.Values)
	}
}
