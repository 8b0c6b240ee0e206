package store

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stopscope/stopscope/internal/server/host/limits"
)

// y2k is where synctest's clock starts.
const y2k = "946684800"

func TestAnswersAreInPrometheusFormat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, Config{})
		f.set("m", 1.5)
		check(t, f.export(`a"<b>`, "other", time.Now(), 1))
		wait(10500 * time.Millisecond)
		f.set("m", 2)
		const m = `"metric":{"__name__":"m","job":"stopscope"}`
		for _, c := range []struct {
			endpoint string
			params   []string
			data     string
		}{
			{"query", []string{"query", "m"}, `{"resultType":"vector","result":[{` + m + `,"value":[946684810.5,"2"]}]}`},
			{"query", []string{"query", "m", "time", "2000-01-01T01:00:01+01:00"}, `{"resultType":"vector","result":[{` + m + `,"value":[946684801,"1.5"]}]}`},
			{"query", []string{"query", "m[1m]"}, `{"resultType":"matrix","result":[{` + m + `,"values":[[946684800,"1.5"],[946684810.5,"2"]]}]}`},
			{"query", []string{"query", "absent_metric"}, `{"resultType":"vector","result":[]}`},
			{"query", []string{"query", "1+1", "time", "5"}, `{"resultType":"scalar","result":[5,"2"]}`},
			{"query", []string{"query", `"text"`, "time", "5"}, `{"resultType":"string","result":[5,"text"]}`},
			{"query", []string{"query", "other", "time", y2k},
				`{"resultType":"vector","result":[{"metric":{"__name__":"other","job":"a\"\u003cb\u003e"},"value":[946684800,"1"]}]}`},
			{"query_range", []string{"query", "m", "start", y2k, "end", "946684830", "step", "15s"},
				`{"resultType":"matrix","result":[{` + m + `,"values":[[946684800,"1.5"],[946684815,"2"],[946684830,"2"]]}]}`},
			{"query_range", []string{"query", "(time() - 1) / 0", "start", "0", "end", "2", "step", "1"},
				`{"resultType":"matrix","result":[{"metric":{},"values":[[0,"-Inf"],[1,"NaN"],[2,"+Inf"]]}]}`},
			{"labels", nil, `["__name__","job"]`},
			{"label/__name__/values", nil, `["m","other"]`},
			{"label/job/values", []string{"match[]", "m", "match[]", `{__name__=~"m|x"}`}, `["stopscope"]`},
			{"label/job/values", []string{"end", "1"}, `[]`},
			{"label/__name__/values", []string{"limit", "1"}, `["m"],"warnings":["results truncated due to limit"]`},
		} {
			equal(t, fmt.Sprint(c.endpoint, c.params), f.ask(c.endpoint, c.params...).Body.String(), `{"status":"success","data":`+c.data+"}\n")
		}
		w := f.serve(httptest.NewRequest(http.MethodGet, "/api/v1/query?query=rate(m[1m])", nil))
		if !json.Valid(w.Body.Bytes()) || !strings.Contains(w.Body.String(), `"infos":["PromQL info`) {
			t.Errorf("a GET with an annotation gave %s", w.Body)
		}
	})
}

func wantError(t *testing.T, w *httptest.ResponseRecorder, code int, kind, words string) {
	t.Helper()
	var got struct{ Status, ErrorType, Error string }
	check(t, json.Unmarshal(w.Body.Bytes(), &got))
	if w.Code != code || got.Status != "error" || got.ErrorType != kind || !strings.Contains(got.Error, words) {
		t.Errorf("got %d %.300s, want %d, %s and %q", w.Code, w.Body, code, kind, words)
	}
}

func TestBadParametersAreNamed(t *testing.T) {
	f := start(t, Config{})
	for words, params := range map[string][]string{
		"parse error":         {"query", "query", "sum("},
		"no expression":       {"query"},
		`time: "soon"`:        {"query", "query", "1", "time", "soon"},
		`time: "NaN"`:         {"query", "query", "1", "time", "NaN"},
		`time: "1e300"`:       {"query", "query", "1", "time", "1e300"},
		`timeout: "-1"`:       {"query", "query", "1", "timeout", "-1"},
		"longer than":         {"query", "query", strings.Repeat("1+", limits.MaxQueryBytes/2) + "1"},
		"regular expressions": {"query", "query", `{a=~"` + strings.Repeat(`\\pL{1000}`, 5) + `"}`},
		"are required":        {"query_range", "query", "1", "start", "0", "end", "1"},
		"end is before start": {"query_range", "query", "1", "start", "2", "end", "1", "step", "1"},
		`step: "0"`:           {"query_range", "query", "1", "start", "0", "end", "1", "step", "0"},
		"more than 11000":     {"query_range", "query", "1", "start", "0", "end", "11001", "step", "1"},
		"expression type":     {"query_range", "query", "m[1m]", "start", "0", "end", "1", "step", "1"},
		"unexpected":          {"labels", "match[]", "sum(m)"},
		`limit: "-1"`:         {"labels", "limit", "-1"},
	} {
		wantError(t, f.ask(params[0], params[1:]...), 400, "bad_data", words)
	}
	long := strings.Repeat("x", limits.MaxFormBytes)
	wantError(t, f.ask("query", "query", long), 413, "bad_data", "too large")
	wantError(t, f.serve(httptest.NewRequest(http.MethodGet, "/api/v1/query?query="+long, nil)), 413, "bad_data", "too large")
	f.wantNoFaults()
}

func TestCostlyQueriesAreRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, Config{})
		f.sendGauges("app", "m", 2000)
		doubled := `label_replace(vector(1), "a", "xx", "", "")`
		for range 40 {
			doubled = `label_join(` + doubled + `, "a", "", "a", "a")`
		}
		const memory = "would need more than"
		for _, c := range []struct{ query, words string }{
			{"count_over_time(m[1d:1s])", memory},
			{doubled, memory},
			{`label_replace(m, "a", "` + strings.Repeat("$1", 4000) + `", "id", "(.*)")`, memory},
			{"sum_over_time(vector(1)[1h:1ms])", "a subquery has more than"},
			{"count_over_time(sum_over_time(vector(1)[1m:1s])[1y:1d])", "a subquery has more than"},
			{"sum_over_time(sum_over_time(vector(1)[90s:1ms])[90s:1ms])", "too long a window"},
			{"sum_over_time(sum_over_time(m[1w])[20s:1ms])", "too long a window"},
			{strings.Repeat("-", 200) + "m", "nested"},
		} {
			wantError(t, f.ask("query", "query", c.query), 422, "execution", c.words)
		}
		over := func(query, step string) *httptest.ResponseRecorder {
			return f.ask("query_range", "query", query, "start", y2k, "end", "946685000", "step", step)
		}
		wantError(t, over("sum(m)", "0.02"), 422, "execution", memory)
		wantError(t, over("sum(m)", "0.09"), 422, "execution", "too many samples")
		wantError(t, over("m * on () group_left (id) topk(1, m)", "1"), 422, "execution", memory)
		wantError(t, over(`count_values("v", timestamp(m))`, "1"), 422, "execution", "instant queries only")
		equal(t, "a chart of all series", over("sum(m)", "1").Code, 200)
		f.wantNoFaults()
	})
}

func TestASlowQueryTimesOut(t *testing.T) {
	f := start(t, Config{})
	f.sendGauges("app", "m", 100)
	// Ten billion additions, in little memory.
	const slow = "sum_over_time(sum_over_time(m[10s:1ms])[10s:1ms] offset -1m)"
	wantError(t, f.ask("query", "query", slow, "timeout", "50ms"), 503, "timeout", "")
}
