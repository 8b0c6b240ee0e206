package proxy

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httputil"
	"time"

	"github.com/rs/zerolog"

	"github.com/stopscope/stopscope/internal/server/config"
	"github.com/stopscope/stopscope/internal/source/capture"
)

// A route is the way to one upstream.
type route struct {
	reverse *httputil.ReverseProxy
	// admission is nil unless the proxy signs.
	admission *admission
}

func (p *Proxy) newRoute(upstream config.Upstream, sender http.RoundTripper) *route {
	observe := p.config.Observe
	observe.Provider = upstream.Provider
	r := &route{reverse: &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			restoreRemoved(r)
			r.SetURL(upstream.URL)
		},
		Transport:      capture.New(refuser{sender}, observe),
		ModifyResponse: pointResults,
		BufferPool:     &spareBlocks,
		ErrorLog:       log.New(p.log.With().Str(zerolog.LevelFieldName, zerolog.LevelWarnValue).Logger(), "", 0),
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			if r.Context().Err() == nil {
				p.log.Warn().Err(err).Str("upstream", upstream.URL.Host).Msg("the upstream gave no response")
			}
			WriteError(w, http.StatusBadGateway, "api_error", fmt.Sprintf("Stopscope's proxy got no response from its upstream: %v", err))
		},
	}}
	if upstream.Sign {
		r.admission = newAdmission(upstream.Tokens)
	}
	return r
}

// admit returns nil for a call that may be sent.
func (r *route) admit(w http.ResponseWriter, req *http.Request) *refusal {
	if r.admission == nil {
		return nil
	}
	if reason := r.admission.objection(req); reason != "" {
		return &refusal{http.StatusForbidden, "permission_error", reason}
	}
	if req.ContentLength != 0 { // The deadline lapses when the body ends.
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(maxSignedUpload))
	}
	return nil
}

// restoreRemoved puts back what ReverseProxy takes from a request, so that the upstream gets what the client sent.
func restoreRemoved(r *httputil.ProxyRequest) {
	r.Out.URL.RawQuery = r.In.URL.RawQuery
	// The server fills this map when the body ends. Over HTTP/1, only a chunked body has trailers.
	if r.Out.Trailer = r.In.Trailer; len(r.Out.Trailer) > 0 {
		r.Out.ContentLength = -1
	}
	for _, name := range [...]string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values, ok := r.In.Header[name]; ok {
			r.Out.Header[name] = values
		}
	}
}
