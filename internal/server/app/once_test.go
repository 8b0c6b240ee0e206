package app

import (
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/stopscope/stopscope/internal/server/series/store"
)

func TestCallsThatTheHistoryCouldNotTakeLeaveAGap(t *testing.T) {
	config := Config{Storage: &store.Config{Path: t.TempDir()}}
	obstacle := filepath.Join(config.Storage.Path, "tsdb")
	must(0, os.WriteFile(obstacle, nil, 0o600))
	e := start(t, config, http.NotFound)
	fetch(http.DefaultClient, "POST", e.proxyURL+"/v1/messages")
	e.stop()
	must(0, errors.Join(e.wait(), os.Remove(obstacle)))
	_, body := fetch(http.DefaultClient, "GET", start(t, config, http.NotFound).pageURL+"/api/v1/calls")
	if got := gjson.Get(body, "[calls.#,coverage.gaps.#]").Raw; got != "[1,1]" {
		t.Errorf("the log answers %s", body)
	}
}

func TestABatchThatIsReadAgainAfterARestartCountsOnce(t *testing.T) {
	for name, calls := range map[string]CallsConfig{"with a log": {}, "with none": {Disabled: true}} {
		t.Run(name, func(t *testing.T) {
			config := Config{Storage: &store.Config{Path: t.TempDir()}, Calls: calls}
			for run := range 2 {
				e := start(t, config, func(w http.ResponseWriter, _ *http.Request) {
					_, _ = io.WriteString(w, `{"custom_id":"a","result":{"type":"succeeded","message":{"id":"msg_1","model":"claude-haiku-4-5","stop_reason":"end_turn","usage":{"input_tokens":1000000}}}}`+"\n")
				})
				fetch(http.DefaultClient, "GET", e.proxyURL+"/v1/messages/batches/msgbatch_1/results")
				if _, scraped := fetch(http.DefaultClient, "GET", e.pageURL+"/metrics"); strings.Contains(scraped, "claude_cost_usd_total{") != (run == 0) {
					t.Errorf("in run %d, /metrics has %s", run, scraped)
				}
				_, body := fetch(http.DefaultClient, "GET", e.pageURL+"/api/v1/query?query="+url.QueryEscape("sum(claude_cost_usd_total offset -1s)"))
				if got := gjson.Get(body, "data.result.0.value.1").Str; got != "0.5" {
					t.Errorf("in run %d, the cost is %s", run, body)
				}
				e.stop()
				must(0, e.wait())
			}
		})
	}
}
