package app

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/stopscope/stopscope/alerts"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/server/alerting"
	"github.com/stopscope/stopscope/internal/server/alerting/notify"
	"github.com/stopscope/stopscope/internal/server/config"
)

// startAlerting comes after the stores are opened, so that it stops before they close.
func (b *backend) startAlerting(mux *http.ServeMux) error {
	if b.store == nil {
		return b.warnOfThresholds()
	}
	base := strings.TrimSuffix(cmp.Or(b.Web.ExternalURL, b.url), "/")
	rules, err := b.rules(base, nil)
	if err != nil {
		return err
	}
	receivers := b.Notify
	receivers.ExternalURL, receivers.Logger = base, b.Logger
	receivers.OnFailure = b.meters.failureCounter(catalog.NotificationFailures)
	notifier, err := notify.New(receivers)
	if err != nil {
		return err
	}
	b.closers = append(b.closers, notifier.Close)
	b.alerter, err = alerting.Start(alerting.Config{Rules: rules, DB: b.store, Notifier: notifier, Causes: b.watchCauses(base), Logger: b.Logger})
	if err != nil {
		return fmt.Errorf("alert rules: %w", err)
	}
	b.closers = append(b.closers, b.alerter.Close)
	b.alerter.Register(mux)
	return b.followThresholds(base)
}

// rules link to the exporter's own page, unless the flags name others.
func (b *backend) rules(pageURL string, overrides []alerts.Override) ([]byte, error) {
	settings := b.Alerts
	settings.DashboardURL = cmp.Or(settings.DashboardURL, pageURL)
	settings.RunbookURL = cmp.Or(settings.RunbookURL, pageURL+"/runbooks")
	settings.Overrides = overrides
	return alerts.Rules(settings)
}

// followThresholds keeps the rules in step with the configuration file, from their first evaluation on.
func (b *backend) followThresholds(pageURL string) error {
	if b.ConfigFile == "" {
		return nil
	}
	return b.file.Subscribe(func(file *config.File) (func(), error) {
		if err := file.CheckAlertLabels(b.Labels); err != nil {
			return nil, err
		}
		rules, err := b.rules(pageURL, file.Alerts)
		if err != nil {
			return nil, err
		}
		apply, err := b.alerter.Prepare(rules)
		return func() {
			b.causes.SetApart(file.AlertLabels())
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
