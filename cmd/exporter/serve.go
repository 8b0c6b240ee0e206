package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/adrg/xdg"
	"github.com/alecthomas/units"
	"github.com/prometheus/common/model"

	"github.com/stopscope/stopscope/alerts"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/server/app"
	"github.com/stopscope/stopscope/internal/server/config"
	"github.com/stopscope/stopscope/internal/server/host/limits"
	"github.com/stopscope/stopscope/internal/server/proxy"
	"github.com/stopscope/stopscope/internal/server/series/store"
	"github.com/stopscope/stopscope/internal/source/capture"
)

type serveCommand struct {
	File          configFlags   `group:"Proxy" embed:""`
	Upstream      string        `group:"Proxy" default:"https://api.anthropic.com" help:"Base URL that calls are sent on to. It may have a path."`
	ListenAddress string        `group:"Proxy" name:"proxy.listen-address" default:"127.0.0.1:4380" help:"Address that clients call."`
	ResultsVia    string        `group:"Proxy" name:"proxy.results-via" placeholder:"URL" help:"The proxy's address as clients reach it. It replaces the API's in each batch's results_url, which the Python and TypeScript SDKs follow."`
	DrainTimeout  time.Duration `group:"Proxy" name:"proxy.drain-timeout" default:"10m" help:"How long calls in flight may go on after SIGTERM."`

	Provider string     `group:"Counting" placeholder:"NAME" help:"The provider label, if the upstream's URL hides it."`
	Labels   labelFlags `group:"Counting" embed:""`
	Bill     billFlags  `group:"Counting" embed:""`

	Web       webFlags      `group:"Page and metrics" embed:""`
	Storage   storageFlags  `group:"History" embed:""`
	Calls     callLogFlags  `group:"Call log" embed:""`
	Receivers receiverFlags `group:"Alerts" embed:""`
	Alerts    alerts.Config `group:"Alerts" embed:""`
	Log       logFlags      `group:"Log" embed:""`
}

type storageFlags struct {
	Disabled      bool           `name:"storage.disabled" help:"Keep no history, and so draw no charts and evaluate no alerts."`
	Path          string         `name:"storage.path" placeholder:"DIR" help:"Data folder. The default is stopscope in your user's data folder."`
	Retention     model.Duration `name:"storage.retention" default:"15d" help:"How long history is kept."`
	RetentionSize byteSize       `name:"storage.retention-size" default:"2GB" help:"Size past which the oldest history goes; 0 for no limit."`
}

type byteSize units.Base2Bytes

func (s *byteSize) UnmarshalText(text []byte) error {
	if (*units.Base2Bytes)(s).UnmarshalText(text) != nil || *s < 0 {
		return fmt.Errorf("want a size with a unit, such as 500MB, not %q", text)
	}
	return nil
}

func (f storageFlags) config() *store.Config {
	if f.Disabled {
		return nil
	}
	return &store.Config{
		Path:          cmp.Or(f.Path, filepath.Join(xdg.DataHome, "stopscope")),
		Retention:     time.Duration(f.Retention),
		RetentionSize: int64(f.RetentionSize),
	}
}

func (c *serveCommand) Run(ctx context.Context, hurry secondSignal) error {
	pc, err := c.proxyConfig()
	if err != nil {
		return err
	}
	if c.Storage.Disabled { // Else the store's rules are made from them, which checks them.
		if _, err := alerts.Rules(c.Alerts); err != nil {
			return err
		}
	}
	if err := checkAlertFlags(c.Alerts, c.Labels); err != nil {
		return err
	}
	if c.Storage.Retention == 0 {
		return errors.New("--storage.retention must be above 0; --storage.disabled keeps no history")
	}
	go limits.PaceCollector()
	logger, flush := c.Log.open()
	defer flush()
	return app.Proxy(ctx, app.Config{
		Web: c.Web.config(), Storage: c.Storage.config(), Calls: c.Calls.config(), Alerts: c.Alerts, Notify: c.Receivers.config(),
		ConfigFile: c.File.Path, Labels: c.Labels.Label, Logger: logger,
	}, app.ProxyConfig{Config: pc, ListenAddress: c.ListenAddress, DrainTimeout: c.DrainTimeout, Hurry: hurry})
}

func (c *serveCommand) proxyConfig() (pc proxy.Config, err error) {
	if pc.Upstream, err = config.ParseBaseURL(c.Upstream); err != nil {
		return pc, fmt.Errorf("--upstream: %w", err)
	}
	if c.ResultsVia != "" {
		if pc.ResultsVia, err = config.ParseBaseURL(c.ResultsVia); err != nil {
			return pc, fmt.Errorf("--proxy.results-via: %w", err)
		}
	}
	if len(c.Provider) > catalog.MaxValueLength {
		return pc, fmt.Errorf("--provider is longer than %d bytes", catalog.MaxValueLength)
	}
	pc.Observe = capture.Config{Provider: c.Provider, Labels: c.Labels.Label, Secret: c.Calls.User.Secret}
	pc.Observe.Rules, err = c.Bill.load()
	return pc, err
}
