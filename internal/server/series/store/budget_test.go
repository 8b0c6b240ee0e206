package store

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stopscope/stopscope/internal/catalog"
)

func TestEachChangeOfABudgetIsStoredAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, Config{})
		for _, usd := range []float64{700, 350, 400} {
			wait(10 * time.Second)
			f.set(catalog.BudgetLimit.Prom(), usd)
			f.want("stopscope:claude_budget_limit_usd:max", usd)
		}
	})
}
