package app

import (
	"cmp"

	"github.com/stopscope/stopscope/alerts"
	"github.com/stopscope/stopscope/internal/server/config"
)

// rules link to the exporter's own page, unless the flags name others.
func (b *backend) rules(pageURL string, overrides []alerts.Override) ([]byte, error) {
	settings := b.Alerts
	settings.DashboardURL = cmp.Or(settings.DashboardURL, pageURL)
	settings.RunbookURL = cmp.Or(settings.RunbookURL, pageURL+"/runbooks")
	settings.Overrides = overrides
	return alerts.Rules(settings)
}

// followThresholds keeps the store's rules in step with the configuration file, from their first evaluation on.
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
		apply, err := b.store.PrepareRules(rules)
		return func() {
			b.causes.SetApart(file.AlertLabels())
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
