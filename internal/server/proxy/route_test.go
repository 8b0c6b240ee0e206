package proxy

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/identity"
	"github.com/stopscope/stopscope/internal/server/config"
	"github.com/stopscope/stopscope/internal/source/capture"
)

func (r *rig) configure(file config.File) { must(r.proxy.Prepare(&file))() }

// post takes headers in pairs.
func (r *rig) post(path, body string, headers ...string) (int, string) {
	req := must(http.NewRequest(http.MethodPost, r.front.URL+path, strings.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, got := r.whole(req)
	return resp.StatusCode, string(got)
}

// echoTarget answers with a message whose text is the path that was called.
func echoTarget(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	_, _ = io.WriteString(w, strings.Replace(answer, "Hi", r.RequestURI, 1))
}

func TestTheBaseURLPicksUpstreamAndJob(t *testing.T) {
	records, keep := keepRecords()
	r := newRig(t, echoTarget, keep, func(c *Config) { c.Observe.Provider = "first" })
	r.configure(config.File{Upstreams: map[string]config.Upstream{
		"eu":  {URL: must(config.ParseBaseURL(r.upstream.URL + "/europe/")), Provider: "second"},
		"job": {URL: must(config.ParseBaseURL(r.upstream.URL))},
	}})
	for path, want := range map[string]struct{ target, provider, job string }{
		"/v1/messages":                          {"/prefix/v1/messages", "first", ""},
		"/via/eu/v1/messages?beta=true":         {"/europe/v1/messages?beta=true", "second", ""},
		"/via/eu/job/a%20b//v1/messages":        {"/europe/v1/messages", "second", "a b"},
		"/via/job/v1/job/a/messages":            {"/v1/messages", "anthropic", "a"},
		"/job/via/via/job/v1/messages":          {"/v1/messages", "anthropic", "via"},
		"/job/a/via/job/model/a%2Fb%3A0/invoke": {"/model/a%2Fb%3A0/invoke", "aws.bedrock", "a"},
	} {
		if _, body := r.post(path, question); !strings.Contains(body, `"`+want.target+`"`) {
			t.Errorf("%s: got %s", path, body)
		}
		if got := <-records; got.Provider != want.provider || got.Job != want.job {
			t.Errorf("%s: provider %q, job %q", path, got.Provider, got.Job)
		}
	}
	if _, body := r.post("/v1/files/job/a/content", ""); !strings.Contains(body, "/prefix/v1/files/job/a/content") {
		t.Errorf("a path of the API's own became %s", body)
	}
	for _, name := range []string{"EU", ""} {
		status, body := r.post("/via/"+name+"/v1/messages", question)
		if status != http.StatusNotFound || !strings.Contains(body, fmt.Sprintf(`no upstream named \"%s\". It has: eu, job.`, name)) {
			t.Errorf("via %q: got %d %s", name, status, body)
		}
	}
	r.Want(`claude_errors_total{class="request",status="404",model="claude-opus-5"} 2`)
}

func TestAKeysEntrySaysWhatTheCallDoesNot(t *testing.T) {
	records, keep := keepRecords()
	r := newRig(t, echoTarget, keep)
	r.configure(config.File{Keys: map[string]config.Key{
		identity.Fingerprint("dummy"): {Name: "checkout-prod", Job: "checkout", Labels: []call.Label{{Name: "team", Value: "payments"}}},
	}})
	for _, c := range []struct {
		base    string
		headers []string
		want    [3]string
	}{
		{"", []string{"X-Api-Key", "dummy"}, [3]string{"checkout", "payments", "checkout-prod"}},
		{"/job/path", []string{"Authorization", "Bearer dummy"}, [3]string{"path", "payments", "checkout-prod"}},
		{
			"/job/path", []string{"X-Api-Key", "dummy", "Stopscope-Job", "header", "Stopscope-Label-Team", "own", "Stopscope-Label-Key-Name", "own"},
			[3]string{"header", "own", "checkout-prod"},
		},
		{"", []string{"X-Api-Key", "another"}, [3]string{}},
	} {
		r.post(c.base+"/v1/messages", question, c.headers...)
		got := <-records
		if diff := cmp.Diff(c.want, [3]string{got.Job, got.Label("team"), got.Label("key_name")}); diff != "" {
			t.Errorf("%s %v:\n%s", c.base, c.headers, diff)
		}
	}
}

// keepRecords returns the records that a rig makes, and the change that has it do so.
func keepRecords() (<-chan *call.Record, func(*Config)) {
	records := make(chan *call.Record, 100)
	return records, func(c *Config) {
		c.Observe.Identify = capture.Always
		c.Observe.Sinks = append(c.Observe.Sinks, call.SinkFunc(func(_ context.Context, r *call.Record) { records <- r.Clone() }))
	}
}
