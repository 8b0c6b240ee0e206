//go:build e2e

package clients

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/stopscope/stopscope/e2e/internal/rig"
)

// answerAsAsked is the API for spans.js. An anonymous answer has no request id, as on a cloud platform.
func answerAsAsked(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	kind := gjson.GetBytes(body, "messages.0.content").Str
	if kind != "anonymous" {
		w.Header().Set("Request-Id", "req_"+rand.Text())
	}
	w.Header().Set("Content-Type", "application/json")
	switch {
	case gjson.GetBytes(body, "stream").Bool():
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range messageEvents {
			fmt.Fprintf(w, "event: %s\ndata: %s\n\n", gjson.Get(event, "type"), event)
		}
	case kind == "overloaded":
		w.WriteHeader(529)
		fmt.Fprint(w, `{"type":"error","error":{"type":"overloaded_error","message":"PRIVATE"}}`)
	case kind == "broke":
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, `{"type":"error","error":{"type":"invalid_request_error","message":"Your credit balance is too low."}}`)
	case kind == "refusal":
		fmt.Fprint(w, strings.Replace(message, `"end_turn"`, `"refusal","stop_details":{"type":"refusal","category":"cyber"}`, 1))
	default:
		fmt.Fprint(w, strings.Replace(message, `"input_tokens":3`, `"input_tokens":3,"cache_read_input_tokens":1000`, 1))
	}
}

type spanRow struct {
	Source, Category string
	Class            string `json:"error_class"`
	Calls            int
	Input            int `json:"input_tokens"`
	CacheRead        int `json:"cache_read_tokens"`
}

func get(t *testing.T, address string) []byte {
	resp, err := http.Get(address)
	rig.Check(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	rig.Check(t, err)
	return body
}

func TestTheTypeScriptSDKsSpans(t *testing.T) {
	rig.InstallPackages(t, ".")
	api := httptest.NewServer(http.HandlerFunc(answerAsAsked))
	defer api.Close()
	binary, err := rig.BuildExporter(t.TempDir())
	rig.Check(t, err)
	e := rig.StartExporter(t, binary, api.URL)
	web, err := url.Parse(e.WebURL)
	rig.Check(t, err)
	collector := rig.StartCollectorBefore(t, web.Host)

	// The first one's spans have long been taken when the series are asked.
	for _, c := range []struct{ job, encoding, base, endpoint, source, brokeClass string }{
		{"proxied", "protobuf", e.ProxyURL + "/job/proxied", e.WebURL, "proxy", "spend_limit"},
		{"protobuf", "protobuf", api.URL, e.WebURL, "spans", "request"},
		{"json", "json", api.URL, e.WebURL, "spans", "request"},
		{"collected", "protobuf", api.URL, collector.HTTPEndpoint, "spans", "request"},
	} {
		out, err := run(t, "node spans.js "+c.encoding, "ANTHROPIC_BASE_URL="+c.base, "OTEL_SERVICE_NAME="+c.job, "OTEL_EXPORTER_OTLP_ENDPOINT="+c.endpoint)
		if err != nil || out != "529\n400\n" {
			t.Fatalf("%s: the client printed %q, %v", c.job, out, err)
		}
		want := map[spanRow]bool{
			{c.source, "", "", 3, 9, 2000}: true, {c.source, "cyber", "", 1, 3, 0}: true,
			{c.source, "", "infrastructure", 1, 0, 0}: true, {c.source, "", c.brokeClass, 1, 0, 0}: true,
		}
		rig.Eventually(t, rig.Patience, func() error {
			var totals struct{ Rows []spanRow }
			rig.Check(t, json.Unmarshal(get(t, e.WebURL+"/api/v1/calls/totals?by=source,category,error_class&job="+c.job), &totals))
			got := map[spanRow]bool{}
			for _, row := range totals.Rows {
				got[row] = true
			}
			if diff := cmp.Diff(want, got); diff != "" {
				return fmt.Errorf("%s, in the call log:\n%s", c.job, diff)
			}
			return nil
		})
	}
	rig.Eventually(t, rig.Patience, func() error {
		got, err := rig.Query(t.Context(), e.WebURL, `sum by (job) (claude_requests_total)`)
		if want := map[string]float64{`{job="proxied"}`: 6, `{job="protobuf"}`: 6, `{job="json"}`: 6, `{job="collected"}`: 6}; !cmp.Equal(got, want) {
			return fmt.Errorf("the series have %v, %w", got, err)
		}
		return nil
	})
	calls := get(t, e.WebURL+"/api/v1/calls")
	if strings.Contains(string(calls), "PRIVATE") || len(gjson.GetBytes(calls, `calls.#(client=="Anthropic/JS 1.25.0")#.trace_id`).Array()) != 24 {
		t.Errorf("the log has content, or not 24 calls with their client and trace: %s", calls)
	}
}
