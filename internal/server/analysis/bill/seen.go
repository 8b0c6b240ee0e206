package bill

import (
	"context"
	"slices"
	"time"

	"github.com/stopscope/stopscope/internal/assess"
	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/pricing"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

const day = 24 * time.Hour

// seen is the log's side of a reconciliation.
type seen struct {
	ledger ledger
	rules  assess.Rules
	models map[string]*modelFacts

	// totalsBefore ends the days of which only daily totals are left.
	totalsBefore time.Time
	partialDays  []string
	// keptUSD could not be priced anew, priorityUSD is left out, and unplacedUSD named no workspace.
	keptUSD, priorityUSD, unplacedUSD float64
}

// modelFacts are what may explain a model's unseen tokens.
type modelFacts struct {
	freeRefusals call.Tokens
	// answered is the sum over the answers.
	answers  int64
	answered call.Tokens
	// An incomplete call may have told of its prompt, and of some output.
	incomplete, withoutPrompt, earlyOutput int64
	unpriced                               int64
}

func (s *seen) model(name string) *modelFacts {
	if s.models[name] == nil {
		s.models[name] = new(modelFacts)
	}
	return s.models[name]
}

// read books the selected calls, or the daily totals where those are all that is left.
func (s *seen) read(ctx context.Context, log Log, sel calllog.Selection) error {
	page, err := log.List(ctx, sel, 1, "")
	if err != nil {
		return err
	}
	if callsFrom := page.Coverage.From; callsFrom.After(sel.From) {
		early := sel
		early.To = callsFrom.Add(day - 1).Truncate(day)
		table, err := log.Totals(ctx, early, []string{calllog.Day, "workspace", calllog.RanModel, "operation"})
		if err != nil {
			return err
		}
		if table.Coverage.From.Before(callsFrom) {
			s.totalsBefore = early.To
			s.addTotals(table.Rows)
		}
	}
	if err := s.findPartialDays(ctx, log, sel); err != nil {
		return err
	}
	if s.totalsBefore.After(sel.From) {
		sel.From = s.totalsBefore
	}
	if !sel.From.Before(sel.To) {
		return nil
	}
	fields := slices.Concat([]string{"rates", "workspace", "model"}, derivedFrom["incomplete_usage"], pricingFields)
	_, err = log.Scan(ctx, sel, fields, func(r *call.Record) error {
		s.add(r)
		return nil
	})
	return err
}

func (s *seen) findPartialDays(ctx context.Context, log Log, sel calllog.Selection) error {
	for start, end := sel.From, sel.To; start.Before(end) && start.Before(time.Now()); start = start.Add(day) {
		sel.From, sel.To = start, start.Add(day)
		page, err := log.List(ctx, sel, 1, "")
		coverage := page.Coverage
		if err == nil && start.Before(s.totalsBefore) {
			var table calllog.Table
			table, err = log.Totals(ctx, sel, nil)
			coverage = table.Coverage
		}
		if err != nil {
			return err
		}
		if coverage.Partial {
			s.partialDays = append(s.partialDays, start.Format(time.DateOnly))
		}
	}
	return nil
}

// addTotals takes each row for one call of an earlier release, which has tokens and a cost, and no terms.
func (s *seen) addTotals(rows []calllog.Row) {
	for i := range rows {
		row := &rows[i]
		s.add(&call.Record{
			Time: row.First, Provider: call.ProviderAnthropic, Workspace: row.Values[1], Operation: row.Values[3], Outcome: call.Completed,
			Attempts: []call.Attempt{{Model: call.Model{Name: row.Values[2]}, Tokens: row.Tokens, CostUSD: row.CostUSD, UnpricedTokens: row.UnpricedTokens}},
		})
	}
}

func (s *seen) add(r *call.Record) {
	prices := s.rules.PriceTable()
	if s.rules.Prices != nil && !prices.Reprice(r) {
		s.keptUSD += r.Usage().CostUSD
	}
	s.rules.Restore(r)
	if r.Operation == call.OpBatchItem {
		r.Terms |= call.TermBatch
	}
	switch usd := r.Usage().CostUSD; {
	case r.Terms.Has(call.TermCached):
		return
	case r.Terms.Has(call.TermPriority):
		s.priorityUSD += usd
		return
	case r.Workspace == "":
		s.unplacedUSD += usd
	}
	s.noteFacts(r)
	for _, a := range r.Attempts {
		if a.Billed == call.Free {
			continue
		}
		e := s.ledger.at(place{r.Time.UTC().Truncate(day), r.Workspace, product{a.Model.Name, r.Terms.Has(call.TermBatch), r.Terms.Has(call.TermUS)}})
		eachUnit(&a, func(unit int, used amount) { e.seen[unit].add(used) })
		prices.PriceAttempt(&a, "", r.Terms) // With no provider there is no discount.
		eachUnit(&a, func(unit int, used amount) { e.listed[unit] += used.usd })
		e.unlisted = e.unlisted || a.UnpricedTokens > 0
	}
}

func eachUnit(a *call.Attempt, do func(unit int, used amount)) {
	for i, n := range a.Tokens {
		do(i, amount{float64(n), a.TokenCostUSD[i]})
	}
	for _, tool := range a.Tools {
		if tool.Name == pricing.WebSearch {
			do(searches, amount{float64(tool.Requests), tool.CostUSD})
		}
	}
}

func (s *seen) noteFacts(r *call.Record) {
	incomplete, last := r.UsageIncomplete(), call.Attempt{Model: r.Model}
	for _, last = range r.Attempts {
		facts := s.model(last.Model.Name)
		facts.unpriced += last.UnpricedTokens
		if last.Billed == call.Free {
			facts.freeRefusals.Add(last.Tokens)
		} else if last.Kind == call.KindAnswer && !incomplete {
			facts.answers++
			facts.answered.Add(last.Tokens)
		}
	}
	if incomplete {
		facts := s.model(last.Model.Name)
		facts.incomplete, facts.earlyOutput = facts.incomplete+1, facts.earlyOutput+last.Tokens[call.Output]
		if last.Tokens.Prompt() == 0 {
			facts.withoutPrompt++
		}
	}
}

// unreported is what the incomplete calls left unsaid of a type of token, if they were like the model's answers.
func (f *modelFacts) unreported(tokenType int) float64 {
	usual := float64(f.answered[tokenType]) / float64(max(f.answers, 1))
	if tokenType == call.Output {
		return max(0, usual*float64(f.incomplete)-float64(f.earlyOutput))
	}
	return usual * float64(f.withoutPrompt)
}
