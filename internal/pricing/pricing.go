// Package pricing estimates what usage costs from a table of list prices.
package pricing

import (
	_ "embed"
	"strings"
	"sync"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/modelname"
)

// A Table holds prices. It does not change once made.
type Table struct {
	// AsOf is the date of the prices.
	AsOf string
	// Warnings say what in the user's file is allowed, but probably not meant.
	Warnings []string

	batchFactor, govCloudFactor float64
	webSearch                   float64
	// discounts holds the share off each provider's prices.
	discounts map[string]float64
	// families are by usual name. spellings hold what a file says of one other way to write a model, or of an ARN.
	families, spellings map[listing]*model
}

// A listing is a name's place in the table. With no provider it holds for all.
type listing struct{ provider, name string }

// A rate is a price in US dollars per million tokens.
type rate struct {
	usd   float64
	known bool
	// final is set for a provider's own price, which has any regional premium and discount in it.
	final bool
}

// rates are by type of token.
type rates [call.TokenTypes]rate

type model struct {
	standard, fast, longPrompt rates
	longPromptAbove            int64
	usFactor, regionalFactor   float64
	retires                    time.Time
	// retiresOn is the provider that the date is for. Each cloud sets its own.
	retiresOn string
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

// Retires returns the day, in UTC, on which a provider stops serving a model family, if the table has one.
func (t *Table) Retires(provider, family string) (day time.Time, ok bool) {
	if m := lookUp(t.families, provider, family); m != nil && m.retiresOn == provider {
		day = m.retires
	}
	return day, !day.IsZero()
}

func lookUp(models map[listing]*model, provider, name string) *model {
	if m := models[listing{provider, name}]; m != nil {
		return m
	}
	return models[listing{"", name}]
}

// find returns nil for a model that has no price.
func (t *Table) find(provider, family, spelling string) *model {
	if spelling != "" {
		if m := lookUp(t.spellings, provider, spelling); m != nil {
			return m
		}
	}
	return lookUp(t.families, provider, family)
}

// SpellingOf is the name under which a file may give an id a price apart from its family's.
// For an ARN that names no model, it is the part after the account.
func SpellingOf(id string) string {
	if spelling := modelname.Spelling(id); spelling != "" {
		return spelling
	}
	return id[strings.LastIndexByte(id, ':')+1:]
}
