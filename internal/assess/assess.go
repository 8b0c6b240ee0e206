// Package assess writes what a call meant and what it cost into its record.
// It is the one place where the rules of package outcome meet the price table.
package assess

import (
	"cmp"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/modelname"
	"github.com/stopscope/stopscope/internal/outcome"
	"github.com/stopscope/stopscope/internal/pricing"
	"github.com/stopscope/stopscope/internal/wire"
)

// Rules are the user's say in an assessment. The zero value has the published rules and the list prices.
type Rules struct {
	Billing outcome.Billing
	Prices  *pricing.Live
}

// PriceTable is the table in force.
func (rules Rules) PriceTable() *pricing.Table { return rules.Prices.Table() }

// Exchange judges and prices an HTTP request. The record must have its provider.
func (rules Rules) Exchange(r *call.Record, x outcome.Exchange) {
	verdict := outcome.Judge(x, rules.Billing)
	if r.Operation = x.Operation; verdict.CacheWarm {
		r.Operation = call.OpCacheWarm
	}
	r.Workspace, r.RequestID = call.CleanText(x.Head.Workspace), call.CleanText(x.Head.RequestID)
	r.Subscription, r.BatchID = x.Head.Subscription, call.CleanText(x.Message.BatchID)
	rules.write(r, &verdict, &x)
}

// BatchItem judges and prices a line of batch results. The record must have its provider.
func (rules Rules) BatchItem(r *call.Record, result wire.Result) {
	verdict := outcome.JudgeResult(result, rules.Billing)
	r.Operation, r.CustomID = call.OpBatchItem, call.CleanText(result.CustomID)
	rules.write(r, &verdict, &outcome.Exchange{Message: cmp.Or(result.Message, &wire.Message{})})
}

// Model names the model that an id stands for.
func (rules Rules) Model(provider, id string) call.Model {
	prices := rules.PriceTable()
	if id == "" {
		return call.Model{}
	}
	if prices.Lists(provider, id) {
		return call.Model{Name: id, ID: id, Listed: true}
	}
	family := modelname.Family(id)
	if family == "" {
		return call.Model{Name: catalog.Other}
	}
	return call.Model{Name: call.CleanText(family), ID: call.CleanText(modelname.WithoutAccount(id)), Listed: prices.Lists(provider, family)}
}

// An assessment is one verdict on its way into a record.
type assessment struct {
	Rules
	record *call.Record
	// Nearly every call names one model several times.
	lastID    string
	lastModel call.Model
}

func (a *assessment) model(id string) call.Model {
	if id != a.lastID {
		a.lastID, a.lastModel = id, a.Model(a.record.Provider, id)
	}
	return a.lastModel
}

func (rules Rules) write(r *call.Record, v *outcome.Verdict, x *outcome.Exchange) {
	a, m := assessment{Rules: rules, record: r}, x.Message
	r.Outcome, r.Error, r.StopReason, r.Anomaly = v.Outcome, v.Error, call.CleanText(v.StopReason), v.Anomaly
	r.Resumable = m.Resumable && v.StopReason != ""
	r.Error.Type = call.CleanText(r.Error.Type)

	responder := ""
	if m.Recognized || m.StopReason != "" {
		responder = m.Model
	}
	if r.Model = a.model(x.Asked); responder != "" && r.Model.ID == "" { // An ARN need not name its model.
		r.Model = a.model(responder)
		r.Model.ID = ""
	}
	if responder != "" || v.StopReason != "" {
		r.ServedModel = a.model(cmp.Or(v.Last.Model, responder))
	}
	if responder == "" {
		r.ServedModel.ID = "" // The response gave none.
	}
	if f := v.Fallback; f.Via != "" {
		r.Fallback = call.Fallback{Model: a.model(f.Model), Via: f.Via, Result: f.Result}
	}
	if a.writeAttempts(v); len(r.Attempts) > 0 {
		r.Terms = termsOf(r, x)
		rules.PriceTable().Price(r)
	}
}
