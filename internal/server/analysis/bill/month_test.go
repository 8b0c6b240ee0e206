package bill

import (
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/metrictest"
	"github.com/stopscope/stopscope/internal/pricing"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/calllog/sqlite"
	"github.com/stopscope/stopscope/internal/sim"
	"github.com/stopscope/stopscope/internal/source/capture"
)

const (
	adminKey = "sk-ant-admin01-PRIVATE"
	// ourPrices has the discount, and the model that had no price while the month ran.
	ourPrices = `{discounts: {anthropic: 0.2}, models: {claude-mythos-preview: {input: 20, output: 100, cache_read: 2, cache_write_5m: 25, cache_write_1h: 40}}}`
)

var (
	june      = time.Date(2025, 6, 1, 0, 0, 0, 0, time.UTC)
	wholeJune = calllog.Selection{From: june, To: june.AddDate(0, 1, 0)}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func pricesOf(t testing.TB, text string) *pricing.Live {
	file := filepath.Join(t.TempDir(), "prices.yaml")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return must(pricing.Open(file))
}

func adminOf(t *testing.T, api http.Handler, progress func(string)) *Admin {
	server := httptest.NewServer(api)
	t.Cleanup(server.Close)
	return must(NewAdmin(must(url.Parse(server.URL)), adminKey, progress))
}

// An organization makes simulated calls, through a transport that keeps a log or past it. The simulator bills them.
type organization struct {
	t        *testing.T
	clock    atomic.Int64
	bill     *sim.Bill
	log      *calllog.Log
	observed http.RoundTripper
	records  []*call.Record
	// change, if set, is applied to each response.
	change func(*http.Response)
}

func newOrganization(t *testing.T, began time.Time, retention time.Duration) *organization {
	o := &organization{t: t, bill: &sim.Bill{AdminKey: adminKey, Discount: 0.2, PageDays: 7}}
	o.clock.Store(began.Unix())
	o.log = calllog.New(calllog.Config{Store: sqlite.Open(sqlite.Config{Path: filepath.Join(t.TempDir(), sqlite.FileName), Retention: retention, Now: o.now})})
	t.Cleanup(func() { _ = o.log.Close() })
	o.write()
	keep := call.SinkFunc(func(_ context.Context, r *call.Record) { o.records = append(o.records, r.Clone()) })
	o.observed = capture.New(o, capture.Config{Monitor: metrictest.New(t).Monitor(), Sinks: []call.Sink{keep}, Identify: capture.Always, Now: o.now})
	return o
}

func (o *organization) now() time.Time { return time.Unix(o.clock.Load(), 0).UTC() }

func (o *organization) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := sim.Memory{Now: o.now}.RoundTrip(req)
	if o.change != nil {
		o.change(resp)
	}
	return resp, err
}

func (o *organization) write() {
	if err := o.log.Write(o.t.Context(), call.Batch{Calls: o.records}); err != nil {
		o.t.Fatal(err)
	}
	o.records = nil
}

func (o *organization) send(job string, c sim.Call, req *http.Request) {
	resp := must(o.observed.RoundTrip(req.WithContext(sim.WithCall(capture.WithCaller(o.t.Context(), call.Caller{Job: job}), c))))
	_, _ = io.Copy(io.Discard, resp.Body) // Some break off.
	_ = resp.Body.Close()
	o.change = nil
}

func (o *organization) call(job string, c sim.Call) {
	o.send(job, c, must(c.Request(o.t.Context(), sim.Origin)))
}

// create makes the batch whose results c downloads.
func (o *organization) create(job string, c sim.Call) {
	id := path.Base(path.Dir(must(c.Request(o.t.Context(), sim.Origin)).URL.Path))
	o.change = func(resp *http.Response) { resp.Body = io.NopCloser(strings.NewReader(fmt.Sprintf(`{"id":%q}`, id))) }
	o.send(job, c, must(http.NewRequest(http.MethodPost, sim.Origin+"/v1/messages/batches", http.NoBody)))
}

func (o *organization) reconcile(prices *pricing.Live) *Reconciliation {
	r, err := Reconcile(o.t.Context(), adminOf(o.t, o.bill, func(string) {}), o.log, wholeJune, prices)
	if err != nil {
		o.t.Fatal(err)
	}
	return r
}

// A month is what the simulator charged for each part of the traffic.
type month struct {
	*organization
	byJob                 map[string]float64
	seen, bypassed, other float64
}

func simulateMonth(t *testing.T) month {
	o, random := newOrganization(t, june, 0), rand.New(rand.NewPCG(18, 0))
	m := month{organization: o, byJob: map[string]float64{}}
	mixes := []struct {
		job string
		sim.Mix
	}{
		{"chat", sim.Mix{
			Model: sim.Fable, Fallbacks: []sim.Model{sim.Opus}, Workspace: sim.DefaultWorkspace, Prompt: 60_000, Answer: 900, Streamed: 0.5, Cached: 0.8,
			Refused: 0.1, MidOutput: 0.3, Categories: []sim.Chance[string]{{Value: "cyber", Of: 0.4}, {Value: "bio", Of: 0.4}},
			Failures: []sim.Chance[*sim.Failure]{{Value: sim.Overloaded, Of: 0.03}},
		}},
		{"research", sim.Mix{Model: sim.Sonnet, Workspace: "wrkspc_research", Prompt: 90_000, Answer: 2000, Cached: 0.5, Searching: 0.3, Compacted: 0.1, Advised: 0.1}},
		{"lab", sim.Mix{Model: sim.Preview, Workspace: "wrkspc_research", Prompt: 20_000, Answer: 1000, Cached: 0.5}},
	}
	charged := func(job string, c sim.Call) {
		usd := o.bill.Charge(o.now(), c)
		m.seen, m.byJob[job] = m.seen+usd, m.byJob[job]+usd
	}
	var pending *sim.Call
	for hour := range 30 * 24 {
		o.clock.Store(june.Add(time.Duration(hour) * time.Hour).Unix())
		for _, mix := range mixes {
			if c := mix.Draw(random); random.IntN(10) == 0 {
				m.bypassed += o.bill.Charge(o.now(), c)
			} else {
				charged(mix.job, c)
				o.call(mix.job, c)
			}
		}
		switch hour % 96 {
		case 5: // A subscription's calls are on no bill.
			o.change = func(resp *http.Response) { resp.Header.Set("Anthropic-Ratelimit-Unified-5h-Utilization", "0.2") }
			o.call("claude-code", sim.Mix{Model: sim.Opus, Prompt: 100_000, Answer: 500}.Draw(random))
		case 20:
			pending = new(sim.Mix{Model: sim.Haiku, Workspace: "wrkspc_research", Prompt: 50_000, Answer: 500, Cached: 0.5}.DrawBatch(random, 20))
			if o.create("nightly", *pending); hour > 96 {
				charged("nightly", *pending)
			} else { // Nobody reads the first one's results here.
				m.bypassed, pending = m.bypassed+o.bill.Charge(o.now(), *pending), nil
			}
		case 30: // It is the next day, and another job.
			if pending != nil {
				o.call("loader", *pending)
			}
			o.bill.ChargeCodeExecution(o.now(), "wrkspc_research", 1.25)
			m.other += 1.25
		}
	}
	o.clock.Store(wholeJune.To.Unix())
	o.write()
	return m
}

func wantUSD(t *testing.T, name string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > 1e-4 {
		t.Errorf("%s is $%.6f, want $%.6f", name, got, want)
	}
}

func wantNote(t *testing.T, notes []string, words string) {
	t.Helper()
	if !strings.Contains(strings.Join(notes, "\n"), words) {
		t.Errorf("no note says %q: %q", words, notes)
	}
}

func TestASimulatedMonth(t *testing.T) {
	m, prices := simulateMonth(t), pricesOf(t, ourPrices)
	t.Run("reconciles with the simulator's bill", func(t *testing.T) {
		r := m.reconcile(prices)
		t.Logf("%+v", r.Split)
		wantUSD(t, "billed", r.BilledUSD, m.seen+m.bypassed+m.other)
		wantUSD(t, "estimated", r.EstimatedUSD, m.seen)
		wantUSD(t, "unseen", r.UnseenUSD, m.bypassed)
		wantUSD(t, "price", r.PriceUSD, 0)
		wantUSD(t, "other", r.OtherUSD, m.other)
		wantNote(t, r.Notes, "The results of 1 of the 8 batches")
		var sum Split
		for _, row := range r.Rows {
			wantUSD(t, fmt.Sprint(row), row.EstimatedUSD+row.UnseenUSD+row.OtherUSD, row.BilledUSD)
			if sum.add(row.Split); row.Workspace == sim.DefaultWorkspace {
				t.Errorf("the default workspace has rows under two names: %+v", row)
			}
		}
		if wantUSD(t, "the rows' sum", sum.BilledUSD, r.BilledUSD); len(r.PartialDays) > 0 {
			t.Errorf("partial days: %q", r.PartialDays)
		}
	})
	t.Run("at the stored cost, tells the discount and the missing price", func(t *testing.T) {
		r, priced := m.reconcile(nil), m.seen-m.byJob["lab"]
		wantUSD(t, "estimated", r.EstimatedUSD, priced/0.8)
		wantUSD(t, "unseen", r.UnseenUSD, m.bypassed)
		wantUSD(t, "price", r.PriceUSD, m.seen-priced/0.8)
		wantNote(t, r.Notes, "A discount of 20% would close the price gap of the other models: put discounts: {anthropic: 0.2} in")
		wantNote(t, r.Notes, "lacks a price for claude-mythos-preview")
	})
	t.Run("priced anew, charges each job what it was billed", func(t *testing.T) {
		table := must(Reprice(t.Context(), m.log, wholeJune, []string{"job"}, prices.Table()))
		for _, row := range table.Rows {
			wantUSD(t, row.Values[0], row.CostUSD-row.SubscriptionCostUSD, m.byJob[row.Values[0]])
		}
		if total := table.Total(); len(table.Rows) != 6 || total.UnpricedTokens != 0 || total.SubscriptionCostUSD == 0 || strings.Contains(table.Notes[0], "kept") {
			t.Errorf("%d rows, %+v, %q", len(table.Rows), total, table.Notes)
		}
	})
	t.Run("priced anew, adds up alike by any field", func(t *testing.T) {
		const half = `{discounts: {anthropic: 0.5}}`
		opus, everyField := map[string][]string{calllog.RanModel: {sim.Opus.Family}}, []string{calllog.Hour, "label.none"}
		for _, f := range call.Fields {
			if _, err := m.log.Totals(t.Context(), calllog.Selection{To: june}, []string{f.Name}); err == nil {
				everyField = append(everyField, f.Name)
			}
		}
		early := june.AddDate(0, 0, 2)
		for _, sel := range []calllog.Selection{{To: early}, {To: early, Filters: opus}, {To: early, Except: opus}} {
			for _, by := range append(slices.Collect(slices.Chunk(everyField, 6)), nil, []string{calllog.Day, calllog.RanModel}) {
				stored, anew := must(m.log.Totals(t.Context(), sel, by)), must(Reprice(t.Context(), m.log, sel, by, pricesOf(t, half).Table()))
				want := map[string]calllog.Row{}
				for _, row := range stored.Rows {
					want[fmt.Sprintf("%q", row.Values)] = row
				}
				for _, row := range anew.Rows {
					name := fmt.Sprintf("%q", row.Values)
					wantUSD(t, fmt.Sprint(by, name), row.CostUSD, want[name].CostUSD/2)
					wantUSD(t, fmt.Sprint(by, name, " refused"), row.RefusedCostUSD, want[name].RefusedCostUSD/2)
				}
			}
		}
	})
}
