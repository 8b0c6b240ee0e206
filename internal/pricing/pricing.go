// Package pricing estimates what usage costs from a table of list prices.
package pricing

import (
	_ "embed"
	"sync"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/modelname"
	"github.com/stopscope/stopscope/internal/outcome"
	"github.com/stopscope/stopscope/internal/wire"
)

// A Table holds prices. It does not change once made.
type Table struct {
	// AsOf is the date of the prices.
	AsOf        string
	batchFactor float64
	webSearch   float64
	models      map[string]*model
	// byProvider overrides models on one provider.
	byProvider map[string]map[string]*model
}

// rates are US dollars per million tokens, by type. A missing price is unknownRate.
type rates [call.TokenTypes]float64

const unknownRate = -1

var noRates = rates{unknownRate, unknownRate, unknownRate, unknownRate, unknownRate}

type model struct {
	standard, fast, longPrompt rates
	longPromptAbove            int64
	usFactor                   float64
}

//go:embed prices.yaml
var listPrices []byte

// Default returns the built-in list prices.
var Default = sync.OnceValue(func() *Table {
	table, err := (&Table{}).extend(listPrices)
	if err != nil {
		panic("the built-in price table: " + err.Error())
	}
	return table
})

// Lists reports whether the table names a model family.
func (t *Table) Lists(provider, family string) bool { return t.find(provider, family) != nil }

func (t *Table) find(provider, family string) *model {
	if m := t.byProvider[provider][family]; m != nil {
		return m
	}
	return t.models[family]
}

// Terms are the conditions of a call that change its price.
type Terms struct {
	Provider        string
	Batch, Fast, US bool
}

// TermsOf reads the terms from a message's usage.
func TermsOf(provider, operation string, u *wire.Usage) Terms {
	return Terms{
		Provider: provider,
		Batch:    operation == call.OpBatchItem || u.ServiceTier == "batch",
		Fast:     u.Speed == "fast",
		US:       u.InferenceGeo == "us",
	}
}

// A Cost is the price of one spend.
type Cost struct {
	// USD is by token type.
	USD [call.TokenTypes]float64
	// Unpriced counts the tokens that USD leaves out for want of a price.
	Unpriced int64
}

// Price estimates a spend. Free tokens have no cost and need no price.
func (t *Table) Price(s outcome.Spend, terms Terms) Cost {
	var cost Cost
	if s.Billed == call.Free {
		return cost
	}
	perMillion, factor := t.ratesFor(s, terms)
	for i, n := range s.Tokens {
		if perMillion[i] == unknownRate {
			cost.Unpriced += n
		} else {
			cost.USD[i] = float64(n) * perMillion[i] * factor / 1e6
		}
	}
	return cost
}

func (t *Table) ratesFor(s outcome.Spend, terms Terms) (rates, float64) {
	m := t.find(terms.Provider, s.Model)
	if m == nil {
		m = t.find(terms.Provider, modelname.Family(s.Model))
	}
	if m == nil {
		return noRates, 0
	}
	factor := 1.0
	if terms.Batch {
		factor *= t.batchFactor
	}
	if terms.US {
		factor *= m.usFactor
	}
	fast := terms.Fast && s.Kind != call.KindAdvisor // The speed is the executor's.
	long := m.longPromptAbove > 0 && s.Tokens.Prompt() > m.longPromptAbove
	switch {
	case fast && long:
		return noRates, 0
	case fast:
		return m.fast, factor
	case long:
		return m.longPrompt, factor
	default:
		return m.standard, factor
	}
}

// ToolCost is the price in US dollars of a server tool's requests. Only web search has one.
func (t *Table) ToolCost(tool wire.ServerTool) float64 {
	if tool.Name != "web_search" {
		return 0
	}
	return float64(tool.Requests) * t.webSearch / 1000
}
