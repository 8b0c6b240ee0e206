package calllog_test

import (
	"encoding/csv"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/calllog/logtest"
	"github.com/stopscope/stopscope/internal/server/calllog/sqlite"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type site struct {
	*calllog.Log
	mux *http.ServeMux
}

func newSite(t *testing.T, config calllog.Config, calls ...*call.Record) site {
	if config.Store == nil {
		config.Store = sqlite.Open(sqlite.Config{Path: filepath.Join(t.TempDir(), sqlite.FileName)})
	}
	s := site{calllog.New(config), http.NewServeMux()}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	calllog.Mount(s.mux, s.Log)
	if len(calls) > 0 {
		must(0, s.Write(t.Context(), call.Batch{Calls: calls}))
	}
	return s
}

func (s site) get(path string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	s.mux.ServeHTTP(w, httptest.NewRequest("GET", "/api/v1/calls"+path, nil))
	return w
}

func (s site) json(path string) gjson.Result { return gjson.Parse(s.get(path).Body.String()) }

func recent(n int) []*call.Record {
	return logtest.NewFleet(1).Calls(n, time.Now().Add(-3*time.Hour), time.Now())
}

func TestABadQuestionIsNamed(t *testing.T) {
	s := newSite(t, calllog.Config{})
	for path, want := range map[string]string{
		"?team=a": `"team"`, "?label.Team=a": `"label.Team"`, `?label.a"=b`: "label.a", "?label.*=a": "label.*", "?time=1": "from and to", "?nope!=1": `"nope"`,
		"?status=five": "status", "?retry=maybe": "retry", "?declines=0.5": "declines", "?cost_usd=NaN": "cost_usd",
		"?from=yesterday": "from", "?to=99999999999999999": "to", "?from=now&to=now-1h": "before", "?user=%zz": "escape",
		"?limit=0": "limit", "?limit=10001": "limit", "?cursor=x": "cursor", "?format=xml": "format", "?by=job": `"by"`,
		"/totals?by=job,nope": `"nope"`, "/totals?by=cost_usd": "cost_usd", "/totals?by=truncated": "truncated", "/totals?by=job&by=job": "twice",
		"?" + strings.Repeat("user=a&", 501): "500",
	} {
		if w := s.get(path); w.Code != http.StatusBadRequest || !strings.Contains(gjson.Get(w.Body.String(), "error").Str, want) {
			t.Errorf("%.40s: %d %s, want 400 and %s", path, w.Code, w.Body, want)
		}
	}
}

func TestTimesAreReadAsThePageWritesThem(t *testing.T) {
	now := time.Date(2026, 11, 30, 12, 0, 0, 0, time.UTC)
	for text, ago := range map[string]time.Duration{
		"now": 0, "now-90m": 90 * time.Minute, "now-1M": 720 * time.Hour, "1796036400000": time.Hour, "2026-11-30": 12 * time.Hour,
		"2026-11-30T11:00": time.Hour, "2026-11-30T12:00:00 01:00": time.Hour, "2026-11-30T11:59:59.5Z": time.Second / 2,
	} {
		if s, err := calllog.ParseSelection(url.Values{"from": {text}}, now); err != nil || now.Sub(s.From) != ago {
			t.Errorf("%s is %v (%v), want %v ago", text, s.From, err, ago)
		}
	}
}

func TestTheListPagesAndFilters(t *testing.T) {
	calls := recent(300)
	s := newSite(t, calllog.Config{}, calls...)
	first := s.json("")
	second := s.json("?cursor=" + first.Get("next").Str)
	if first.Get("calls.#").Int() != 100 || first.Get("calls.0.id").Str != calls[299].ID || second.Get("calls.0.id").Str != calls[199].ID {
		t.Errorf("the pages start with %s and %s", first.Get("calls.0.id"), second.Get("calls.0.id"))
	}
	refused := s.json("?declines!=0&from=now-1d&limit=1").Get("calls.0")
	if !refused.Get("refused").Bool() || refused.Get("attempts.0.category").Str != "cyber" || refused.Get("attempts.1.cost_usd").Num <= 0 || refused.Get(`label\.team`).Str == "" {
		t.Errorf("a refused call is %s", refused)
	}
	if none := s.json("?user=nobody"); none.Get("calls").Raw != "[]" || none.Get("next").Str != "" {
		t.Errorf("no calls are %s", none)
	}
	if fields := s.json("/fields").Get("by").Raw; !strings.Contains(fields, `"label.customer"`) || strings.Contains(fields, "cost_usd") {
		t.Errorf("the fields are %s", fields)
	}
}

func TestRowsPastTheLimitStillAddUp(t *testing.T) {
	answer := newSite(t, calllog.Config{}, recent(300)...).json("/totals?by=user,label.team&limit=5")
	rows := answer.Get("rows").Array()
	var calls int64
	for _, row := range rows {
		calls += row.Get("calls").Int()
	}
	if len(rows) != 6 || rows[5].Get("user").Str != calllog.Other || calls != 300 || answer.Get("total.calls").Int() != 300 ||
		!answer.Get("coverage.folded").Bool() || rows[0].Get("cost_usd").Num < rows[1].Get("cost_usd").Num {
		t.Errorf("the answer is %s", answer)
	}
}

func TestCSVHasTheSameColumnsAndRunsNoFormula(t *testing.T) {
	calls := recent(9)
	want := map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@a": "'@a", " =1": "' =1", "＝1": "'＝1", "a;=1": "a;'=1", `a,"b"`: `a,"b"`, "a-b@c": "a-b@c",
	}
	for i, user := range slices.Sorted(maps.Keys(want)) {
		calls[i].User = user
	}
	s := newSite(t, calllog.Config{}, calls...)
	for path, firstRow := range map[string]string{"?from=now-1d": "calls.0", "/totals?by=user&from=now-1d": "rows.0"} {
		w := s.get(path + "&format=csv")
		rows := must(csv.NewReader(w.Body).ReadAll())
		for name := range s.json(path).Get(firstRow).Map() {
			if !slices.Contains(rows[0], name) {
				t.Errorf("%s: CSV has no column %s", path, name)
			}
		}
		var users []string
		for _, row := range rows[1:] {
			users = append(users, row[slices.Index(rows[0], "user")])
		}
		if slices.Sort(users); !slices.Equal(users, slices.Sorted(maps.Values(want))) {
			t.Errorf("%s: the users are %q", path, users)
		}
		if h := w.Header(); !gjson.Get(h.Get("Stopscope-Coverage"), "partial").Bool() || !strings.Contains(h.Get("Content-Disposition"), "partial-") {
			t.Errorf("%s: the headers do not say that it is partial: %v", path, h)
		}
	}
}

func TestAHashedUserIsFoundByName(t *testing.T) {
	calls := recent(2)
	calls[0].User = "ann@example.com"
	s := newSite(t, calllog.Config{User: call.UserPolicy{Mode: call.HashUser, Secret: "s"}}, calls...)
	found := s.json("?user=ann@example.com")
	if user := found.Get("calls.0.user").Str; found.Get("calls.#").Int() != 1 || !strings.HasPrefix(user, "hash:") || s.json("?user="+user).Get("calls.#").Int() != 1 {
		t.Errorf("the answer is %s", found)
	}
}

func TestDropsAreShownInTheAnswersAboutTheirTime(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "not yet")
	s := newSite(t, calllog.Config{Store: sqlite.Open(sqlite.Config{Path: filepath.Join(folder, sqlite.FileName)}), Capacity: 10})
	for _, r := range logtest.NewFleet(1).Calls(100, time.Now().Add(-2*time.Hour), time.Now().Add(-time.Hour)) {
		s.Record(t.Context(), r)
	}
	for !strings.Contains(strings.Join(s.Faults(), ""), "dropped") {
		if w := s.get(""); w.Code != http.StatusServiceUnavailable {
			t.Fatalf("with no file the answer is %d", w.Code)
		}
	}
	must(0, os.Mkdir(folder, 0o700))
	answer := s.json("/totals")
	for deadline := time.Now().Add(time.Minute); answer.Get("total.calls").Int()+answer.Get("coverage.dropped").Int() != 100; answer = s.json("/totals") {
		if time.Sleep(10 * time.Millisecond); time.Now().After(deadline) {
			t.Fatalf("100 calls are not accounted for: %s", answer)
		}
	}
	if answer.Get("coverage.dropped").Int() < 80 || s.json("/totals?from=now-30m").Get("coverage.dropped").Int() != 0 {
		t.Errorf("the answer is %s", answer)
	}
}
