package proxy

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/stopscope/stopscope/internal/server/host/sockets"
)

const connectTimeout = 30 * time.Second

// newUpstreamTransport sets no limit on how long an answer may take.
func newUpstreamTransport() *http.Transport {
	t := &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		TLSHandshakeTimeout:   connectTimeout,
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
	share := sockets.ForUpstreams()
	t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		conn, err := share.Dial(ctx, network, address, t.CloseIdleConnections)
		if err != nil {
			return nil, err
		}
		return &upstreamConn{Conn: conn, closing: make(chan struct{})}, nil
	}
	return t
}

// maxAnswerWait is ample for reading an answer that has already arrived.
const maxAnswerWait = 5 * time.Second

// An upstreamConn reports a failed write only once the reading side is done. An upstream that
// answers early and hangs up breaks the upload, and net/http would drop the answer for that error.
type upstreamConn struct {
	net.Conn
	closing chan struct{}
	once    sync.Once
}

func (c *upstreamConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	if err != nil {
		select {
		case <-c.closing:
		case <-time.After(maxAnswerWait):
		}
	}
	return n, err
}

// ReadFrom is how net/http sends a request's body when there is no TLS.
func (c *upstreamConn) ReadFrom(body io.Reader) (int64, error) { return copyThroughBlock(c, body) }

// SetWriteDeadline is called only by TLS, before its farewell, which must not wait.
func (c *upstreamConn) SetWriteDeadline(t time.Time) error {
	c.once.Do(func() { close(c.closing) })
	return c.Conn.SetWriteDeadline(t)
}

func (c *upstreamConn) Close() error {
	c.once.Do(func() { close(c.closing) })
	return c.Conn.Close()
}
