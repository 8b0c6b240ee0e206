package calllog_test

import (
	"fmt"
	"math"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

// answer is a completed call of 100 output tokens.
func answer(user, model string, usd float64) *call.Record {
	m, now := call.Model{Name: model}, time.Now()
	return &call.Record{
		ID: call.NewID(now), Time: now, Caller: call.Caller{User: user}, Operation: call.OpMessages, Model: m, ServedModel: m, Outcome: call.Completed,
		Attempts: []call.Attempt{{Model: m, Kind: call.KindAnswer, Billed: call.Billed, Tokens: call.Tokens{call.Output: 100}, CostUSD: usd}},
	}
}

// rescued was refused by opus, for $1, and by sonnet, for $2, before haiku answered for $4.
func rescued(user string) *call.Record {
	r := answer(user, "haiku", 4)
	refusal := func(model string, usd float64) call.Attempt {
		return call.Attempt{Model: call.Model{Name: model}, Kind: call.KindRefused, Billed: call.Billed, CostUSD: usd, Refusal: call.Refusal{Result: "handed_over"}}
	}
	r.Model.Name, r.Attempts = "opus", []call.Attempt{refusal("opus", 1), refusal("sonnet", 2), r.Attempts[0]}
	return r
}

func failed(user string) *call.Record {
	r := answer(user, "opus", 0)
	r.Outcome, r.Error, r.Attempts = call.Errored, call.Error{Class: call.Infrastructure, Status: 529}, nil
	return r
}

func (s site) want(t *testing.T, path, pick, want string) {
	t.Helper()
	if got := s.json(path); got.Get(pick).Raw != want {
		t.Errorf("%s: %s is %s, want %s, in %.600s", path, pick, got.Get(pick).Raw, want, got)
	}
}

func TestTheCallsThatAClientRescuedCanBeLeftOut(t *testing.T) {
	var calls []*call.Record
	for range 600 {
		refused, rescue := rescued("saved"), answer("saved", "haiku", 1)
		rescue.Parent, rescue.Fallback = refused.ID, call.Fallback{Via: "client", Result: "rescued"}
		calls = append(calls, refused, rescue)
	}
	s := newSite(t, calllog.Config{}, append(calls, rescued("left"))...)
	s.want(t, "?refused=true&client_rescued=false", "calls.#.user", `["left"]`)
	s.want(t, "/totals?refused=true&client_rescued=false", "total.calls", "1")
	s.want(t, "?client_rescued=true", "errorType", `"bad_data"`)
}

func TestCostAndRefusalsGoToTheModelThatRan(t *testing.T) {
	counted := answer("a", "opus", 0)
	counted.Operation, counted.Attempts = call.OpCountTokens, nil
	s := newSite(t, calllog.Config{}, rescued("a"), answer("a", "opus", 8), failed("a"), counted)
	const columns = "calls,answers,refusals,model_refusals,output_tokens,cost_usd,refused_cost_usd]"
	for _, source := range []string{"", "&client="} { // The totals, and then the calls.
		s.want(t, "/totals?by=ran_model&operation!=count_tokens"+source, "rows.#.[ran_model,"+columns,
			`[["opus",3,2,1,1,100,9,1],["haiku",0,0,0,0,100,4,0],["sonnet",0,0,0,1,0,2,2]]`)
		s.want(t, "/totals?by=model"+source, "rows.#.[model,"+columns, `[["opus",4,2,1,2,200,15,3]]`)
		s.want(t, "/totals?ran_model=haiku"+source, "total.cost_usd", "4")
		s.want(t, "/totals?ran_model!=haiku"+source, "total.cost_usd", "11")
	}
	for filter, want := range map[string]string{"ran_model=haiku": "1", "ran_model=opus": "4", "refusing_model=sonnet": "1", "refusing_model=haiku": "0"} {
		s.want(t, "?"+filter, "calls.#", want)
	}
}

func TestRowsAreSortedBeforeTheLimit(t *testing.T) {
	slow := answer("slow", "opus", 0.5)
	slow.Duration = time.Minute
	refused := rescued("refused")
	calls := []*call.Record{slow, refused, failed("refused"), failed("failing"), answer("half", "opus", 9), rescued("half")}
	for i := range 20 {
		r := answer(fmt.Sprint("rich-", i), "opus", float64(100+i))
		r.Duration = time.Second
		calls = append(calls, r)
	}
	s := newSite(t, calllog.Config{}, calls...)
	for order, want := range map[string]string{
		"": `["rich-19","rich-18","other"]`, "refusal_rate": `["refused","half","other"]`, "error_rate": `["failing","refused","other"]`,
		"cost_per_answer&order=asc": `["slow","refused","other"]`, "p95_ms": `["slow","rich-0","other"]`, "user&order=asc": `["failing","half","other"]`,
	} {
		s.want(t, "/totals?by=user&limit=2&sort="+order, "rows.#.user", want)
	}
	s.want(t, "/totals?by=user&limit=2&sort=calls", "[groups,total.calls,rows.2.other]", "[24,26,true]")
	s.want(t, "/totals?by=user&user=failing&latency=true", "rows.0.p50_ms", "null")
}

func TestPercentilesAreWithinTwoPercent(t *testing.T) {
	var calls []*call.Record
	for i := range 1000 {
		r := answer("a", "opus", 0)
		r.Duration = time.Duration(i+1) * 37 * time.Millisecond
		calls = append(calls, r)
	}
	timedOut := failed("a")
	timedOut.Duration = time.Hour
	s := newSite(t, calllog.Config{}, append(calls[:400:400], timedOut)...)
	must(0, s.Write(t.Context(), call.Batch{Calls: calls[400:]}))
	for name, want := range map[string]float64{"p50_ms": 500 * 37, "p95_ms": 950 * 37, "p99_ms": 990 * 37} {
		if got := s.json("/totals?latency=true").Get("total." + name).Num; math.Abs(got/want-1) > 0.02 {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}
	s.want(t, "?min_duration_ms=37000", "calls.#", "2")
}

func TestRowsThatDoNotFitAreFoldedAndTheHighestStayExact(t *testing.T) {
	const users, long = 20_000, 8 << 10
	tally := must(calllog.NewTally(calllog.Selection{}, []string{"user"}))
	var most uint64
	table := must(tally.Run(func() error {
		for i := range 2 * users {
			row := calllog.Row{Calls: 1, Usage: call.Usage{CostUSD: float64(i % users)}, First: time.Now()}
			tally.Add(fmt.Sprint(calllog.Separator, i%users, strings.Repeat(" ", long)), &row)
		}
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		most = max(most, memory.HeapAlloc)
		return nil
	}))
	table.Arrange(0)
	if top := table.Rows[0]; top.CostUSD != 2*(users-1) || top.Calls != 2 || table.Total().Calls != 2*users || !table.Coverage.Folded || most > users*long/2 {
		t.Errorf("the top row has $%v in %d calls, of %d; %d MB were held", top.CostUSD, top.Calls, table.Total().Calls, most>>20)
	}
}

func TestAReportPassesNoLowFigureForWhole(t *testing.T) {
	unpriced, cancelled, planned := answer("unpriced", "new", 0), answer("cancelled", "opus", 10.004), answer("planned", "opus", 30)
	unpriced.Attempts[0].UnpricedTokens, cancelled.Outcome, planned.Subscription = 100, call.Canceled, true
	s := newSite(t, calllog.Config{}, unpriced, cancelled, planned, answer("tiny", "opus", 0.004))
	table := must(s.Totals(t.Context(), calllog.Selection{}, []string{"user"}))
	table.Arrange(0)
	var text strings.Builder
	must(0, table.WriteText(&text))
	got := strings.Join(strings.Fields(text.String()), " ")
	for _, want := range []string{
		"incomplete tokens in out subscription cost", "planned 1 0 0 0 0 0 100 $30.00 $0.00", "cancelled 1 0 0 0 1 0 100 $0.00 $10.00", "$0.00 <$0.01",
		"$0.00 unpriced", "$30.00 $10.01+", "The usage of 1 call is incomplete", "do not add up",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("the report lacks %q:\n%s", want, &text)
		}
	}
}

func TestADownloadOpensRightInASpreadsheet(t *testing.T) {
	for user, want := range map[string]string{
		"1234e5678901": `"=""1234e5678901"""`, "007": `"=""007"""`, "1.10": `"=""1.10"""`, "Mar-1": `"=""Mar-1"""`, "TRUE": `"=""TRUE"""`,
		"Zoë": "Zoë", "12ab34": "12ab34", "-1": "'-1", `1"&A1&"`: `"1""&A1&"""`,
	} {
		w := newSite(t, calllog.Config{}, answer(user, "opus", 1)).get("/totals?by=user&format=csv&spreadsheet=true")
		if body := w.Body.String(); !strings.HasPrefix(body, "\ufeffuser,calls,") || !strings.Contains(body, "\n"+want+",1,1,") {
			t.Errorf("%s: the file is %q", user, body)
		}
	}
	s := newSite(t, calllog.Config{})
	for period, want := range map[string]string{
		"from=2026-11-01&to=2026-12-01": "2026-11", "from=2026-11-02&to=2026-11-09": "2026-11-02-to-2026-11-08",
		"from=2026-11-02T09:30&to=2026-11-03": "2026-11-02T0930Z-to-2026-11-03T0000Z",
	} {
		if got := s.get("/totals?format=csv&" + period).Header().Get("Content-Disposition"); !strings.HasSuffix(got, "totals-"+want+`.csv"`) {
			t.Errorf("%s is downloaded as %s", period, got)
		}
	}
}

func TestOneOldRecordDoesNotMakeANewLogClaimTheMonth(t *testing.T) {
	aged := func(days int) *call.Record {
		r := answer("a", "opus", 1)
		r.Time = r.Time.AddDate(0, 0, -days)
		return r
	}
	s := newSite(t, calllog.Config{}, aged(40), aged(0))
	s.want(t, "/totals?from=now-30d", "coverage.partial", "true")
	// History that reaches up to the log's start is another matter, in whatever order it comes.
	for _, days := range []int{3, 2, 1} {
		s.want(t, "/totals?from=now-60h", "coverage.partial", "true")
		must(0, s.Write(t.Context(), call.Batch{Calls: []*call.Record{aged(days)}}))
	}
	s.want(t, "/totals?from=now-60h", "[coverage.partial,total.calls]", "[false,3]")
	s.want(t, "/totals?from=now-50d", "[coverage.partial,total.calls]", "[true,5]")
}
