// Package proxy is a streaming reverse proxy to one upstream, on the observing transport.
package proxy

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/capture"
)

// ParseBaseURL checks the address of an API. Its errors leave the value out, as it may hold a secret.
func ParseBaseURL(raw string) (*url.URL, error) {
	u, err := url.Parse(raw)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return nil, errors.New("want an http or https URL, such as https://api.anthropic.com")
	case u.User != nil:
		return nil, errors.New("the URL must not hold a user or password: clients send their own keys")
	case u.RawQuery != "" || u.Fragment != "":
		return nil, errors.New("the URL may have a path, but no query or fragment")
	}
	return u, nil
}

// A Proxy is an http.Handler.
type Proxy struct {
	reverse  *httputil.ReverseProxy
	upstream *http.Transport
}

// Config says what a proxy stands in front of, and how it counts.
type Config struct {
	Upstream *url.URL
	// ResultsVia, if set, is the proxy's own address. It goes into each batch's results_url.
	ResultsVia *url.URL
	Observe    capture.Config
}

// New returns a proxy that logs its own trouble to logger.
func New(config Config, logger zerolog.Logger) *Proxy {
	// In an outage every call fails alike, and the metrics have the count.
	sampled := logger.Sample(&zerolog.BurstSampler{Burst: 5, Period: 10 * time.Second})
	config.Observe.Source = call.FromProxy
	p := &Proxy{upstream: newUpstreamTransport()}
	p.reverse = &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			restoreRemoved(r)
			job := cutSegments(r.Out.URL, "job")
			r.SetURL(config.Upstream)
			r.Out = readMarks(r.Out, job)
			if config.ResultsVia != nil && describesBatches(r.Out) {
				r.Out.Header.Set("Accept-Encoding", "identity")
			}
		},
		ModifyResponse: func(resp *http.Response) error {
			if config.ResultsVia != nil && describesBatches(resp.Request) {
				pointResultsAt(config.ResultsVia, resp)
			}
			return nil
		},
		Transport:  capture.New(resender{p.upstream, &copyStore{}}, config.Observe),
		BufferPool: &bufferPool{},
		ErrorLog:   log.New(sampled.With().Str(zerolog.LevelFieldName, zerolog.LevelWarnValue).Logger(), "", 0),
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			if r.Context().Err() == nil {
				sampled.Warn().Err(err).Msg("the upstream gave no response")
			}
			WriteError(w, http.StatusBadGateway, "api_error", fmt.Sprintf("Stopscope's proxy got no response from its upstream: %v", err))
		},
	}
	return p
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

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header()["Content-Type"] = nil // If the upstream sends none, net/http must not guess one.
	if r.ProtoMajor == 1 {
		serveHTTP1(w, r, p.reverse.ServeHTTP)
	} else {
		p.reverse.ServeHTTP(w, r)
	}
}

// Close frees the idle connections to the upstream.
func (p *Proxy) Close() { p.upstream.CloseIdleConnections() }

// WriteError answers in the API's shape, which SDKs can show.
func WriteError(w http.ResponseWriter, status int, errorType, message string) {
	type apiError struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	}
	body, _ := json.Marshal(struct {
		Type  string   `json:"type"`
		Error apiError `json:"error"`
	}{"error", apiError{errorType, message}})
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body)
}

// copyBufferSize is held by each open stream. It is half of ReverseProxy's default, and one TLS record.
const copyBufferSize = 16 << 10

type bufferPool struct{ pool sync.Pool }

func (b *bufferPool) Get() []byte {
	if buffer, ok := b.pool.Get().(*[copyBufferSize]byte); ok {
		return buffer[:]
	}
	return make([]byte, copyBufferSize)
}

func (b *bufferPool) Put(buffer []byte) { b.pool.Put((*[copyBufferSize]byte)(buffer)) }
