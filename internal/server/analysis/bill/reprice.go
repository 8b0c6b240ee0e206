// Package bill prices the call log anew, and holds it against what Anthropic billed.
package bill

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/pricing"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

// A Log is the part of [calllog.Log] that this package reads.
type Log interface {
	calllog.Reader
	Scan(ctx context.Context, s calllog.Selection, fields []string, do func(*call.Record) error) (calllog.Coverage, error)
}

// pricingFields are what a record needs to be priced, beside its attempts.
var pricingFields = []string{"provider", "terms", "priced_as"}

// derivedFrom has the fields that a record works out again, from others than its attempts.
var derivedFrom = map[string][]string{
	"linked":           {"conversation"},
	"incomplete_usage": {"operation", "outcome", "anomaly", "error_type", "status"},
}

// Reprice is [calllog.Reader.Totals] at other prices. It changes nothing in the log. What cannot be priced anew
// keeps its stored cost, and a note says how much that is.
func Reprice(ctx context.Context, log Log, sel calllog.Selection, by []string, prices *pricing.Table) (calllog.Table, error) {
	table, err := log.Totals(ctx, sel, by)
	if err != nil || len(table.Rows) == 0 {
		return table, err
	}
	stored := table.Total()
	p := repricing{sel: sel, by: table.By, rows: map[string]*calllog.Row{}}
	for i := range table.Rows {
		p.rows[calllog.Separator+strings.Join(table.Rows[i].Values, calllog.Separator)] = &table.Rows[i]
	}
	p.byModel = slices.Contains(p.by, calllog.RanModel) || len(sel.Filters[calllog.RanModel])+len(sel.Except[calllog.RanModel]) > 0
	fields := append([]string{"billing", "wasted_usd"}, pricingFields...)
	for _, name := range p.by {
		if f, ok := call.FieldNamed(name); ok {
			p.fields, fields = append(p.fields, f), append(append(fields, name), derivedFrom[name]...)
		} else {
			p.fields = append(p.fields, call.Field{Name: name})
		}
	}
	if p.byModel {
		fields = append(fields, "model")
	}
	// Calls that have come since the totals were taken are in no row.
	sel.To = table.Coverage.To
	if _, excepted := sel.Except[calllog.RanModel]; excepted { // A call that the model had a part in still has the other models' shares.
		sel.Except = maps.Clone(sel.Except)
		delete(sel.Except, calllog.RanModel)
	}
	var before []call.Attempt
	_, err = log.Scan(ctx, sel, fields, func(r *call.Record) error {
		old := *r
		before = append(before[:0], r.Attempts...)
		if old.Attempts = before; !prices.Reprice(r) {
			return nil
		}
		if was := old.Usage().CostUSD; was > 0 {
			r.WastedUSD *= r.Usage().CostUSD / was
		}
		p.add(&old, &old, -1)
		p.add(&old, r, 1)
		return nil
	})
	for i := range table.Rows { // Taking away and adding leaves dust, which could show as a negative zero.
		row := &table.Rows[i]
		for _, usd := range []*float64{&row.CostUSD, &row.RefusedCostUSD, &row.SubscriptionCostUSD, &row.WastedUSD} {
			*usd = max(withoutDust(*usd), 0)
		}
	}
	table.Notes = append(table.Notes, repricedNote(stored, table.Total(), p.replaced))
	return table, err
}

// A repricing corrects the stored totals, call by call.
type repricing struct {
	sel     calllog.Selection
	by      []string
	fields  []call.Field
	byModel bool
	rows    map[string]*calllog.Row
	key     []byte
	// replaced is the stored usage that has been priced anew.
	replaced call.Usage
}

// add adds a call's cost to the rows that it was stored in, or with a sign of -1 takes it away.
func (p *repricing) add(stored, r *call.Record, sign int64) {
	whole := calllog.Row{Calls: 1, Usage: r.Usage()}
	if r.Subscription {
		whole.SubscriptionCostUSD = whole.CostUSD
	}
	if !p.byModel {
		p.addShare(stored, "", &whole, sign)
		return
	}
	shared := whole
	shared.ShareOut(r.Model.Name, r.Attempts, func(model string, share *calllog.Row) {
		only := p.sel.Filters[calllog.RanModel]
		if (len(only) == 0 || slices.Contains(only, model)) && !slices.Contains(p.sel.Except[calllog.RanModel], model) {
			p.addShare(stored, model, share, sign)
		}
	})
}

func (p *repricing) addShare(r *call.Record, model string, share *calllog.Row, sign int64) {
	row := p.rowOf(r, model)
	if row == nil { // Its values were folded.
		return
	}
	row.CostUSD += float64(sign) * share.CostUSD
	row.RefusedCostUSD += float64(sign) * share.RefusedCostUSD
	row.SubscriptionCostUSD += float64(sign) * share.SubscriptionCostUSD
	row.WastedUSD += float64(sign) * share.WastedUSD
	row.UnpricedTokens += sign * share.UnpricedTokens
	if sign < 0 {
		p.replaced.CostUSD += share.CostUSD
		p.replaced.UnpricedTokens += share.UnpricedTokens
	}
}

func (p *repricing) rowOf(r *call.Record, model string) *calllog.Row {
	p.key = append(p.key[:0], calllog.Separator...)
	for i, f := range p.fields {
		if i > 0 {
			p.key = append(p.key, calllog.Separator...)
		}
		switch f.Name {
		case calllog.Day, calllog.Hour:
			p.key = append(p.key, calllog.Period(f.Name, r.Time)...)
		case calllog.RanModel:
			p.key = append(p.key, model...)
		default:
			p.key = append(p.key, f.Format(r)...)
		}
	}
	return p.rows[string(p.key)]
}

func repricedNote(stored, now calllog.Row, replaced call.Usage) string {
	calls := "the calls"
	if now.SubscriptionCostUSD > 0 {
		calls += ", with the subscriptions',"
	}
	note := fmt.Sprintf("Priced anew, %s come to %s; as stored, to %s.", calls, dollars(now.CostUSD), dollars(stored.CostUSD))
	kept, unpriced := withoutDust(stored.CostUSD-replaced.CostUSD), stored.UnpricedTokens-replaced.UnpricedTokens
	if kept <= 1e-9*stored.CostUSD && unpriced <= 0 {
		return note
	}
	note += " " + dollars(kept) + " of that"
	if unpriced > 0 {
		note += ", with " + counted(unpriced, "unpriced token") + ","
	}
	return note + " is kept as stored: only totals or an earlier release's records are left of it, or the file lacks its model."
}
