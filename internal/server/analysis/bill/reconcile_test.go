package bill

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/sim"
)

// answered is a call to Sonnet that has a list price of $2.10.
func answered(workspace string) sim.Call {
	return sim.Call{
		Model: sim.Sonnet, Workspace: workspace, StopReason: "end_turn",
		Attempts: []sim.Attempt{{Model: sim.Sonnet, Usage: sim.Usage{Input: 1_000_000, Output: 10_000}}},
	}
}

func (o *organization) chargedCall(c sim.Call) {
	o.bill.Charge(o.now(), c)
	o.call("chat", c)
}

func TestWhatCouldExplainUnseenTokens(t *testing.T) {
	o := newOrganization(t, june, 0)
	o.chargedCall(answered("w"))
	canceled := answered("w")
	canceled.Stream, canceled.Break = true, sim.Reset
	o.chargedCall(canceled)
	// The API has charged for a refusal that its published rule calls free.
	refused := answered("w")
	refused.StopReason, refused.Content, refused.Attempts[0] = "refusal", sim.NoContent, sim.Attempt{Model: sim.Sonnet, Usage: sim.Usage{Input: 700}, Category: "cyber"}
	o.call("chat", refused)
	refused.Attempts[0].Category = "bio"
	o.bill.Charge(o.now(), refused)
	o.bill.Charge(o.now(), answered("w"))
	o.write()
	if r := o.reconcile(nil); r.UnseenTokens != 9_999+700+1_010_000 || r.FreeRefusalTokens != 700 || r.InterruptedTokens != 9_999 {
		t.Errorf("of %d unseen tokens, refusals explain %d and interruptions %d", r.UnseenTokens, r.FreeRefusalTokens, r.InterruptedTokens)
	}
}

func TestDaysThatTheLogCoversInPartOrOnlyAsTotals(t *testing.T) {
	o := newOrganization(t, june.Add(60*time.Hour), 10*day)
	for at := o.now(); at.Before(wholeJune.To); at = at.Add(day) {
		o.clock.Store(at.Unix())
		o.chargedCall(answered("w"))
		o.write()
	}
	o.clock.Add(1)
	lost := june.AddDate(0, 0, 24)
	if err := o.log.Write(t.Context(), call.Batch{Drops: []call.Drop{{ID: "1", First: lost, Last: lost, Calls: 3}}}); err != nil {
		t.Fatal(err)
	}
	// Calls are kept from the 20th at noon, so that day has both calls and totals.
	r := o.reconcile(pricesOf(t, ourPrices))
	wantUSD(t, "estimated", r.EstimatedUSD, 18*2.1+10*2.1*0.8)
	wantUSD(t, "price", r.PriceUSD, -18*2.1*0.2)
	wantUSD(t, "unseen", r.UnseenUSD, 0)
	for _, words := range []string{"2025-06-01 to 2025-06-03, 2025-06-25.", "Before 2025-06-21 only daily totals", "$37.80 could not be priced anew"} {
		wantNote(t, r.Notes, words)
	}

	table := must(Reprice(t.Context(), o.log, wholeJune, []string{"job"}, pricesOf(t, ourPrices).Table()))
	wantUSD(t, "priced anew", table.Total().CostUSD, 17*2.1+11*2.1*0.8)
	wantNote(t, table.Notes, "as stored, to $58.80. $35.70 of that is kept as stored")
}

func TestRecordsOfAnEarlierReleaseKeepTheirCost(t *testing.T) {
	o := newOrganization(t, june, 0)
	o.chargedCall(answered("w"))
	o.chargedCall(answered("w"))
	o.records[0].Terms, o.records[0].Attempts[0].TokenCostUSD = 0, [call.TokenTypes]float64{}
	o.clock.Add(1)
	o.write()
	table := must(Reprice(t.Context(), o.log, wholeJune, nil, pricesOf(t, ourPrices).Table()))
	wantNote(t, table.Notes, "the calls come to $3.78; as stored, to $4.20. $2.10 of that is kept")
	wantUSD(t, "price", o.reconcile(pricesOf(t, ourPrices)).PriceUSD, -0.42)
}

func TestOnlyWhatAnthropicBillsIsHeldAgainstIt(t *testing.T) {
	o := newOrganization(t, june, 0)
	o.chargedCall(answered(sim.DefaultWorkspace))
	o.call("chat", answered("wrkspc_another_organization"))
	o.call("chat", answered("on Bedrock"))
	o.records[2].Provider = call.ProviderBedrock
	o.call("chat", answered("priority"))
	o.records[3].Terms |= call.TermPriority
	o.change = func(resp *http.Response) { resp.Header.Set("Cf-Aig-Cache-Status", "HIT") }
	o.call("chat", answered("replayed"))
	o.write()
	r := o.reconcile(pricesOf(t, ourPrices))
	want := []Row{
		{"2025-06-01", "", sim.Sonnet.Family, Split{BilledUSD: 1.68, EstimatedUSD: 1.68}},
		{"2025-06-01", "wrkspc_another_organization", sim.Sonnet.Family, Split{EstimatedUSD: 1.68, UnseenUSD: -1.68, UnseenTokens: -1_010_000}},
	}
	if !slices.Equal(r.Rows, want) {
		t.Errorf("got %+v", r.Rows)
	}
	wantNote(t, r.Notes, "The bill does not have wrkspc_another_organization.")
	wantNote(t, r.Notes, "Priority Tier calls for $1.68")

	r.Rows[1].Workspace = "=1+1\x1b[2J"
	var csv, text bytes.Buffer
	if err := r.WriteCSV(&csv); err != nil || !strings.HasSuffix(csv.String(), "'=1+1\x1b[2J,claude-sonnet-5-5,0,1.68,-1.68,0,0,-1010000\n") {
		t.Errorf("%v: %q", err, csv.String())
	}
	if err := r.WriteText(&text); err != nil || strings.Contains(text.String(), "\x1b") || !strings.Contains(strings.Join(strings.Fields(text.String()), " "), "total $1.68 $3.36 -$1.68 $0.00 $0.00") {
		t.Errorf("%v: %s", err, text.String())
	}
}

func TestAnotherOrganizationsWorkspaceIsNotTakenForTheDefault(t *testing.T) {
	o := newOrganization(t, june, 0)
	o.bill.Charge(o.now(), answered(sim.DefaultWorkspace))
	o.call("chat", answered("wrkspc_theirs"))
	o.write()
	wantNote(t, o.reconcile(nil).Notes, "The bill does not have wrkspc_theirs.")

	ours := wholeJune
	ours.Except = map[string][]string{"workspace": {"wrkspc_theirs"}}
	r := must(Reconcile(t.Context(), adminOf(t, o.bill, func(string) {}), o.log, ours, nil))
	wantUSD(t, "unseen", r.UnseenUSD, 1.68)
	wantNote(t, r.Notes, "The filters narrow only the log.")
}

func TestItWaitsAsLongAsItIsAskedTo(t *testing.T) {
	var asked []time.Time
	var said []string
	bill := &sim.Bill{AdminKey: adminKey}
	admin := adminOf(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if asked = append(asked, time.Now()); len(asked) > 1 {
			bill.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
	}), func(step string) { said = append(said, step) })
	if s, err := admin.statement(t.Context(), wholeJune.From, wholeJune.To); err != nil || len(s.usage) != 30 || asked[1].Sub(asked[0]) < time.Second {
		t.Errorf("%d days, %v, asked at %v", len(s.usage), err, asked)
	}
	wantNote(t, said, "429 Too Many Requests; trying again in 1s")
}

func TestAnAnswerThatIsNoReportStopsIt(t *testing.T) {
	day := `{"data":[{"starting_at":"2025-06-01T00:00:00Z","results":[{"amount":%s}]}]}`
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{401, `{"error":{"type":"authentication_error","message":"bad key ` + adminKey + `"}}`, "bad key [key]; the reports need an Admin API key"},
		{403, "", "need an Admin API key"},
		{429, "", "answered 429"},
		{200, "<html>", "cannot be read"},
		{200, "{}", "has no data"},
		{200, `{"data":[],"has_more":true,"next_page":"same"}`, "do not lead to an end"},
		{200, fmt.Sprintf(day, `"1,5"`), "cannot be read"},
		{200, fmt.Sprintf(day, `"15","currency":"EUR"`), "not a number of US cents"},
	} {
		admin := adminOf(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "86400")
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		}), func(string) {})
		if _, err := Reconcile(t.Context(), admin, nil, wholeJune, nil); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), adminKey) {
			t.Errorf("%d %s: got %v, want %q", c.status, c.body, err, c.want)
		}
	}
	for _, key := range []string{" ", "sk-ant-api03-PRIVATE"} {
		if _, err := NewAdmin(&url.URL{}, key, nil); err == nil || !strings.Contains(err.Error(), "ANTHROPIC_ADMIN_KEY") || strings.Contains(err.Error(), "PRIVATE") {
			t.Errorf("the key %q: %v", key, err)
		}
	}
}
