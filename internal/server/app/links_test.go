package app

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stopscope/stopscope/internal/server/series/store"
)

func TestAResentRefusalIsFoundAcrossARestart(t *testing.T) {
	var e *exporter
	config := Config{Storage: &store.Config{Path: t.TempDir()}}
	for run := range 2 {
		e = start(t, config, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			_, _ = fmt.Fprint(w, `{"type":"message","model":"claude-opus-5","stop_reason":"refusal","usage":{"input_tokens":1000,"output_tokens":200}}`)
		})
		req := must(http.NewRequest(http.MethodPost, e.proxyURL+"/job/shop/v1/messages", strings.NewReader(`{"model":"claude-opus-5","messages":[{"role":"user","content":"Hi"}]}`)))
		req.Header.Set("X-Api-Key", "PRIVATE")
		resp := must(http.DefaultClient.Do(req))
		must(io.ReadAll(resp.Body))
		if _ = resp.Body.Close(); run == 0 {
			e.stop()
			if err := e.wait(); err != nil {
				t.Fatal(err)
			}
		}
	}
	for _, c := range [][2]string{
		{"/api/v1/findings", `"kind":"refusal_resent".*"calls":1,"share":0.5,"usd":0.01,`},
		{"/metrics", `claude_mistakes_total{job="shop",mistake="refusal_resent",.*} 1\n`},
		{"/metrics", `claude_mistake_cost_usd_total{job="shop",.*} 0.01\n`},
	} {
		if _, body := fetch(http.DefaultClient, http.MethodGet, e.pageURL+c[0]); !regexp.MustCompile(c[1]).MatchString(body) {
			t.Errorf("%s lacks %s:\n%s", c[0], c[1], body)
		}
	}
}
