package proxy

import (
	"crypto/tls"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stopscope/stopscope/internal/server/config"
)

func TestUpgradeOffersWithAnHTTP2Upstream(t *testing.T) {
	upstream := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = io.WriteString(w, r.Proto+"|"+r.Header.Get("Upgrade")+r.Header.Get("Http2-Settings")+"|"+string(body))
	}))
	upstream.EnableHTTP2 = true
	upstream.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	upstream.StartTLS()
	defer upstream.Close()
	r := newRig(t, nil, func(c *Config) { c.Upstream = must(config.ParseBaseURL(upstream.URL)) })
	r.proxy.transport.TLSClientConfig = upstream.Client().Transport.(*http.Transport).TLSClientConfig.Clone()

	for offer, want := range map[string]string{
		"h2c": "HTTP/2.0||", "H2C": "HTTP/2.0||", "TLS/1.2": "HTTP/2.0||", "h2c, TLS/1.3": "HTTP/2.0||", "websocket": "HTTP/1.1|websocket|",
	} {
		req := must(http.NewRequest(http.MethodPost, r.front.URL+"/v1/messages", strings.NewReader(question)))
		req.Header = http.Header{"Connection": {"Upgrade, HTTP2-Settings"}, "Upgrade": {offer}, "Http2-Settings": {"AAMAAABk"}}
		resp := must(r.client.Do(req))
		if got := string(must(io.ReadAll(resp.Body))); got != want+question {
			t.Errorf("%s: got %d, %s", offer, resp.StatusCode, got)
		}
		_ = resp.Body.Close()
	}
}
