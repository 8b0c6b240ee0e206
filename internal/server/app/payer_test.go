package app

import (
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stopscope/stopscope/internal/server/series/store"
)

func TestABatchIsChargedToItsCreatorAfterARestart(t *testing.T) {
	config := Config{Storage: &store.Config{Path: t.TempDir()}}
	api := func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			_, _ = io.WriteString(w, `{"id":"msgbatch_1","type":"message_batch"}`)
			return
		}
		_, _ = io.WriteString(w, `{"custom_id":"a","result":{"type":"succeeded","message":`+
			`{"id":"msg_1","type":"message","model":"claude-opus-5","stop_reason":"end_turn","usage":{"input_tokens":1000000}}}}`)
	}
	first := start(t, config, api)
	fetch(http.DefaultClient, http.MethodPost, first.proxyURL+"/job/nightly/v1/messages/batches", "Stopscope-Label-Team", "search")
	first.stop()
	if err := first.wait(); err != nil {
		t.Fatal(err)
	}
	second := start(t, config, api)
	fetch(http.DefaultClient, http.MethodGet, second.proxyURL+"/job/loader/v1/messages/batches/msgbatch_1/results", "Stopscope-Label-Team", "etl")
	var item gjson.Result
	for deadline := time.Now().Add(time.Minute); !item.Exists() && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		_, body := fetch(http.DefaultClient, http.MethodGet, second.pageURL+"/api/v1/calls?operation=batch_item")
		item = gjson.Get(body, "calls.0")
	}
	if item.Get("job").Str != "nightly" || item.Get(`label\.team`).Str != "search" || item.Get("cost_usd").Num != 2.5 {
		t.Errorf("the item is %s", item.Raw)
	}
}
