// Package app runs the exporter: the proxy or the demo, and the metrics, history, alerts and page behind them.
package app

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/stopscope/stopscope/internal/server/host/sockets"
	"github.com/stopscope/stopscope/internal/server/proxy"
)

// ProxyConfig says how the proxy is served.
type ProxyConfig struct {
	// Its Observe needs no Monitor or Sinks.
	proxy.Config
	ListenAddress string
	DrainTimeout  time.Duration
	// Hurry ends the drain early when it is closed.
	Hurry <-chan struct{}
}

// Proxy serves until ctx is done, then lets the calls in flight finish and sends the last metrics.
func Proxy(ctx context.Context, config Config, pc ProxyConfig) error {
	listener, err := listen("--proxy.listen-address", pc.ListenAddress)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	if isOwnAddress(pc.Upstream, listener.Addr()) {
		return fmt.Errorf("--upstream: %w", errOwnAddress)
	}
	proxyURL := "http://" + reachableAt(listener.Addr())
	b, err := startBackend(ctx, config, extras{proxyURL: proxyURL, rules: pc.Observe.Rules, otlp: true})
	if err != nil {
		return err
	}
	stopped, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer b.close()

	log := config.Logger
	pc.Observe = b.observing(pc.Observe)
	handler := proxy.New(pc.Config, log)
	defer handler.Close()
	if err := b.configureProxy(handler, listener.Addr()); err != nil {
		return err
	}
	calls := &callCount{next: notFromOtherSites(config.Web.AllowedHosts, handler)}
	server := newServer(calls, log)
	server.Protocols = new(http.Protocols)
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	failed := make(chan error, 1)
	clients := proxy.WatchClients(server, sockets.ForClients().Limit(server, listener))
	go func() { failed <- server.Serve(clients) }()

	if !isLoopback(listener.Addr()) {
		log.Warn().Str("address", listener.Addr().String()).
			Msg("the proxy is reachable from other machines and speaks plain HTTP: keys cross that network unencrypted")
	}
	b.ready.Store(true)
	log.Info().Str("proxy", proxyURL).Str("page", b.url).Stringer("upstream", pc.Upstream).
		Msg("ready: set ANTHROPIC_BASE_URL to the proxy and open the UI")

	select {
	case <-ctx.Done():
	case err = <-failed:
		err = fmt.Errorf("the proxy stopped: %w", err)
	}
	b.ready.Store(false)
	drain(stopped, server, calls, b, pc)
	return err
}

// drain starts the timeout, which goes on for the last records after it returns.
func drain(ctx context.Context, server *http.Server, calls *callCount, b *backend, pc ProxyConfig) {
	ctx, cancel := context.WithTimeout(ctx, pc.DrainTimeout)
	b.draining = ctx
	go func() {
		defer cancel()
		select {
		case <-pc.Hurry:
		case <-ctx.Done():
		}
	}()
	if n := calls.inFlight.Load(); n > 0 {
		b.Logger.Info().Int64("calls", n).Stringer("timeout", pc.DrainTimeout).Msg("waiting for the calls in flight; signal again to stop now")
		// A supervisor may kill the process before they end.
		go func() { _ = b.meters.Flush(ctx) }()
	}
	if server.Shutdown(ctx) == nil {
		return
	}
	b.Logger.Warn().Int64("calls", calls.inFlight.Load()).Msg("cutting off the calls still in flight")
	_ = server.Close()
	// Their handlers have yet to count them.
	for deadline := time.Now().Add(time.Second); calls.inFlight.Load() > 0 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
}

type callCount struct {
	next     http.Handler
	inFlight atomic.Int64
}

func (c *callCount) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.inFlight.Add(1)
	defer c.inFlight.Add(-1)
	c.next.ServeHTTP(w, r)
}

func listen(flag, address string) (net.Listener, error) {
	if address == "" { // It would mean every interface.
		return nil, fmt.Errorf("%s is empty; want HOST:PORT", flag)
	}
	listener, err := net.Listen("tcp", address)
	if opErr := new(net.OpError); errors.As(err, &opErr) {
		err = opErr.Err
	}
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %q (%s): %w", address, flag, err)
	}
	return listener, nil
}

func isLoopback(address net.Addr) bool { return address.(*net.TCPAddr).IP.IsLoopback() }

// reachableAt is a listener's address as someone on this machine would type it.
func reachableAt(address net.Addr) string {
	if tcp := address.(*net.TCPAddr); tcp.IP.IsUnspecified() {
		return fmt.Sprint("127.0.0.1:", tcp.Port)
	}
	return address.String()
}
