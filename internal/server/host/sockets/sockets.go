// Package sockets shares out the process's file descriptors, so that a flood of connections
// in one place leaves enough for the health probes, the upstreams and the data folder.
package sockets

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// baseline covers what an idle exporter holds open.
	baseline = 32
	// The rest goes by sixteenths. The one that no Share has is for files and notifications.
	clientParts, upstreamParts, webParts, allParts = 7, 7, 1, 16

	retryInterval = 20 * time.Millisecond
)

// A Share is the connections of one kind. One past its size waits for another to close.
type Share struct {
	size func() int64
	open atomic.Int64
}

// ForClients returns the share of the proxy's callers.
func ForClients() *Share { return shareOf(clientParts) }

// ForUpstreams returns the share of the proxy's own connections.
func ForUpstreams() *Share { return shareOf(upstreamParts) }

// ForWeb returns the share of the UI, the metrics and the probes.
func ForWeb() *Share { return shareOf(webParts) }

func shareOf(parts int64) *Share {
	return &Share{size: func() int64 { return max(2, (descriptorLimit()-baseline)*parts/allParts) }}
}

func (s *Share) take(ctx context.Context, closeIdle func()) error {
	for s.open.Add(1) > s.size() {
		s.open.Add(-1)
		closeIdle()
		select {
		case <-ctx.Done():
			return fmt.Errorf("the limit on open files (ulimit -n) allows no more than %d connections: %w", s.size(), ctx.Err())
		case <-time.After(retryInterval):
		}
	}
	return nil
}

// Dial connects over TCP. While the share is used up, it calls closeIdle.
func (s *Share) Dial(ctx context.Context, network, address string, closeIdle func()) (net.Conn, error) {
	if err := s.take(ctx, closeIdle); err != nil {
		return nil, err
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		s.open.Add(-1)
		return nil, err
	}
	return &countedConn{TCPConn: conn.(*net.TCPConn), share: s}, nil
}

// Limit wraps a TCP listener for server. While the share is used up, the server
// keeps no idle connection, and says so in its error log.
func (s *Share) Limit(server *http.Server, listener net.Listener) net.Listener {
	ctx, cancel := context.WithCancel(context.Background())
	return &limitedListener{Listener: listener, share: s, server: server, whileOpen: ctx, markClosed: cancel}
}

type limitedListener struct {
	net.Listener
	share      *Share
	server     *http.Server
	whileOpen  context.Context
	markClosed context.CancelFunc
}

func (l *limitedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	waited := false
	err = l.share.take(l.whileOpen, func() {
		if !waited && l.server.ErrorLog != nil {
			l.server.ErrorLog.Printf("connections to %s are waiting: the limit on open files (ulimit -n) allows %d at once", l.Addr(), l.share.size())
		}
		waited = true
		l.server.SetKeepAlivesEnabled(false)
	})
	if waited {
		l.server.SetKeepAlivesEnabled(true)
	}
	if err != nil {
		_ = conn.Close()
		return nil, net.ErrClosed
	}
	return &countedConn{TCPConn: conn.(*net.TCPConn), share: l.share}, nil
}

func (l *limitedListener) Close() error {
	l.markClosed()
	return l.Listener.Close()
}

type countedConn struct {
	*net.TCPConn
	share *Share
	once  sync.Once
}

func (c *countedConn) Close() error {
	defer c.once.Do(func() { c.share.open.Add(-1) })
	return c.TCPConn.Close()
}
