// Package notify tells a webhook, Slack or an Alertmanager when alerts start and stop firing, and sends the heartbeat.
//
// A receiver's URL is a secret. No error, log line or file from this package holds any part of it.
package notify

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/prometheus/common/model"
	"github.com/rs/zerolog"
)

// Config names the receivers. Any of them may be empty.
type Config struct {
	WebhookURL string
	SlackURL   string
	// AlertmanagerURL is the base address, without /api/v2/alerts.
	AlertmanagerURL string
	// HeartbeatURL is sent the watchdog once a minute, and nothing else.
	HeartbeatURL string
	// ExternalURL is where a reader of a notification finds the UI.
	ExternalURL string
	Logger      zerolog.Logger
	// OnFailure is called with a value of catalog.Receiver for each attempt that fails.
	OnFailure func(receiver string)
}

// An Alert is firing until it has an EndsAt.
type Alert struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	StartsAt    time.Time         `json:"startsAt"`
	EndsAt      time.Time         `json:"endsAt,omitzero"`
	// Episode names it in a [Delivery].
	Episode string `json:"episode,omitempty"`
	// Silenced holds back its notifications, the one at its end too.
	Silenced bool `json:"silenced,omitempty"`
	// Explained is set once its cause is known, which is worth a second notification if the first had none.
	Explained bool `json:"explained,omitempty"`
	// Recovering is set once its cause has passed. A receiver that has not heard of it by then is not woken.
	Recovering bool `json:"-"`
}

// The annotations that only the exporter's own alerts have.
const (
	CauseAnnotation = "likely_cause"
	CallsAnnotation = "calls_url"
)

func (a Alert) name() string { return a.Labels[model.AlertNameLabel] }

func (a Alert) cause() string { return a.Annotations[CauseAnnotation] }

// isWatchdog picks the alert that always fires, to show that the rules are being evaluated.
func (a Alert) isWatchdog() bool { return a.Labels["severity"] == "none" }

func (a Alert) resolved() bool { return !a.EndsAt.IsZero() }

func (a Alert) status() string {
	if a.resolved() {
		return string(model.AlertResolved)
	}
	return string(model.AlertFiring)
}

func (a Alert) fingerprint() string {
	return model.Fingerprint(model.LabelsToSignature(a.Labels)).String()
}

// A Notifier delivers notifications in the background.
type Notifier struct {
	receivers  []*receiver
	deliveries *deliveries
	stop       context.CancelFunc
	running    sync.WaitGroup
}

// New checks the URLs and starts one sender for each.
func New(cfg Config) (*Notifier, error) {
	return newNotifier(cfg, http.DefaultTransport.(*http.Transport).Clone())
}

func formats(cfg Config) []format {
	return []format{
		{name: "webhook", url: cfg.WebhookURL, encode: webhookBody, maxBatch: 1},
		{name: "slack", url: cfg.SlackURL, encode: slackBody, maxBatch: 10},
		{name: "alertmanager", url: cfg.AlertmanagerURL, encode: alertmanagerBody, maxBatch: 64, path: "api/v2/alerts", expires: true},
		{name: "heartbeat", url: cfg.HeartbeatURL, encode: webhookBody, maxBatch: 1, expires: true, heartbeat: true},
	}
}

func newNotifier(cfg Config, transport http.RoundTripper) (*Notifier, error) {
	client := &http.Client{
		Transport: transport,
		Timeout:   attemptTimeout,
		// Following a redirect turns the POST into a GET, whose 200 would pass for a delivery.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	if cfg.OnFailure == nil {
		cfg.OnFailure = func(string) {}
	}
	n := &Notifier{deliveries: newDeliveries()}
	for _, kind := range formats(cfg) {
		if kind.url == "" {
			continue
		}
		u, err := url.Parse(kind.url)
		if err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https") {
			return nil, fmt.Errorf("the %s URL is not a valid http:// or https:// address", kind.name)
		}
		if kind.path != "" {
			kind.url = u.JoinPath(kind.path).String()
		}
		n.receivers = append(n.receivers, newReceiver(kind, client, n.deliveries, cfg))
	}
	ctx, stop := context.WithCancel(context.Background())
	n.stop = stop
	for _, r := range n.receivers {
		n.running.Go(func() { r.run(ctx) })
	}
	return n, nil
}

// Resume reads from dir what each receiver has been told and has yet to be told, and keeps
// that record there from now on. Call it before the first Update.
func (n *Notifier) Resume(dir string) {
	for _, r := range n.receivers {
		if !r.heartbeat { // A heartbeat from before a restart would vouch for nothing.
			r.resume(ledgerFile(dir, r.name))
		}
	}
}

// Update takes every alert that is firing, and queues a notification for each one that has started, got its cause or
// ended since the last call. One that has ended is given once with its EndsAt and last words, or is just left out.
// It does not wait for a receiver.
func (n *Notifier) Update(alerts []Alert) {
	for _, r := range n.receivers {
		r.update(alerts, time.Now())
	}
}

// Faults says in sentences which receivers are failing, and what they will never get.
func (n *Notifier) Faults() (sentences []string) {
	for _, r := range n.receivers {
		sentences = append(sentences, r.faults()...)
	}
	return sentences
}

// Test sends one notification to every receiver, once, and reports those that did not take it.
func (n *Notifier) Test(ctx context.Context) error {
	receivers := n.receivers
	if len(receivers) == 0 {
		return errors.New("no webhook, Slack, Alertmanager or heartbeat URL is set")
	}
	notification := []Alert{{
		Labels:      map[string]string{model.AlertNameLabel: "StopscopeTest", "severity": "warning", "layer": "self"},
		Annotations: map[string]string{"summary": "This is a test notification from Stopscope. Nothing is wrong."},
		StartsAt:    time.Now(),
	}}
	errs := make([]error, len(receivers))
	var sending sync.WaitGroup
	for i, r := range receivers {
		sending.Go(func() {
			if err := r.post(ctx, notification); err != nil {
				errs[i] = fmt.Errorf("%s: %w", r.name, err)
			}
		})
	}
	sending.Wait()
	return errors.Join(errs...)
}

// Close gives notifications on their way a moment to arrive. The rest are sent after the next Resume.
func (n *Notifier) Close() error {
	n.stop()
	n.running.Wait()
	for _, r := range n.receivers {
		r.client.CloseIdleConnections()
	}
	return nil
}
