package app

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stopscope/stopscope/alerts"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/server/alerting"
	"github.com/stopscope/stopscope/internal/server/alerting/notify"
	"github.com/stopscope/stopscope/internal/server/analysis/explain"
	"github.com/stopscope/stopscope/internal/server/config"
)

// startAlerting comes after the stores are opened, so that it stops before they close.
func (b *backend) startAlerting(mux *http.ServeMux) error {
	if b.store == nil {
		return cmp.Or(b.watchServer(), b.warnOfThresholds())
	}
	base := strings.TrimSuffix(cmp.Or(b.Web.ExternalURL, b.url), "/")
	rules, err := b.rules(base, nil)
	if err != nil {
		return err
	}
	b.alerter, err = alerting.Start(alerting.Config{
		Rules: rules, DB: b.store, Notify: b.receivers(base), UIURL: base,
		Log: b.calls.reader, FlushLog: b.flushLog, User: b.Calls.User, GroupBy: b.Alerts.GroupBy, Logger: b.Logger,
	})
	if err != nil {
		return err
	}
	b.closers = append(b.closers, b.alerter.Close)
	b.alerter.Register(mux)
	return b.followThresholds(base)
}

// watchServer has a proxy with no storage tell the receivers when it cannot reach the server that alerts for it.
func (b *backend) watchServer() error {
	receivers := b.receivers(b.Web.ExternalURL)
	// Proxies may share their variables with the server, whose heartbeat they must not keep up.
	if receivers.HeartbeatURL != "" {
		b.Logger.Warn().Msg("this exporter sends no heartbeat, since its storage is off and it evaluates no alerts")
	}
	if receivers.HeartbeatURL = ""; receivers.WebhookURL+receivers.SlackURL+receivers.AlertmanagerURL == "" {
		return nil
	}
	if b.meters.connection == nil && b.calls.sender == nil {
		return errors.New("--storage.disabled turns alerts off, and no OTLP endpoint is set whose loss could be told, so no notification would reach the receiver that is set")
	}
	notifier, err := notify.New(receivers)
	if err != nil {
		return err
	}
	instance, _ := os.Hostname()
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		alerting.WatchServer(ctx, notifier, b.meters.job, cmp.Or(instance, b.url), b.exportFailingSince)
	})
	b.closers = append(b.closers, func() error {
		stop()
		running.Wait()
		return notifier.Close()
	})
	return nil
}

// exportFailingSince is the earlier of when metrics and records began to fail, or zero. An idle proxy sends only metrics.
func (b *backend) exportFailingSince() (since time.Time) {
	if b.meters.connection != nil {
		since = b.meters.connection.FailingSince()
	}
	if b.calls.sender != nil {
		if records := b.calls.sender.FailingSince(); !records.IsZero() && (since.IsZero() || records.Before(since)) {
			return records
		}
	}
	return since
}

func (b *backend) receivers(uiURL string) notify.Config {
	receivers := b.Notify
	receivers.ExternalURL, receivers.Logger = uiURL, b.Logger
	receivers.OnFailure = b.meters.failureCounter(catalog.NotificationFailures)
	return receivers
}

// explainCalls comes after openCalls.
func (b *backend) explainCalls(mux *http.ServeMux) {
	if b.calls.reader != nil {
		mux.Handle("GET /api/v1/calls/explain", explain.Handler(b.calls.reader))
	}
}

// rules link to the exporter's own UI, unless the flags name others.
func (b *backend) rules(uiURL string, overrides []alerts.Override) ([]byte, error) {
	settings := b.Alerts
	settings.DashboardURL = cmp.Or(settings.DashboardURL, uiURL)
	settings.RunbookURL = cmp.Or(settings.RunbookURL, uiURL+"/runbooks")
	settings.Overrides = overrides
	return alerts.Rules(settings)
}

// followThresholds keeps the rules in step with the configuration file, from their first evaluation on.
func (b *backend) followThresholds(uiURL string) error {
	if b.ConfigFile == "" {
		return nil
	}
	return b.file.Subscribe(func(file *config.File) (func(), error) {
		if err := file.CheckAlertLabels(b.Labels); err != nil {
			return nil, err
		}
		rules, err := b.rules(uiURL, file.Alerts)
		if err != nil {
			return nil, err
		}
		apply, err := b.alerter.Prepare(rules, file.AlertLabels())
		return func() {
			b.store.AlertOn(slices.AppendSeq(slices.Clone(b.Alerts.GroupBy), maps.Keys(file.AlertLabels())))
			apply()
		}, err
	})
}

// warnOfThresholds does not refuse them, since proxies may share a file with the exporter that alerts.
func (b *backend) warnOfThresholds() error {
	return b.file.Subscribe(func(file *config.File) (func(), error) {
		return func() {
			if len(file.Alerts) > 0 {
				b.Logger.Warn().Msg("this exporter does not use the alert thresholds, since its storage is off; for Prometheus, give the file to exporter generate")
			}
		}, nil
	})
}
