package app

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/signal"
	"syscall"

	"github.com/stopscope/stopscope/internal/server/config"
	"github.com/stopscope/stopscope/internal/server/proxy"
)

var errOwnAddress = errors.New("it is the proxy's own address, so each call would go round for ever")

func isOwnAddress(upstream *url.URL, own net.Addr) bool {
	return isThisMachine(upstream.Hostname()) && upstream.Port() == fmt.Sprint(own.(*net.TCPAddr).Port)
}

// configureProxy keeps the proxy, and the room for jobs, in step with the configuration file.
func (b *backend) configureProxy(p *proxy.Proxy, own net.Addr) error {
	return b.file.Subscribe(func(file *config.File) (func(), error) {
		for name, upstream := range file.Upstreams {
			if isOwnAddress(upstream.URL, own) {
				return nil, fmt.Errorf("upstream %q: %w", name, errOwnAddress)
			}
		}
		apply, err := p.Prepare(file)
		return func() {
			b.meters.Reserve(file.Jobs())
			apply()
		}, err
	})
}

// openConfigFile reads the configuration file, if there is one, now and at each SIGHUP.
func (b *backend) openConfigFile() (err error) {
	if b.file, err = config.Open(b.ConfigFile); err != nil || b.ConfigFile == "" {
		return err
	}
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	b.closers = append(b.closers, func() error {
		signal.Stop(hangUps)
		close(hangUps)
		return nil
	})
	go func() {
		for range hangUps {
			if err := b.file.Reload(); err != nil {
				b.Logger.Error().Err(err).Msg("the configuration was not reloaded, and the earlier one is still in force")
			} else {
				b.Logger.Info().Str("file", b.ConfigFile).Msg("the configuration was reloaded")
			}
		}
	}()
	return nil
}
