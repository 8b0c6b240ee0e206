package app

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/signal"
	"syscall"

	"go.opentelemetry.io/otel/metric"

	"github.com/stopscope/stopscope/internal/catalog"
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
// The signal is caught even with no file, since by default it would end the process and its calls.
func (b *backend) openConfigFile() (err error) {
	if b.file, err = config.Open(b.ConfigFile); err != nil {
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
			b.reload()
		}
	}()
	return nil
}

// reload reads again every file that can change while the exporter runs.
func (b *backend) reload() {
	if b.ConfigFile == "" && b.prices == nil {
		b.Logger.Info().Msg("SIGHUP: there is no --config or --prices to reload")
	}
	if b.ConfigFile != "" {
		if err := b.file.Reload(); err != nil {
			b.Logger.Error().Err(err).Msg("the configuration was not reloaded, and the earlier one is still in force")
		} else {
			b.Logger.Info().Str("file", b.ConfigFile).Msg("the configuration was reloaded")
		}
	}
	if b.prices != nil {
		if err := b.prices.Reload(); err != nil {
			b.Logger.Error().Err(err).Msg("the prices were not reloaded, and the earlier ones are still in force")
		} else {
			b.warnOfPrices()
			b.Logger.Info().Msg("the prices were reloaded")
		}
	}
}

func (b *backend) warnOfPrices() {
	for _, warning := range b.prices.Table().Warnings {
		b.Logger.Warn().Msg(warning)
	}
}

// reloadFaults has a sentence for each file that is not in force as it was last read.
func (b *backend) reloadFaults() []string {
	faults := b.file.Faults()
	if err := b.prices.Failure(); err != nil {
		faults = append(faults, fmt.Sprintf("The prices were not reloaded, and the earlier ones are still in force. %v.", err))
	}
	return faults
}

// showReloads comes after the meters have started.
func (b *backend) showReloads() error {
	if b.ConfigFile == "" && b.prices == nil {
		return nil
	}
	m := catalog.ConfigReloaded
	_, err := b.meters.Provider().Meter(catalog.Scope).Int64ObservableGauge(m.Name, metric.WithDescription(m.Help),
		metric.WithInt64Callback(func(_ context.Context, o metric.Int64Observer) error {
			if len(b.reloadFaults()) == 0 {
				o.Observe(1)
			} else {
				o.Observe(0)
			}
			return nil
		}))
	return err
}
