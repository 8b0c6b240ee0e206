package soak

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/calllog/sqlite"
	"github.com/stopscope/stopscope/internal/sim"
)

// openLog keeps the record of every call in the process. Its queue is short, so that a backlog is not taken for a leak.
func openLog(t *testing.T) (log *calllog.Log, closeLog func()) {
	log = calllog.New(calllog.Config{Store: sqlite.Open(sqlite.Config{Path: filepath.Join(t.TempDir(), sqlite.FileName)}), Capacity: 2000})
	unset := call.SetProcessSink(log.Blocking())
	return log, func() {
		unset()
		if err := log.Close(); err != nil {
			t.Error(err)
		}
	}
}

// wantLogged holds the ledger against the totals of the calls themselves, and against the daily totals.
func wantLogged(t *testing.T, log *calllog.Log, ledger sim.Ledger) {
	if err := log.Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
	usage := map[string][]string{catalog.Tokens.Name: {"type"}, catalog.Cost.Name: nil, catalog.UnpricedTokens.Name: nil}
	check := func(by []string, kept map[string][]string, book func(sim.Ledger, calllog.Row)) {
		table, err := log.Totals(t.Context(), calllog.Selection{}, by)
		if err != nil || len(table.Rows) == 0 || len(table.Coverage.Caveats()) > 0 {
			t.Fatalf("the log's totals: %d rows, %+v, %v", len(table.Rows), table.Coverage, err)
		}
		got := sim.Ledger{}
		for _, row := range table.Rows {
			for i, n := range row.Tokens {
				got.Add(float64(n), catalog.Tokens.Name, "type="+catalog.TokenType.Values[i])
			}
			got.Add(row.CostUSD, catalog.Cost.Name)
			got.Add(float64(row.UnpricedTokens), catalog.UnpricedTokens.Name)
			book(got, row)
		}
		maps.Copy(kept, usage)
		if wrong := sumBy(ledger, kept).Diff(got); len(wrong) > 0 {
			t.Errorf("the log's totals by %v are wrong:\n%s", by, strings.Join(wrong, "\n"))
		}
	}
	check([]string{calllog.Day, "workspace"}, map[string][]string{catalog.Requests.Name: {"workspace"}, catalog.Errors.Name: nil}, func(l sim.Ledger, row calllog.Row) {
		l.Add(float64(row.Calls), catalog.Requests.Name, "workspace="+row.Values[1])
		l.Add(float64(row.Errors), catalog.Errors.Name)
	})
	check([]string{"operation", "model", "outcome", "error_class", "status", "stop_reason", "declines"}, map[string][]string{
		catalog.Requests.Name: {"operation", "model", "outcome"}, catalog.Errors.Name: {"class", "status"}, catalog.StopReasons.Name: {"stop_reason"}, catalog.Refusals.Name: nil,
	}, func(l sim.Ledger, row calllog.Row) {
		v := row.Values
		l.Add(float64(row.Calls), catalog.Requests.Name, "operation="+v[0], "model="+cmp.Or(v[1], "unknown"), "outcome="+v[2])
		l.Add(float64(row.Errors), catalog.Errors.Name, "class="+v[3], "status="+v[4])
		if v[5] != "" {
			l.Add(float64(row.Calls), catalog.StopReasons.Name, "stop_reason="+v[5])
		}
		declines, _ := strconv.ParseInt(v[6], 10, 64)
		l.Add(float64(row.Calls*declines), catalog.Refusals.Name)
	})
}

// sumBy keeps some metrics of a ledger, each with some of its labels.
func sumBy(ledger sim.Ledger, kept map[string][]string) sim.Ledger {
	sums := sim.Ledger{}
	for series, value := range ledger {
		metric, labels, _ := strings.Cut(strings.TrimSuffix(series, "}"), "{")
		if names, ok := kept[metric]; ok {
			sums.Add(value, metric, slices.DeleteFunc(strings.Split(labels, ","), func(label string) bool {
				name, _, _ := strings.Cut(label, "=")
				return !slices.Contains(names, name)
			})...)
		}
	}
	return sums
}
