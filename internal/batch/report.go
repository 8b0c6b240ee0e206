package batch

import (
	"cmp"
	"context"
	"fmt"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/modelname"
	"github.com/stopscope/stopscope/internal/outcome"
	"github.com/stopscope/stopscope/internal/pricing"
	"github.com/stopscope/stopscope/internal/sink/metrics"
	"github.com/stopscope/stopscope/internal/wire"
)

// A Report is the counts of one or more batches. Its JSON form is a promise to users.
type Report struct {
	Items int64 `json:"items"`
	// Refused counts the items that ended in a refusal.
	Refused      int64   `json:"refused"`
	RefusalShare float64 `json:"refusal_share"`
	Duplicates   int64   `json:"duplicates"`
	// Unreadable counts the items of an unknown type, and those that succeeded with no stop reason.
	Unreadable int64 `json:"unreadable"`

	Results      Counts `json:"results"`
	Errors       Counts `json:"errors"`
	ErrorClasses Counts `json:"error_classes"`
	StopReasons  Counts `json:"stop_reasons"`
	Refusals     Counts `json:"refusals"`

	RefusedTokens map[string]*RefusedTokens `json:"refused_tokens"`
	Models        map[string]*ModelUsage    `json:"models"`

	CostUSD        float64 `json:"cost_usd"`
	UnpricedTokens int64   `json:"unpriced_tokens"`
	PricesAsOf     string  `json:"prices_as_of"`
}

// Counts is by name.
type Counts map[string]int64

// RefusedTokens is what the refusals of one category used.
type RefusedTokens struct {
	Billed  int64   `json:"billed"`
	Free    int64   `json:"free"`
	Unknown int64   `json:"unknown"`
	CostUSD float64 `json:"cost_usd"`
}

// ModelUsage is what one model family used, free tokens included.
type ModelUsage struct {
	Tokens         Counts  `json:"tokens"`
	CostUSD        float64 `json:"cost_usd"`
	UnpricedTokens int64   `json:"unpriced_tokens"`
}

// A Tally adds up batches.
type Tally struct {
	// Export, if set, records each item too.
	Export *Export

	billing outcome.Billing
	prices  *pricing.Table
	note    func(string)
	report  Report

	resultType, errorType, stopReason, category, unlistedModel func(string) string
}

// NewTally returns an empty tally, which tells note of anything odd in its input.
func NewTally(billing outcome.Billing, prices *pricing.Table, note func(string)) *Tally {
	return &Tally{
		billing: billing, prices: prices, note: note,
		report: Report{
			Results: Counts{}, Errors: Counts{}, ErrorClasses: Counts{}, StopReasons: Counts{}, Refusals: Counts{},
			RefusedTokens: map[string]*RefusedTokens{}, Models: map[string]*ModelUsage{}, PricesAsOf: prices.AsOf,
		},
		resultType:    metrics.Bounded(catalog.MaxAPIValues, wire.ResultSucceeded, wire.ResultErrored, wire.ResultCanceled, wire.ResultExpired),
		errorType:     metrics.Bounded(catalog.MaxAPIValues, catalog.ErrorType.Values...),
		stopReason:    metrics.Bounded(catalog.MaxAPIValues, catalog.StopReason.Values...),
		category:      metrics.Bounded(catalog.MaxAPIValues, catalog.Category.Values...),
		unlistedModel: metrics.Bounded(catalog.MaxUnlistedModels),
	}
}

// Add counts the results of one batch. After an error the tally holds a part of them, and must be dropped.
func (t *Tally) Add(ctx context.Context, in Input) error {
	var unreadable idList
	repeats, err := readResults(in, idSet{}, t.note, func(r wire.Result) error {
		verdict := outcome.JudgeResult(r, t.billing)
		if verdict.Outcome == call.Unreadable {
			unreadable.add(r.CustomID, func() int { return r.Line })
		}
		t.count(r, &verdict)
		if t.Export != nil {
			t.Export.record(ctx, t.prices, r.Message, verdict)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if unreadable.count > 0 {
		t.note(fmt.Sprintf("%s: %s with an unknown type or no stop reason: %s", in.Name, counted(unreadable.count, "result"), unreadable))
	}
	t.report.Duplicates += int64(repeats)
	t.report.Unreadable += int64(unreadable.count)
	return nil
}

// Report returns the counts so far.
func (t *Tally) Report() *Report {
	r := &t.report
	r.RefusalShare = float64(r.Refused) / float64(max(r.Items, 1))
	return r
}

func (t *Tally) count(result wire.Result, v *outcome.Verdict) {
	r := &t.report
	r.Items++
	r.Results[t.resultType(result.Type)]++
	if v.Outcome == call.Errored {
		r.Errors[t.errorType(v.Error.Type)]++
		r.ErrorClasses[v.Error.Class]++
	}
	if v.StopReason != "" {
		r.StopReasons[t.stopReason(v.StopReason)]++
	}
	if v.StopReason == call.StopRefusal {
		r.Refused++
	}
	for _, d := range v.Declines {
		r.Refusals[t.category(d.Category)]++
		t.refusedTokens(d.Category) // A refusal with no usage has its row too.
	}
	terms := pricing.TermsOf(call.ProviderAnthropic, call.OpBatchItem, &result.Message.Usage)
	for _, s := range v.Spends {
		cost, usd := t.prices.Price(s, terms), 0.0
		for _, part := range cost.USD {
			usd += part
		}
		t.spend(s, usd, cost.Unpriced)
	}
	for _, tool := range v.ServerTools {
		if tool.Requests > 0 && v.Last.Billed != call.Free {
			t.spend(v.Last, t.prices.ToolCost(tool), 0)
		}
	}
}

func (t *Tally) spend(s outcome.Spend, usd float64, unpriced int64) {
	model := t.modelUsage(s.Model)
	model.CostUSD, model.UnpricedTokens = model.CostUSD+usd, model.UnpricedTokens+unpriced
	t.report.CostUSD, t.report.UnpricedTokens = t.report.CostUSD+usd, t.report.UnpricedTokens+unpriced
	for i, n := range s.Tokens {
		model.Tokens[catalog.TokenType.Values[i]] += n
	}
	if s.Kind != call.KindRefused {
		return
	}
	refused, tokens := t.refusedTokens(s.Category), s.Tokens.Prompt()+s.Tokens[call.Output]
	refused.CostUSD += usd
	switch s.Billed {
	case call.Billed:
		refused.Billed += tokens
	case call.Free:
		refused.Free += tokens
	default:
		refused.Unknown += tokens
	}
}

func (t *Tally) refusedTokens(category string) *RefusedTokens {
	category = t.category(category)
	if t.report.RefusedTokens[category] == nil {
		t.report.RefusedTokens[category] = &RefusedTokens{}
	}
	return t.report.RefusedTokens[category]
}

func (t *Tally) modelUsage(id string) *ModelUsage {
	name := catalog.Unknown
	if id != "" {
		name = cmp.Or(modelname.Family(id), catalog.Other)
		if !t.prices.Lists(call.ProviderAnthropic, name) {
			name = t.unlistedModel(name)
		}
	}
	if t.report.Models[name] == nil {
		t.report.Models[name] = &ModelUsage{Tokens: Counts{}}
	}
	return t.report.Models[name]
}
