// Package notify tells a webhook, Slack or an Alertmanager when alerts start and stop firing.
//
// A receiver's URL is a secret. No error, log line or file from this package holds any part of it.
package notify

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path/filepath"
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
	// ExternalURL is where a reader of a notification finds the exporter's page.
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
	// Silenced holds back its notification. A receiver that knew of it before is still told when it ends.
	Silenced bool `json:"silenced,omitempty"`
	// Over tells [Notifier.Update] that it has ended, as leaving it out would, with a sentence for the closing notification in Impact.
	Over   bool   `json:"-"`
	Impact string `json:"-"`
}

func (a Alert) name() string { return a.Labels[model.AlertNameLabel] }

const causeAnnotation = "likely_cause"

func (a Alert) cause() string { return a.Annotations[causeAnnotation] }

// continuing keeps the start and the cause, which a restart would lose for a while.
func (a Alert) continuing(before Alert) Alert {
	a.StartsAt = before.StartsAt
	if a.cause() == "" && before.cause() != "" {
		annotations := map[string]string{causeAnnotation: before.cause()}
		maps.Copy(annotations, a.Annotations)
		a.Annotations = annotations
	}
	return a
}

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

// A Notifier delivers notifications in the background. A nil Notifier has no receivers.
type Notifier struct {
	receivers []*receiver
	stop      context.CancelFunc
	running   sync.WaitGroup
}

// New checks the URLs and starts one sender for each.
func New(cfg Config) (*Notifier, error) {
	return newNotifier(cfg, http.DefaultTransport.(*http.Transport).Clone())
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
	n := &Notifier{}
	for _, kind := range []format{
		{name: "webhook", url: cfg.WebhookURL, encode: webhookBody, maxBatch: 1},
		{name: "slack", url: cfg.SlackURL, encode: slackBody, maxBatch: 10},
		{name: "alertmanager", url: cfg.AlertmanagerURL, encode: alertmanagerBody, maxBatch: 64, path: "api/v2/alerts", expires: true},
	} {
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
		n.receivers = append(n.receivers, newReceiver(kind, client, cfg))
	}
	ctx, stop := context.WithCancel(context.Background())
	n.stop = stop
	for _, r := range n.receivers {
		n.running.Go(func() { r.run(ctx) })
	}
	return n, nil
}

func (n *Notifier) all() []*receiver {
	if n == nil {
		return nil
	}
	return n.receivers
}

// Resume reads from dir what each receiver has been told and is still owed, and keeps
// that record there from now on. Call it before the first Update.
func (n *Notifier) Resume(dir string) {
	for _, r := range n.all() {
		r.resume(filepath.Join(dir, "notices-"+r.name+".json"))
	}
}

// Update takes every alert that is firing now or is just Over, and queues a notification for each one that
// has started, got its cause or stopped since the last call. It does not wait for a receiver.
func (n *Notifier) Update(alerts []Alert) {
	for _, r := range n.all() {
		r.update(alerts, time.Now())
	}
}

// Trouble has one sentence for each receiver whose latest attempt failed.
func (n *Notifier) Trouble() []string {
	var sentences []string
	for _, r := range n.all() {
		if err := r.lastError(); err != nil {
			sentences = append(sentences, fmt.Sprintf("Alert notifications are not reaching the %s receiver: %v.", r.name, err))
		}
	}
	return sentences
}

// Test sends one notification to every receiver, once, and reports those that did not take it.
func (n *Notifier) Test(ctx context.Context) error {
	receivers := n.all()
	if len(receivers) == 0 {
		return errors.New("no webhook, Slack or Alertmanager URL is set")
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
	if n == nil {
		return nil
	}
	n.stop()
	n.running.Wait()
	for _, r := range n.receivers {
		r.client.CloseIdleConnections()
	}
	return nil
}
