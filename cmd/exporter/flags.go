package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/rs/zerolog"
	"github.com/rs/zerolog/diode"
	"golang.org/x/term"

	"github.com/stopscope/stopscope/alerts"
	"github.com/stopscope/stopscope/internal/assess"
	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/outcome"
	"github.com/stopscope/stopscope/internal/pricing"
	"github.com/stopscope/stopscope/internal/server/access"
	"github.com/stopscope/stopscope/internal/server/alerting/notify"
	"github.com/stopscope/stopscope/internal/server/app"
)

// The flags that several commands share.

type billFlags struct {
	Prices         string   `placeholder:"FILE" help:"YAML or JSON file that overrides or extends the list prices. SIGHUP makes the proxy reload it."`
	BilledCategory []string `placeholder:"NAME" help:"Refusal categories that are charged even before any output."`
	FreeCategory   []string `placeholder:"NAME" help:"Refusal categories that are free before any output."`
}

func (f billFlags) load() (rules assess.Rules, err error) {
	for _, category := range f.BilledCategory {
		if slices.Contains(f.FreeCategory, category) {
			return rules, fmt.Errorf("%q is in both --billed-category and --free-category", category)
		}
	}
	rules.Billing = outcome.Billing{}.With(call.Billed, f.BilledCategory...).With(call.Free, f.FreeCategory...)
	if f.Prices != "" {
		rules.Prices, err = pricing.Open(f.Prices)
	}
	return rules, err
}

// loadAndWarn is for the commands that have no log to warn in.
func (f billFlags) loadAndWarn() (assess.Rules, error) {
	rules, err := f.load()
	for _, warning := range rules.PriceTable().Warnings {
		note(warning)
	}
	return rules, err
}

type labelFlags struct {
	Label []string `placeholder:"NAME" help:"A label of your own, such as team. The proxy reads it from the header Stopscope-Label-NAME."`
}

// check also refuses alerts grouped by a label that nothing would set.
func (f labelFlags) check(groupBy []string) error {
	if err := catalog.CheckUserLabels(f.Label); err != nil {
		return fmt.Errorf("--label: %w", err)
	}
	for _, name := range groupBy {
		if name != catalog.Provider.Prom() && !slices.Contains(f.Label, name) {
			return fmt.Errorf("--alert.group-by: %q is not declared by --label", name)
		}
	}
	return nil
}

// checkAlertFlags refuses the zeros that the generator would take for settings that were left out.
func checkAlertFlags(settings alerts.Config, labels labelFlags) error {
	if settings.BudgetShare == 0 || settings.SurgeUSD == 0 {
		return errors.New("--alert.budget-share and --alert.surge-usd must be above 0")
	}
	return labels.check(settings.GroupBy)
}

type webFlags struct {
	ListenAddress string      `name:"web.listen-address" default:"127.0.0.1:4381" help:"Address of the UI, /metrics and the query API."`
	ConfigFile    string      `name:"web.config.file" placeholder:"FILE" help:"Prometheus web configuration, for TLS and authentication."`
	ExternalURL   string      `name:"web.external-url" placeholder:"URL" help:"The UI's address in notifications, if others reach it by another."`
	AllowedHosts  []string    `name:"web.allowed-host" placeholder:"NAME" help:"Host names that are yours, beside localhost: of the UI, and of web pages that may call the proxy. * for all."`
	RoutePrefix   string      `name:"web.route-prefix" placeholder:"PATH" help:"Serve the UI and every route under this path. The default is the path of --web.external-url."`
	AnonymousRole access.Role `name:"web.anonymous-role" default:"none" enum:"none,sender,viewer,admin" help:"The role that everyone has without a credential: ${enum}."`
	TraceURL      string      `name:"web.trace-url" placeholder:"URL" help:"Links trace ids to your trace viewer, with {trace_id} in place of the id."`
}

func (f webFlags) config() app.WebConfig { return app.WebConfig(f) }

type receiverFlags struct {
	WebhookURL      string `name:"alert.webhook-url" placeholder:"URL" help:"Send notifications here, in Alertmanager's webhook format."`
	SlackURL        string `name:"alert.slack-url" placeholder:"URL" help:"Send notifications to this Slack incoming webhook."`
	AlertmanagerURL string `name:"alertmanager.url" placeholder:"URL" help:"Send alerts to this Alertmanager."`
	HeartbeatURL    string `name:"alert.heartbeat-url" placeholder:"URL" help:"Post here once a minute while alerts are being evaluated, for a service that notices when that stops."`
}

func (f receiverFlags) config() notify.Config {
	return notify.Config{WebhookURL: f.WebhookURL, SlackURL: f.SlackURL, AlertmanagerURL: f.AlertmanagerURL, HeartbeatURL: f.HeartbeatURL}
}

type logFlags struct {
	Level  string `name:"log.level" default:"info" enum:"debug,info,warn,error" help:"One of ${enum}."`
	Format string `name:"log.format" default:"auto" enum:"auto,json,text" help:"One of ${enum}. Auto is text on a terminal."`
}

// logBacklog is how many lines may wait for a slow reader before the oldest are dropped.
const logBacklog = 1 << 15

// open returns a logger that never makes a call wait, and a function that flushes it.
func (f logFlags) open() (zerolog.Logger, func()) {
	signal.Ignore(syscall.SIGPIPE)                     // Else a closed pipe ends the process.
	var out io.Writer = struct{ io.Writer }{os.Stderr} // Closing the log must leave standard error open.
	onTerminal := term.IsTerminal(int(os.Stderr.Fd()))
	if f.Format == "text" || f.Format == "auto" && onTerminal {
		out = zerolog.ConsoleWriter{Out: out, NoColor: !onTerminal, TimeFormat: time.TimeOnly}
	}
	direct := zerolog.New(out).With().Timestamp().Logger()
	queue := diode.NewWriter(out, logBacklog, 50*time.Millisecond, func(missed int) {
		direct.Warn().Int("lines", missed).Msg("the log could not keep up, and lines were dropped")
	})
	level, _ := zerolog.ParseLevel(f.Level) // The flag allows only valid levels.
	return direct.Output(queue).Level(level), func() {
		flushed := make(chan error, 1)
		go func() { flushed <- queue.Close() }()
		select {
		case <-flushed:
		case <-time.After(2 * time.Second):
		}
	}
}
