package proxy

import (
	"net"
	"net/http"
	"time"
)

// newUpstreamTransport sets no limit on how long an answer may take.
func newUpstreamTransport() *http.Transport {
	return &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSHandshakeTimeout:   30 * time.Second,
		ExpectContinueTimeout: time.Second,
		ForceAttemptHTTP2:     true,
		// Without pings, a dead HTTP/2 connection keeps taking calls.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		// The default of 2 would close nearly every connection under load.
		MaxIdleConnsPerHost: 4096,
		IdleConnTimeout:     90 * time.Second,
		// The client chooses the content coding.
		DisableCompression: true,
	}
}
