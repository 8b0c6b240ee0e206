// Package bill prices the call log anew, and holds it against what Anthropic billed.
package bill

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/pricing"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/words"
)

// A Log is the part of [calllog.Log] that this package reads.
type Log interface {
	calllog.Reader
	// Scan may be called by several goroutines at once.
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
	stored, p := table.Total(), newRepricing(&table, sel, prices)
	if _, excepted := sel.Except[calllog.RanModel]; excepted { // A call that the model had a part in still has the other models' shares.
		sel.Except = maps.Clone(sel.Except)
		delete(sel.Except, calllog.RanModel)
	}
	// Reading a call takes far longer than pricing it, so parts of the range are read at once.
	// They end where the totals do, since a call that has come since is in no row.
	const parts, mostAtOnce = 16, 4
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), mostAtOnce))
	end := table.Coverage.To
	for from, step := stored.First, max(end.Sub(stored.First)/parts+1, time.Hour); from.Before(end); from = from.Add(step) {
		part := sel
		if part.From, part.To = from, from.Add(step); part.To.After(end) {
			part.To = end
		}
		group.Go(func() error { return p.scan(ctx, log, part) })
	}
	if err := group.Wait(); err != nil {
		return table, err
	}
	for i := range table.Rows { // Taking away and adding leaves dust, which could show as a negative zero.
		row := &table.Rows[i]
		for _, usd := range []*float64{&row.CostUSD, &row.RefusedCostUSD, &row.SubscriptionCostUSD, &row.WastedUSD} {
			*usd = max(withoutDust(*usd), 0)
		}
	}
	table.Notes = append(table.Notes, repricedNote(stored, table.Total(), p.replaced))
	return table, nil
}

// A repricing corrects a table of stored totals, call by call.
type repricing struct {
	prices *pricing.Table
	// by is the table's, and read is what a record needs for that and for its price.
	by   []call.Field
	read []string
	// byModel is set if a call's cost is shared among its models, of which only and except may leave some out.
	byModel      bool
	only, except []string
	rows         map[string]*calllog.Row

	// mu guards the rows' figures, and replaced: the stored usage that has been priced anew.
	mu       sync.Mutex
	replaced call.Usage
}

func newRepricing(table *calllog.Table, sel calllog.Selection, prices *pricing.Table) *repricing {
	p := &repricing{
		prices: prices, read: append([]string{"billing", "wasted_usd"}, pricingFields...), rows: map[string]*calllog.Row{},
		only: sel.Filters[calllog.RanModel], except: sel.Except[calllog.RanModel],
	}
	for i := range table.Rows {
		var key []byte
		for _, value := range table.Rows[i].Values {
			key = appendValue(key, value)
		}
		p.rows[string(key)] = &table.Rows[i]
	}
	for _, name := range table.By {
		f, stored := call.FieldNamed(name)
		if f.Name = name; stored {
			p.read = append(append(p.read, name), derivedFrom[name]...)
		}
		p.by = append(p.by, f)
	}
	if p.byModel = slices.Contains(table.By, calllog.RanModel) || len(p.only)+len(p.except) > 0; p.byModel {
		p.read = append(p.read, "model")
	}
	return p
}

func appendValue(key []byte, value string) []byte {
	return append(append(key, calllog.Separator...), value...)
}

// A share is the part of a call's cost that is in one row.
type share struct {
	row *calllog.Row
	call.Usage
}

func (p *repricing) scan(ctx context.Context, log Log, sel calllog.Selection) error {
	var key []byte
	var before, after []share
	_, err := log.Scan(ctx, sel, p.read, func(r *call.Record) error {
		was := r.Usage().CostUSD
		before = p.appendShares(before[:0], r, func(model string) *calllog.Row {
			key = p.appendKey(key[:0], r, model)
			return p.rows[string(key)]
		})
		if !p.prices.Reprice(r) {
			return nil
		}
		if was > 0 {
			r.WastedUSD *= r.Usage().CostUSD / was
		}
		after = p.appendShares(after[:0], r, func(string) *calllog.Row { return nil })
		p.correct(before, after, r.Subscription)
		return nil
	})
	return err
}

func (p *repricing) appendShares(shares []share, r *call.Record, rowOf func(model string) *calllog.Row) []share {
	if !p.byModel {
		return append(shares, share{rowOf(""), r.Usage()})
	}
	whole := calllog.Row{Calls: 1, Usage: r.Usage()}
	whole.ShareOut(r.Model.Name, r.Attempts, func(model string, part *calllog.Row) {
		if (len(p.only) == 0 || slices.Contains(p.only, model)) && !slices.Contains(p.except, model) {
			shares = append(shares, share{rowOf(model), part.Usage})
		}
	})
	return shares
}

func (p *repricing) appendKey(key []byte, r *call.Record, model string) []byte {
	for _, f := range p.by {
		switch f.Name {
		case calllog.Day, calllog.Hour:
			key = appendValue(key, calllog.Period(f.Name, r.Time))
		case calllog.RanModel:
			key = appendValue(key, model)
		default:
			key = appendValue(key, f.Format(r))
		}
	}
	return key
}

// correct takes the same shares of one call, before and after it was priced anew.
func (p *repricing) correct(before, after []share, subscription bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, old := range before {
		row, anew := old.row, after[i]
		if row == nil { // Its values were folded.
			continue
		}
		row.CostUSD += anew.CostUSD - old.CostUSD
		row.RefusedCostUSD += anew.RefusedCostUSD - old.RefusedCostUSD
		row.WastedUSD += anew.WastedUSD - old.WastedUSD
		row.UnpricedTokens += anew.UnpricedTokens - old.UnpricedTokens
		if subscription {
			row.SubscriptionCostUSD += anew.CostUSD - old.CostUSD
		}
		p.replaced.CostUSD += old.CostUSD
		p.replaced.UnpricedTokens += old.UnpricedTokens
	}
}

func repricedNote(stored, now calllog.Row, replaced call.Usage) string {
	calls := "the calls"
	if now.SubscriptionCostUSD > 0 {
		calls += ", with the subscriptions',"
	}
	note := fmt.Sprintf("Priced anew, %s come to %s; as stored, to %s.", calls, words.Dollars(now.CostUSD), words.Dollars(stored.CostUSD))
	kept, unpriced := withoutDust(stored.CostUSD-replaced.CostUSD), stored.UnpricedTokens-replaced.UnpricedTokens
	if kept <= 1e-9*stored.CostUSD && unpriced <= 0 {
		return note
	}
	note += " " + words.Dollars(kept) + " of that"
	if unpriced > 0 {
		note += ", with " + words.Counted(unpriced, "unpriced token") + ","
	}
	return note + " is kept as stored: only totals or an earlier release's records are left of it, or the file lacks its model."
}
