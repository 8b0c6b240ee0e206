package main

import (
	"context"

	"github.com/stopscope/stopscope/alerts"
	"github.com/stopscope/stopscope/internal/server/alerting/notify"
	"github.com/stopscope/stopscope/internal/server/app"
)

type demoCommand struct {
	Web       webFlags          `embed:""`
	OTLP      bool              `name:"otlp" env:"-" help:"Also export the simulated traffic to OTEL_EXPORTER_OTLP_ENDPOINT."`
	Receivers demoReceiverFlags `embed:""`
	Log       logFlags          `embed:""`
}

// demoReceiverFlags has variables of its own, so that a simulated incident never pages the real receiver.
type demoReceiverFlags struct {
	WebhookURL      string `name:"alert.webhook-url" env:"STOPSCOPE_DEMO_WEBHOOK_URL" placeholder:"URL" help:"Send the simulated notifications to this webhook."`
	SlackURL        string `name:"alert.slack-url" env:"STOPSCOPE_DEMO_SLACK_URL" placeholder:"URL" help:"Send them to this Slack incoming webhook."`
	AlertmanagerURL string `name:"alertmanager.url" env:"STOPSCOPE_DEMO_ALERTMANAGER_URL" placeholder:"URL" help:"Send them to this Alertmanager."`
}

func (c *demoCommand) Run(ctx context.Context) error {
	logger, flush := c.Log.open()
	defer flush()
	receivers := notify.Config{WebhookURL: c.Receivers.WebhookURL, SlackURL: c.Receivers.SlackURL, AlertmanagerURL: c.Receivers.AlertmanagerURL}
	config := app.Config{Web: c.Web.config(), Alerts: alerts.DefaultConfig(), Notify: receivers, Logger: logger}
	return app.Demo(ctx, config, c.OTLP)
}
