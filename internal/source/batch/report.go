package batch

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"time"

	"github.com/stopscope/stopscope/internal/assess"
	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/sink/metrics"
	"github.com/stopscope/stopscope/internal/wire"
	"github.com/stopscope/stopscope/internal/words"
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
	// UnreadableCounts counts the items with a token count that is no whole number from 0 up, and is left out.
	UnreadableCounts int64 `json:"unreadable_counts,omitempty"`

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

// A Reporter adds up batches into a Report.
type Reporter struct {
	// Export, if set, records each item too.
	Export *Export
	// List takes the ids of the kinds that it names.
	List List

	rules  assess.Rules
	note   func(string)
	report Report

	resultType, errorType, stopReason, category, unlistedModel func(string) string
}

// NewReporter returns an empty reporter, which tells note of anything odd in its input.
func NewReporter(rules assess.Rules, note func(string)) *Reporter {
	return &Reporter{
		rules: rules, note: note,
		report: Report{
			Results: Counts{}, Errors: Counts{}, ErrorClasses: Counts{}, StopReasons: Counts{}, Refusals: Counts{},
			RefusedTokens: map[string]*RefusedTokens{}, Models: map[string]*ModelUsage{}, PricesAsOf: rules.PriceTable().AsOf,
		},
		resultType:    metrics.Bounded(catalog.MaxAPIValues, wire.ResultSucceeded, wire.ResultErrored, wire.ResultCanceled, wire.ResultExpired),
		errorType:     metrics.Bounded(catalog.MaxAPIValues, catalog.ErrorType.Values...),
		stopReason:    metrics.Bounded(catalog.MaxAPIValues, catalog.StopReason.Values...),
		category:      metrics.Bounded(catalog.MaxAPIValues, catalog.Category.Values...),
		unlistedModel: metrics.Bounded(catalog.MaxUnlistedModels),
	}
}

var idInName = regexp.MustCompile(`msgbatch_[0-9A-Za-z]{20,}`)

// Add counts the results of one batch. After an error the reporter holds a part of them, and must be dropped.
func (rp *Reporter) Add(ctx context.Context, in Input) error {
	var unreadable, miscounted idList
	// The file does not name its batch, but a download does, and so does the name that the Console gives a file.
	batchID := idInName.FindString(in.Name)
	repeats, err := readResults(in, idSet{}, rp.note, func(result wire.Result) error {
		r := call.Record{Time: time.Now(), Source: call.FromBatch, Provider: call.ProviderAnthropic, BatchID: batchID}
		rp.rules.BatchItem(&r, result)
		if r.Outcome == call.Unreadable {
			unreadable.add(r.CustomID, func() int { return result.Line })
		}
		rp.report.Results[rp.resultType(result.Type)]++
		rp.count(&r)
		rp.List.add(result.CustomID, &r)
		if result.Message.UnreadableCount {
			miscounted.add(r.CustomID, func() int { return result.Line })
		}
		if rp.Export != nil {
			rp.Export.add(ctx, &r, result)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if rp.Export != nil {
		rp.Export.endBatch(batchID)
	}
	if unreadable.count > 0 {
		rp.note(fmt.Sprintf("%s: %s with an unknown type or no stop reason: %s", in.Name, words.Counted(unreadable.count, "result"), unreadable))
	}
	if miscounted.count > 0 {
		rp.note(fmt.Sprintf("%s: the tokens and the cost are too low, as a token count cannot be read in %s: %s", in.Name, words.Counted(miscounted.count, "result"), miscounted))
	}
	rp.report.UnreadableCounts += int64(miscounted.count)
	rp.report.Duplicates += int64(repeats)
	rp.report.Unreadable += int64(unreadable.count)
	return nil
}

// Report returns the counts so far.
func (rp *Reporter) Report() *Report {
	r := &rp.report
	r.RefusalShare = float64(r.Refused) / float64(max(r.Items, 1))
	return r
}

func (rp *Reporter) count(item *call.Record) {
	r := &rp.report
	r.Items++
	if item.Outcome == call.Errored {
		r.Errors[rp.errorType(item.Error.Type)]++
		r.ErrorClasses[item.Error.Class]++
	}
	if item.StopReason != "" {
		r.StopReasons[rp.stopReason(item.StopReason)]++
	}
	if item.StopReason == call.StopRefusal {
		r.Refused++
	}
	for i := range item.Attempts {
		rp.countAttempt(&item.Attempts[i])
	}
}

func (rp *Reporter) countAttempt(a *call.Attempt) {
	if a.Refused() {
		rp.report.Refusals[rp.category(a.Category)]++
	}
	if a.Tokens != (call.Tokens{}) || len(a.Tools) > 0 {
		model := rp.modelUsage(a.Model)
		model.CostUSD, model.UnpricedTokens = model.CostUSD+a.CostUSD, model.UnpricedTokens+a.UnpricedTokens
		for i, n := range a.Tokens {
			model.Tokens[catalog.TokenType.Values[i]] += n
		}
	}
	rp.report.CostUSD, rp.report.UnpricedTokens = rp.report.CostUSD+a.CostUSD, rp.report.UnpricedTokens+a.UnpricedTokens
	if a.Kind != call.KindRefused {
		return
	}
	refused, tokens := rp.refusedTokens(a.Category), a.Tokens.Prompt()+a.Tokens[call.Output]
	refused.CostUSD += a.CostUSD
	switch a.Billed {
	case call.Billed:
		refused.Billed += tokens
	case call.Free:
		refused.Free += tokens
	default:
		refused.Unknown += tokens
	}
}

func (rp *Reporter) refusedTokens(category string) *RefusedTokens {
	category = rp.category(category)
	if rp.report.RefusedTokens[category] == nil {
		rp.report.RefusedTokens[category] = &RefusedTokens{}
	}
	return rp.report.RefusedTokens[category]
}

func (rp *Reporter) modelUsage(m call.Model) *ModelUsage {
	name := cmp.Or(m.Name, catalog.Unknown)
	if m.Name != "" && !m.Listed {
		name = rp.unlistedModel(name)
	}
	if rp.report.Models[name] == nil {
		rp.report.Models[name] = &ModelUsage{Tokens: Counts{}}
	}
	return rp.report.Models[name]
}
