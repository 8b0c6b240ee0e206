package proxy

import (
	"bytes"
	"context"
	"net"
	"net/http"
	"sync"
	"time"
)

// A client that has shut only its sending side still wants its answer, but looks the same as one
// that has left until something is written to it: the one that has left then resets the connection.
// So the proxy probes with bytes that do not change what the client reads.

// A probe is what may be written ahead of the server's next write.
type probe string

const (
	noProbe probe = ""
	// statusProbe begins every response, and is then left out of the real one.
	statusProbe probe = "HTTP/1."
	// chunkProbe gives the next chunk's size leading zeros.
	chunkProbe probe = "000"
)

const (
	maxProbeInterval = time.Second
	// maxUnprobed is how long a call goes on when its client may have left and nothing can be written to find out.
	maxUnprobed = 2 * time.Second
)

type clientConnKey struct{}

// WatchClients lets a Proxy behind server tell a half-closed client from one that has left.
// The server must serve the listener that it returns.
func WatchClients(server *http.Server, listener net.Listener) net.Listener {
	server.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, clientConnKey{}, conn)
	}
	return clientListener{listener}
}

type clientListener struct{ net.Listener }

func (l clientListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &clientConn{Conn: conn}, nil
}

type clientConn struct {
	net.Conn

	mu    sync.Mutex
	probe probe
	// probed counts the bytes of the probe that are out, and skip those that the server has yet to write itself.
	probed, skip int
	written      int64
}

func (c *clientConn) allow(p probe) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.probe = p
}

func (c *clientConn) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if interim := c.probe == statusProbe && bytes.HasPrefix(p, []byte("HTTP/1.1 1")); !interim {
		c.probe = noProbe
	}
	skipped := min(c.skip, len(p))
	c.probed, c.skip = 0, c.skip-skipped
	n, err := c.Conn.Write(p[skipped:])
	c.written += int64(n)
	return skipped + n, err
}

// CloseWrite is how net/http lets a client read a response before the connection closes.
func (c *clientConn) CloseWrite() error {
	if conn, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return conn.CloseWrite()
	}
	return nil
}

// sendProbe writes the probe's next byte. With none left it writes nothing, which also fails after a reset.
func (c *clientConn) sendProbe() (written int64, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var next []byte
	if c.probed < len(c.probe) {
		next = []byte{c.probe[c.probed]}
	}
	n, err := c.Conn.Write(next)
	if c.probe == statusProbe {
		c.skip += n
	}
	c.probed += n
	c.written += int64(n)
	return c.written, err
}

// awaitDeparture returns when a client that has stopped sending turns out to have left, or ctx is done.
func (c *clientConn) awaitDeparture(ctx context.Context) {
	c.mu.Lock()
	before, start := c.written, time.Now()
	c.mu.Unlock()
	for pause := time.Millisecond; ctx.Err() == nil; pause = min(4*pause, maxProbeInterval) {
		if written, err := c.sendProbe(); err != nil || written == before && time.Since(start) > maxUnprobed {
			return
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}
