package explain

import (
	"context"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stopscope/stopscope/internal/server/calllog"
)

// A fixedTotals gives one table, by retry, to any question.
type fixedTotals struct {
	calllog.Reader
	table calllog.Table
}

func (f fixedTotals) Totals(context.Context, calllog.Selection, []string) (calllog.Table, error) {
	return f.table, nil
}

func TestAnAlertsCallsLeaveOutWhatItsRuleDoes(t *testing.T) {
	now := time.Now()
	for name, want := range map[string][]string{
		"ClaudeRefusalsUnrescued": {"fallback!=rescued", "label.team!=red"},
		"ClaudeRateLimited":       {"cause!=plan_limit"},
		"ClaudeSpendLimitReached": {"operation!=batch_item"},
		"ClaudeSpendSurge":        {"operation=messages"},
	} {
		q := topics[name].question(map[string]string{"job": "shop"}, nil, map[string][]string{"team": {"red"}}, now, now)
		link, err := url.QueryUnescape(annotations(q, &Answer{Verdict: Even}, now, "")[CallsAnnotation])
		for _, filter := range want {
			if err != nil || !strings.Contains(link, filter) {
				t.Errorf("%s: %s lacks %s (%v)", name, link, filter, err)
			}
		}
	}
}

func TestImpactTellsCallsFromAttempts(t *testing.T) {
	from := time.Date(2026, time.March, 2, 9, 30, 0, 0, time.UTC)
	rows := func(firsts, retries, unpriced int64) []calllog.Row {
		first, retry := calllog.Row{Values: []string{"false"}}, calllog.Row{Values: []string{"true"}}
		first.Calls, first.CostUSD, first.RefusedCostUSD, first.UnpricedTokens = firsts, 3, 1, unpriced
		retry.Calls, retry.CostUSD, retry.RefusedCostUSD = retries, 0.5, 0.25
		return []calllog.Row{first, retry}
	}
	for _, c := range []struct {
		of      Measure
		rows    []calllog.Row
		dropped int64
		want    string
	}{
		{Errors, rows(1, 2, 0), 0, "Since Mar 2 09:30 UTC it hit 1 call (3 attempts), which cost $3.50."},
		{Refusals, rows(5, 2, 0), 0, "Since Mar 2 09:30 UTC it hit 7 calls, whose declines cost $1.25."},
		{Truncation, rows(5, 0, 10), 0, "Since Mar 2 09:30 UTC it hit 5 calls, which cost at least $3.50."},
		{Truncation, rows(5, 0, 0), 1, "Since Mar 2 09:30 UTC it hit at least 5 calls, which cost at least $3.50."},
		{Errors, nil, 0, ""},
	} {
		log := fixedTotals{table: calllog.Table{Rows: c.rows, Coverage: calllog.Coverage{From: from, To: from.Add(time.Hour), Dropped: c.dropped}}}
		got, err := impact(t.Context(), log, Question{Of: c.of, Selection: calllog.Selection{From: from}})
		if got != c.want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, c.want)
		}
	}
}
