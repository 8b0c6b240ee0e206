package logtest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

type filters = map[string][]string

// awkward holds values that mean something to SQL, LogsQL or JSON, and pairs that a loose match would confuse.
var awkward = []string{
	`*`, `"`, `'`, "`", `\`, `a\"b`, `%`, `_`, `x' OR '1'='1`, `x") OR ("a`, `a | limit 1`, `# not a comment`, `$.team`, `{"a":1}`,
	`ann`, `Ann`, `ann lee`, ` ann`, `7`, `007`, `7.0`, `1e3`, `1000`, `-`, `null`, `1.2.3.4`, `2026-11-30T00:00:00Z`, `Zoë 日本 🙂`, "a\u2028b",
}

// A Reader is a store or a log.
type Reader interface {
	calllog.Reader
	Known(context.Context, []*call.Record) (map[string]bool, error)
	Scan(context.Context, calllog.Selection, []string, func(*call.Record) error) (calllog.Coverage, error)
}

// Suite writes to an empty store, and checks its answers. write returns once the reader can see the batch.
func Suite(t *testing.T, write func(call.Batch), reader Reader) {
	const day = 24 * time.Hour
	start := time.Now().UTC().Truncate(day).Add(-4 * day)
	fleet := NewFleet(1)
	calls := fleet.Calls(1200, start.Add(90*time.Minute), start.Add(3*day))
	for _, edge := range []time.Time{start.Add(day), start.Add(day + 5*time.Hour)} {
		calls = append(calls, fleet.Call(edge.Add(-1)), fleet.Call(edge), fleet.Call(edge.Add(1)))
	}
	for i := range 25 { // A batch's items end at one instant, and another sender's ids may be plain numbers.
		r := fleet.Call(start.Add(30 * time.Hour))
		r.ID, r.BatchID = fmt.Sprint(i*7), "msgbatch_1"
		calls = append(calls, r)
	}
	for i, value := range awkward {
		r := fleet.Call(start.Add(2*day + time.Duration(i)))
		r.Job, r.User, r.Labels = "awkward", value, []call.Label{{Name: "a.b-c", Value: value}}
		calls = append(calls, r)
	}
	// A store may keep a column as numbers or times if all of one job's values look like them.
	for i, value := range []string{"1.1", "1.10", "1.20", "2", "0.5"} {
		r := fleet.Call(start.Add(2*day + time.Hour))
		r.Job, r.Version, r.User, r.Key = "numeric", value, []string{"7", "007", "1_000", "1000", "0"}[i], []string{"000123456789", "123456789012"}[i%2]
		calls = append(calls, r)
	}
	calls = append(calls, varied(fleet.Calls(120, start.Add(47*time.Hour), start.Add(74*time.Hour)))...)
	gap := call.Drop{ID: "gap", First: start.Add(82 * time.Hour), Last: start.Add(83 * time.Hour)}
	drop := call.Drop{ID: "drop", First: start.Add(50 * time.Hour), Last: start.Add(51 * time.Hour), Calls: 7}
	write(call.Batch{Calls: calls, Drops: []call.Drop{drop, gap}})
	t.Run("totals before anything is sent again", func(t *testing.T) { CheckTotals(t, reader, calls, calllog.Selection{}, "job", calllog.Day) })
	write(call.Batch{Calls: slices.Concat(calls[:100], calls[50:60], calls[1190:]), Drops: []call.Drop{drop, gap}})

	t.Run("every field comes back, newest first and once", func(t *testing.T) {
		CheckList(t, reader, calls, calllog.Selection{}, 500)
		CheckList(t, reader, calls, calllog.Selection{From: start.Add(29 * time.Hour), To: start.Add(31 * time.Hour)}, 4)
		CheckList(t, reader, calls, calllog.Selection{Filters: filters{"batch_id": {"msgbatch_1"}}}, 1)
	})
	t.Run("every field is a filter", func(t *testing.T) {
		rescued := calls[slices.IndexFunc(calls, func(r *call.Record) bool { return r.Refusals() > 0 })]
		failed := calls[slices.IndexFunc(calls, func(r *call.Record) bool { return r.Error.Cause != "" })]
		names := []string{"label.customer", "label.absent"}
		for _, f := range call.Fields {
			names = append(names, f.Name)
		}
		for _, name := range names {
			for _, r := range []*call.Record{rescued, failed} {
				one := filters{name: {r.Text(name)}}
				from, to := r.Time.Add(-3*time.Hour), r.Time.Add(3*time.Hour)
				CheckTotals(t, reader, calls, calllog.Selection{From: from, To: to, Filters: one})
				CheckTotals(t, reader, calls, calllog.Selection{From: from, To: to, Except: one})
			}
		}
		CheckList(t, reader, calls, calllog.Selection{Filters: filters{"request_id": {rescued.RequestID, calls[700].RequestID, "req_none"}}}, 10)
		CheckList(t, reader, calls, calllog.Selection{Except: filters{"declines": {"0"}}}, 10)
	})
	t.Run("a value is only text", func(t *testing.T) {
		for _, value := range awkward {
			CheckList(t, reader, calls, calllog.Selection{Filters: filters{"user": {value}}}, 10)
			CheckTotals(t, reader, calls, calllog.Selection{Filters: filters{"label.a.b-c": {value}}}, "user")
		}
		CheckTotals(t, reader, calls, calllog.Selection{Filters: filters{"job": {"awkward"}}}, "label.a.b-c")
		for field, value := range map[string]string{"version": "1.10", "user": "007", "key": "000123456789"} {
			CheckTotals(t, reader, calls, calllog.Selection{Filters: filters{"job": {"numeric"}}}, field)
			CheckList(t, reader, calls, calllog.Selection{Filters: filters{field: {value}}}, 10)
		}
		CheckList(t, reader, calls, calllog.Selection{Filters: filters{"version": {"1.2", "2.0"}}}, 10)
	})
	t.Run("totals are exact over any range", func(t *testing.T) {
		random := rand.New(rand.NewPCG(2, 0))
		groups := [][]string{nil, {"job", "label.team"}, {"user"}, {calllog.Day, "key"}, {calllog.Hour, calllog.Day}, {"version", "status", "retry", "refused", "declines"}, {"label.customer"}}
		choices := []filters{nil, nil, {"label.team": {"team-1", "team-2"}}, {"label.customer": {""}}, {"user": {"user-1", "user-2", "user-3"}}, {"outcome": {call.Errored}}}
		moment := func() time.Time {
			grain := []time.Duration{1, time.Hour, day}[random.IntN(3)]
			return start.Add(time.Duration(random.Int64N(int64(4 * day)))).Truncate(grain)
		}
		for i := range 70 {
			if from, to := moment(), moment(); from.Before(to) {
				CheckTotals(t, reader, calls, calllog.Selection{From: from, To: to, Filters: choices[random.IntN(len(choices))]}, groups[i%len(groups)]...)
			}
		}
		for _, edge := range []time.Time{start.Add(day), start.Add(day + 5*time.Hour)} {
			for _, nudge := range []time.Duration{-1, 0, 1} {
				CheckTotals(t, reader, calls, calllog.Selection{From: edge.Add(nudge)}, "model")
				CheckTotals(t, reader, calls, calllog.Selection{To: edge.Add(nudge)}, "model")
			}
		}
	})
	t.Run("by the model that ran", func(t *testing.T) {
		opus := filters{calllog.RanModel: {models[0]}}
		for _, s := range []calllog.Selection{{}, {From: start.Add(47*time.Hour + 1), Latency: true}, {Filters: opus}, {Except: opus}, {Filters: filters{calllog.RefusingModel: {models[1], `"`}}}} {
			for _, by := range [][]string{nil, {calllog.RanModel, "job"}, {"user", calllog.RanModel, "model"}, {"client", calllog.RanModel, calllog.Day}} {
				CheckTotals(t, reader, calls, s, by...)
			}
			CheckList(t, reader, calls, s, 1000)
		}
	})
	t.Run("latency, billing and the conversation's fields", func(t *testing.T) {
		for _, by := range [][]string{
			nil, {"label.team", "billing"}, {"user", "operation", "mistake", "cache_miss"}, {"conversation", "incomplete_usage"},
			{"job", "version", "provider", "model", "linked", "stop_reason", "anomaly", "fallback", "fallback_via", "link", "after", "parent_model", "cache_miss", "mistake"},
		} {
			CheckTotals(t, reader, calls, calllog.Selection{From: start.Add(23*time.Hour + 30*time.Minute), Latency: true}, by...)
		}
		CheckTotals(t, reader, calls, calllog.Selection{Except: filters{"operation": {call.OpCountTokens, call.OpBatches}}}, "job")
		CheckTotals(t, reader, calls, calllog.Selection{Filters: filters{"linked": {"true"}}}, "version")
		CheckTotals(t, reader, calls, calllog.Selection{MinDuration: 8 * time.Second}, "job")
		for field, value := range map[string]string{
			"conversation": "conversation-1", "session": calls[5].Session, "custom_id": "item-3", "operation": call.OpBatches,
			"mistake": call.MistakeToolLoop, "cache_miss": call.MissExpired, "incomplete_usage": "true", "billing": call.BillingSubscription,
		} {
			CheckList(t, reader, calls, calllog.Selection{Filters: filters{field: {value}}}, 1000)
		}
	})
	t.Run("a scan shows each call once", func(t *testing.T) {
		s := calllog.Selection{From: start.Add(2 * time.Hour), Except: filters{"job": {"service-1"}}}
		var got []*call.Record
		fields := append(call.TokenFields[:], "id", "label.team", "attempts", "served_model", "cost_usd", "unpriced_tokens")
		_, err := reader.Scan(t.Context(), s, fields, func(r *call.Record) error { got = append(got, r.Clone()); return nil })
		if err != nil || !slices.EqualFunc(Selected(got, calllog.Selection{}), Selected(calls, s), func(a, b call.Record) bool {
			return a.ID == b.ID && a.Label("team") == b.Label("team") && gocmp.Equal(a.Attempts, b.Attempts, nearly)
		}) {
			t.Errorf("the %d calls of the scan (%v) are not the %d selected", len(got), err, len(Selected(calls, s)))
		}
	})
	t.Run("the ids that are known", func(t *testing.T) {
		known, err := reader.Known(t.Context(), slices.Concat(calls, NewFleet(2).Calls(50, start, start.Add(day))))
		if err != nil || len(known) != len(calls) || slices.ContainsFunc(calls, func(r *call.Record) bool { return !known[r.ID] }) {
			t.Errorf("%d ids are known (%v), want the %d that were written", len(known), err, len(calls))
		}
	})
	t.Run("every label", func(t *testing.T) {
		table := CheckTotals(t, reader, calls, calllog.Selection{}, "id", calllog.EveryLabel, "label.team")
		if want := []string{"id", "label.a.b-c", "label.customer", "label.team"}; !slices.Equal(table.By, want) {
			t.Errorf("the columns are %v, want %v", table.By, want)
		}
	})
	t.Run("a sample is of the size asked for, and the same each time", func(t *testing.T) {
		var totals [2]calllog.Row
		for i := range totals {
			table, err := reader.Totals(t.Context(), calllog.Selection{OneIn: 4}, []string{"job"})
			if err != nil {
				t.Fatal(err)
			}
			totals[i] = table.Total()
		}
		if n := int(totals[0].Calls); n < len(calls)/5 || n > len(calls)*3/10 || totals[0].Tokens != totals[1].Tokens {
			t.Errorf("a quarter of %d calls is %+v", len(calls), totals)
		}
	})
	t.Run("coverage", func(t *testing.T) {
		same := func(a, b calllog.Coverage) bool { return gocmp.Equal(a, b, cmpopts.IgnoreUnexported(a)) }
		at := func(hours time.Duration) time.Time { return start.Add(hours * time.Hour) }
		for _, c := range []struct {
			from, to time.Time
			want     calllog.Coverage
		}{
			{at(2), at(50), calllog.Coverage{From: at(2), To: at(50)}},
			{at(2), at(50).Add(1), calllog.Coverage{From: at(2), To: at(50).Add(1), Partial: true, Dropped: 7}},
			{at(52), at(80), calllog.Coverage{From: at(52), To: at(80)}},
			{at(-48), at(60), calllog.Coverage{From: calls[0].Time, To: at(60), Short: true, Partial: true, Dropped: 7}},
			{at(-48), at(-24), calllog.Coverage{From: at(-24), To: at(-24), Short: true, Partial: true}},
			{at(80), at(90), calllog.Coverage{From: at(80), To: at(90), Partial: true, Gaps: []calllog.Gap{{From: gap.First, To: gap.Last}}}},
		} {
			s := calllog.Selection{From: c.from, To: c.to}
			page, err := reader.List(t.Context(), s, 1, "")
			if table := CheckTotals(t, reader, calls, s); err != nil || !same(page.Coverage, c.want) || !same(table.Coverage, c.want) {
				t.Errorf("%v to %v: the list has %+v (%v) and the totals %+v, want %+v", c.from, c.to, page.Coverage, err, table.Coverage, c.want)
			}
		}
	})
	t.Run("a filter may have many long values", func(t *testing.T) {
		many := filters{"user": {"user-1", "user-2", "user-1", "zoe"}, "status": {"0", "529"}}
		for i := range 490 {
			many["user"] = append(many["user"], fmt.Sprintf("user-%d@a-customer-with-a-long-name.example.com", i))
		}
		CheckTotals(t, reader, calls, calllog.Selection{Filters: many}, "user", calllog.EveryLabel)
		CheckList(t, reader, calls, calllog.Selection{Filters: many}, 20)
		delete(many, "status")
		many["user"] = append(many["user"], "007", "1000")
		CheckTotals(t, reader, calls, calllog.Selection{Except: many}, "user")
		CheckList(t, reader, calls, calllog.Selection{From: start.Add(47 * time.Hour), Except: many}, 400)
	})
	t.Run("a batch item that is read again later counts once, when it was first read", func(t *testing.T) {
		var items, again []*call.Record
		for i := range 60 {
			r := fleet.Call(start.Add(31*time.Hour + time.Duration(i/4)*time.Millisecond))
			r.Source, r.BatchID = call.FromBatch, "msgbatch_2"
			second := r.Clone()
			second.Time, second.Job, second.BatchID = r.Time.Add(day), "second reader", ""
			if i%20 == 0 { // The first reading broke off before these.
				r = second
			}
			items, again = append(items, r), append(again, second)
		}
		write(call.Batch{Calls: items})
		if known, err := reader.Known(t.Context(), again); err != nil || len(known) != len(again) {
			t.Errorf("%d of %d items are known a day later (%v)", len(known), len(again), err)
		}
		write(call.Batch{Calls: again})
		calls := slices.Concat(calls, items)
		for _, s := range []calllog.Selection{
			{From: start.Add(30 * time.Hour)}, {From: start.Add(54 * time.Hour), To: start.Add(56 * time.Hour)},
			{Filters: filters{"job": {"second reader"}}}, {Filters: filters{"source": {call.FromBatch}}},
		} {
			CheckTotals(t, reader, calls, s, calllog.Day, "job")
			CheckList(t, reader, calls, s, max(2, len(Selected(calls, s))/15))
		}
	})
}
