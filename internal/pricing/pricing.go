// Package pricing estimates what usage costs from a table of list prices.
package pricing

import (
	"cmp"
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
	// families are by usual name. spellings hold what a file says of one other way to write a model, or of an ARN.
	families, spellings map[listing]*model
}

// A listing is a name's place in the table. With no provider it holds for all.
type listing struct{ provider, name string }

// A rate is a price in US dollars per million tokens.
type rate struct {
	usd   float64
	known bool
	// final is set for a provider's own price, which has any regional premium in it.
	final bool
}

// rates are by type of token.
type rates [call.TokenTypes]rate

type model struct {
	standard, fast, longPrompt rates
	longPromptAbove            int64
	usFactor, regionalFactor   float64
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
func (t *Table) Lists(provider, family string) bool {
	return lookUp(t.families, provider, family) != nil
}

func lookUp(models map[listing]*model, provider, name string) *model {
	if m := models[listing{provider, name}]; m != nil {
		return m
	}
	return models[listing{"", name}]
}

func (t *Table) find(provider, id string) *model {
	if m := lookUp(t.families, provider, id); m != nil {
		return m
	}
	if m := lookUp(t.spellings, provider, spellingOf(id)); m != nil {
		return m
	}
	return lookUp(t.families, provider, modelname.Family(id))
}

// spellingOf is the whole of an ARN that names no model.
func spellingOf(id string) string { return cmp.Or(modelname.Spelling(id), id) }

// Terms are the conditions of a call that change its price.
type Terms struct {
	Provider        string
	Batch, Fast, US bool
	// Regional is set for a cloud's endpoint that is not the global one.
	Regional bool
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
	m := t.find(terms.Provider, s.Model)
	if m == nil {
		m = &model{}
	}
	perMillion := m.ratesFor(s, terms)
	for i, n := range s.Tokens {
		if r := perMillion[i]; r.known {
			cost.USD[i] = float64(n) * r.usd * t.factor(m, r, terms) / 1e6
		} else {
			cost.Unpriced += n
		}
	}
	return cost
}

func (t *Table) factor(m *model, r rate, terms Terms) float64 {
	factor := 1.0
	if terms.Batch {
		factor = t.batchFactor
	}
	switch { // Both pay for where the model runs, so they do not add up.
	case terms.US:
		factor *= m.usFactor
	case terms.Regional && !r.final:
		factor *= m.regionalFactor
	}
	return factor
}

func (m *model) ratesFor(s outcome.Spend, terms Terms) rates {
	fast := terms.Fast && s.Kind != call.KindAdvisor // The speed is the executor's.
	long := m.longPromptAbove > 0 && s.Tokens.Prompt() > m.longPromptAbove
	switch {
	case fast && long:
		return rates{}
	case fast:
		return m.fast
	case long:
		return m.longPrompt
	default:
		return m.standard
	}
}

// ToolCost is the price in US dollars of a server tool's requests. Only web search has one.
func (t *Table) ToolCost(tool wire.ServerTool) float64 {
	if tool.Name != "web_search" {
		return 0
	}
	return float64(tool.Requests) * t.webSearch / 1000
}
