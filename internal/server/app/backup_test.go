package app

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/series/store"
)

func answerOrRefuse(w http.ResponseWriter, r *http.Request) {
	reason := "end_turn"
	if strings.HasSuffix(r.Header.Get("X-Api-Key"), "0") {
		reason = "refusal"
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"type":"message","model":"claude-opus-5","stop_reason":%q,"content":[{"type":"text","text":"a"}],"usage":{"input_tokens":7,"output_tokens":40}}`, reason)
}

func (e *exporter) callAs(user string, n int64) {
	fetch(http.DefaultClient, "POST", fmt.Sprint(e.proxyURL, "/job/job-", n%3, "/v1/messages"),
		"Stopscope-User", user, "Stopscope-Session", "session-of-"+user, "X-Api-Key", fmt.Sprint("key-", n%10))
}

func (e *exporter) api(path string) gjson.Result {
	_, body := fetch(http.DefaultClient, "GET", e.pageURL+"/api/v1/"+path)
	return gjson.Parse(body)
}

func (e *exporter) postJSON(path, body string) (int, string) {
	resp := must(http.Post(e.pageURL+"/api/v1/"+path, "application/json", strings.NewReader(body)))
	defer resp.Body.Close()
	return resp.StatusCode, string(must(io.ReadAll(resp.Body)))
}

func untar(t *testing.T, archive string) string {
	folder, files := t.TempDir(), tar.NewReader(must(gzip.NewReader(strings.NewReader(archive))))
	for {
		header, err := files.Next()
		if err == io.EOF {
			return folder
		}
		if path := filepath.Join(folder, must(header, err).Name); header.Typeflag == tar.TypeDir {
			must(0, os.MkdirAll(path, 0o700))
		} else {
			must(0, os.WriteFile(path, must(io.ReadAll(files)), 0o600))
		}
	}
}

func TestABackupUnderLoadRestoresEveryFigure(t *testing.T) {
	e := start(t, Config{Storage: &store.Config{Path: t.TempDir()}}, answerOrRefuse)
	if code, body := e.postJSON("silences", fmt.Sprintf(`{"match":{"job":"job-1"},"reason":"load","until":%q}`, time.Now().Add(time.Hour).Format(time.RFC3339))); code/100 != 2 {
		t.Fatal(body)
	}
	var sent atomic.Int64
	var stop atomic.Bool
	var load sync.WaitGroup
	for ; sent.Load() < 100; sent.Add(1) {
		e.callAs(fmt.Sprint("user-", sent.Load()%7), sent.Load())
	}
	before := time.Now().Format(time.RFC3339Nano)
	for range 2 {
		load.Go(func() {
			for !stop.Load() {
				e.callAs("busy", sent.Add(1))
			}
		})
	}
	_, archive := fetch(http.DefaultClient, "GET", e.pageURL+"/api/v1/backup")
	stop.Store(true)
	load.Wait()
	if got := e.api("calls/totals").Get("total.calls").Int(); got != sent.Load() || !e.logged(`"action":"backup","by":"localhost"`) {
		t.Errorf("the original has %d of %d calls, or did not log the backup", got, sent.Load())
	}

	restored := start(t, Config{Storage: &store.Config{Path: untar(t, archive)}}, http.NotFound)
	for _, c := range []struct{ path, pick string }{
		{"calls?limit=1000&to=" + url.QueryEscape(before), "calls"}, {"calls/totals?by=user,job,key&latency=true&sort=first&user!=busy", "rows"}, {"silences", "@this"},
	} {
		if got, want := restored.api(c.path).Get(c.pick).Raw, e.api(c.path).Get(c.pick).Raw; got != want || len(want) < 50 {
			t.Errorf("%s is restored as %.300s, want %.300s", c.path, got, want)
		}
	}
	// The load was cut off at one moment for the calls, their totals and the series.
	totals := restored.api("calls/totals?by=job")
	for _, row := range totals.Get("rows").Array() {
		job := row.Get("job").Str
		if listed := restored.api("calls/totals?source=proxy&job=" + job).Get("total.calls").Int(); listed != row.Get("calls").Int() {
			t.Errorf("%s has %d calls, and totals of %s", job, listed, row)
		}
		for column, series := range map[string]string{"calls": "claude_requests", "model_refusals": "claude_refusals", "cost_usd": "claude_cost_usd"} {
			query := fmt.Sprintf(`sum(sum_over_time(stopscope:%s:increase{job=%q}[1h]))`, series, job)
			got := restored.api(fmt.Sprint("query?time=", time.Now().Add(time.Minute).Unix(), "&query=", url.QueryEscape(query))).Get("data.result.0.value.1").Float()
			if want := row.Get(column).Num; want == 0 || got < want-1e-6 || got > want+1e-6 {
				t.Errorf("%s: %s is %v in the series and %v in the log", job, column, got, want)
			}
		}
	}
	if totals.Get("total.calls").Int() < 100 || totals.Get("coverage.gaps.#").Int() != 1 {
		t.Errorf("want every call from before the backup, and a gap after it: %s", totals)
	}
}

func TestAnErasedUserLeavesEveryFileAndTheMoneyStays(t *testing.T) {
	const ann = "ann@example.com"
	for _, mode := range []string{call.KeepUser, call.HashUser} {
		folder, policy := t.TempDir(), call.UserPolicy{Mode: mode, Secret: "s"}
		e := start(t, Config{Storage: &store.Config{Path: folder}, Calls: CallsConfig{User: policy}}, answerOrRefuse)
		for n := range int64(30) {
			e.callAs([]string{ann, "bob"}[n%2], n)
		}
		want := e.api("calls/totals?by=job").Get("total").Raw
		for _, bad := range []string{``, `{}`, `{"user":" "}`, `{"user":["a"]}`, `{"user":"bob","job":"a"}`} {
			if code, _ := e.postJSON("calls/erase", bad); code != http.StatusBadRequest {
				t.Errorf("%s is answered with %d", bad, code)
			}
		}
		if _, body := e.postJSON("calls/erase", `{"user":"`+ann+`"}`); body != `{"calls":15,"sessions":1}`+"\n" {
			t.Errorf("%s: the answer is %s", mode, body)
		}
		byUser := e.api("calls/totals?by=user&sort=user&order=asc")
		if got := byUser.Get("rows.#.[user,calls]").Raw; byUser.Get("total").Raw != want || got != fmt.Sprintf(`[["",15],[%q,15]]`, policy.Apply("bob")) {
			t.Errorf("%s: the totals by user are %s, want %s in all", mode, byUser, want)
		}
		must(0, filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error {
			if text, _ := os.ReadFile(path); bytes.Contains(text, []byte(ann)) || bytes.Contains(text, []byte(policy.Apply(ann))) {
				t.Errorf("%s: %s still has the user", mode, path)
			}
			return nil
		}))
		if !e.logged(`"action":"erase","by":"localhost"`) || e.logged(ann) {
			t.Errorf("%s: the exporter's log does not say who erased, or says whom", mode)
		}
	}
}
