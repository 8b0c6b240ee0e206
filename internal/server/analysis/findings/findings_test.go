package findings

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/pricing"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/calllog/sqlite"
)

// A history is calls of $0.10 each, a second apart.
type history struct {
	t     testing.TB
	start time.Time
	calls []*call.Record
}

func newHistory(t testing.TB) *history { return &history{t: t, start: time.Now().Add(-24 * time.Hour)} }

// add takes calls as a query that would list them.
func (h *history) add(n int, query string) {
	given, err := url.ParseQuery(query + "&conversation=c&stop_reason=end_turn&outcome=completed&operation=messages&provider=anthropic&model=claude-opus-5&cost_usd=0.1")
	for i := 0; i < n && err == nil; i++ {
		var r *call.Record
		r, err = call.Parse(h.start.Add(time.Duration(len(h.calls))*time.Second), func(yield func(string, string) bool) {
			yield("id", fmt.Sprint(len(h.calls)))
			for name := range given {
				yield(name, given.Get(name))
			}
		})
		h.calls = append(h.calls, r)
	}
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *history) log() *calllog.Log {
	store := sqlite.Open(sqlite.Config{Path: filepath.Join(h.t.TempDir(), sqlite.FileName)})
	if err := store.Write(h.t.Context(), call.Batch{Calls: h.calls}); err != nil {
		h.t.Fatal(err)
	}
	log := calllog.New(calllog.Config{Store: store})
	h.t.Cleanup(func() { _ = log.Close() })
	return log
}

func get(t *testing.T, log calllog.Reader, query string) (report Report, status int) {
	w := httptest.NewRecorder()
	Handler(log, pricing.Default).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/?"+query, nil))
	if err := json.Unmarshal(w.Body.Bytes(), &report); err != nil {
		t.Fatal(err)
	}
	return report, w.Code
}

const (
	turn    = "&link=continues&after=tool_use"
	changed = turn + "&cache_miss=system_changed&wasted_usd=0.08"
)

func TestFindingsAreRankedAndListTheirCalls(t *testing.T) {
	h := newHistory(t)
	h.add(200, "job=support&version=v41"+turn)
	h.add(1, "job=support&version=v41"+changed)
	h.add(50, "job=support&version=v42")
	h.add(94, "job=support&version=v42"+changed)
	h.add(6, "job=support&version=v42"+turn)
	h.add(30, "job=support&version=v43"+turn)
	h.add(60, "job=titles&cache_miss=tools_changed&wasted_usd=0.05")
	h.add(20, "job=titles")
	h.add(900, "job=coder&version=7"+turn)
	h.add(100, "job=coder&version=7&mistake=tool_loop"+turn)
	h.add(40, "job=research&stop_reason=pause_turn")
	h.add(20, "job=research&link=continues&after=pause_turn")
	h.add(10, "job=review&stop_reason=refusal&cost_usd=0")
	h.add(3, "job=review&link=repeats&after=refusal&parent_model=m&fallback=rescued&fallback_via=client")
	h.add(2, "job=review&link=repeats&after=refusal&stop_reason=refusal&mistake=refusal_resent&cost_usd=0")
	h.add(5, "job=batch&stop_reason=pause_turn&conversation=")
	log := h.log()
	report, _ := get(t, log, "")

	var summaries []string
	var listed []int64
	for _, f := range report.Findings {
		table, err := log.Totals(t.Context(), calllog.Selection{Filters: f.Filters}, nil)
		if err != nil {
			t.Fatal(err)
		}
		summaries, listed = append(summaries, f.Summary), append(listed, table.Total().Calls)
	}
	if diff := cmp.Diff([]string{
		"coder repeats the same tool calls, for the same results, in 10% of its calls since 7 or earlier. That cost $10.00 in 100 calls.",
		"support misses the cache on 94% of its turns since v42, because the system prompt changes. That cost $7.60 in 95 calls. It has not happened in v43.",
		"titles misses the cache on 75% of its calls, because the tool definitions change. That cost $3.00 in 60 calls.",
		"research does not continue 50% of its paused turns. That is 20 calls, whose share of the cost is $2.00.",
		"review tries no other model on 70% of its refused calls. That hit 7 calls.",
		"review resends a refused call to the same model in 13% of its calls. That hit 2 calls.",
	}, summaries); diff != "" {
		t.Fatal(diff)
	}
	if want := []int64{100, 95, 60, 40, 10, 2}; !slices.Equal(listed, want) {
		t.Errorf("the filters list %v calls, want %v", listed, want)
	}
	if f := report.Findings[1]; f.Version != "v42" || !f.Since.Equal(h.calls[251].Time) {
		t.Errorf("it began in %s, at %s", f.Version, f.Since)
	}
	if want := []FollowUp{{"pause_turn", 40, 20, 0, 0, 20}, {"refusal", 12, 0, 2, 3, 7}}; !slices.Equal(report.FollowUps[1:], want) || report.Unlinked != 5 {
		t.Errorf("got %v, and %d with no links", report.FollowUps, report.Unlinked)
	}

	if one, _ := get(t, log, "job=titles"); len(one.Findings) != 1 || one.CostUSD != 8 {
		t.Errorf("one job has %+v", one)
	}
	for _, query := range []string{"stop_reason=refusal", "from=2100-01-01", "from=then"} {
		if _, status := get(t, log, query); status != http.StatusBadRequest {
			t.Errorf("%s: status %d", query, status)
		}
	}
}

func TestAHealthyJobHasNoFinding(t *testing.T) {
	h := newHistory(t)
	h.add(1000, "job=chat&cache_write_5m_tokens=1000"+turn)
	h.add(5, "job=chat"+changed)
	h.add(30, "job=chat&cache_miss=unknown&wasted_usd=0.08"+turn)
	h.add(80, "job=chat&cache_miss=expired&wasted_usd=0.08&cache_write_5m_tokens=5000"+turn) // An hour's cache would cost more.
	h.add(10, "job=chat&stop_reason=refusal")
	h.add(40, "job=chat&stop_reason=pause_turn")
	h.add(38, "job=chat&link=continues&after=pause_turn")
	h.add(50, "job=chat&stop_reason=max_tokens&anomaly=truncated_tool_use")
	h.add(50, "job=chat&link=repeats&after=max_tokens")
	if report, _ := get(t, h.log(), ""); report.Findings == nil || len(report.Findings) > 0 {
		t.Errorf("got %+v", report.Findings)
	}

	h.add(20, "job=chat&cache_miss=expired&wasted_usd=0.08&cache_write_5m_tokens=50000"+turn)
	h.add(20, "job=chat&stop_reason=max_tokens&anomaly=truncated_tool_use")
	if report, _ := get(t, h.log(), ""); len(report.Findings) != 2 || report.Findings[0].Kind != "expired" || report.Findings[1].Kind != "tool_call_cut_off" {
		t.Errorf("got %+v", report.Findings)
	}
}

func TestAModelThatRetires(t *testing.T) {
	day, _ := pricing.Default().Retires(call.ProviderAnthropic, "claude-opus-4-5")
	h := newHistory(t)
	h.add(3, "job=it's&model=claude-opus-4-5")
	h.add(1, "job=it's")
	log := h.log()
	for before, want := range map[int]string{
		61: "Nothing to fix",
		60: "it's sends 75% of its calls to claude-opus-4-5, which retires on " + day.Format(time.DateOnly),
		-1: ` 'job=it'\''s' model=claude-opus-4-5 provider=anthropic`,
	} {
		report, err := Find(t.Context(), log, calllog.Selection{From: h.start, To: time.Now()}, pricing.Default(), day.AddDate(0, 0, -before))
		var text strings.Builder
		if err != nil || report.WriteText(&text) != nil || !strings.Contains(text.String(), want) {
			t.Errorf("%d days before: %s, %v", before, &text, err)
		}
	}
}
