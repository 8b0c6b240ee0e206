package explain

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/prometheus/common/model"
	"github.com/rs/zerolog"

	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/host/fault"
)

const (
	// grace is the longest that Watch holds up a notification.
	grace = 2 * time.Second
	// soonestAgain is the least time between searches for one alert. It grows with the alert's age.
	soonestAgain   = 15 * time.Second
	searchesAtOnce = 2
)

// WatcherConfig describes a [Watcher].
type WatcherConfig struct {
	// PageURL is where a reader of a notification finds the UI.
	PageURL string
	// GroupBy lists the labels that tell alerts apart, beside the job.
	GroupBy []string
	Logger  zerolog.Logger
}

// An Alert is pending or firing.
type Alert struct {
	Labels map[string]string
	// Since is when its condition began to hold.
	Since  time.Time
	Firing bool
}

// A Watcher looks for the causes of alerts in the background, from the time that they are pending or firing.
type Watcher struct {
	cfg   WatcherConfig
	turns chan struct{}

	mu    sync.Mutex
	log   calllog.Reader
	cases map[uint64]*inquiry
	// impacts is by alert too, for those that have ended.
	impacts map[uint64]chan string
	apart   map[string][]string
	// slow is set while the latest search failed or outlasted the grace. No notification then waits at all.
	slow bool
}

// An inquiry is the search for one alert's cause.
type inquiry struct {
	since, lastBegun time.Time
	// answered is closed when the first search ends.
	answered        chan struct{}
	running, firing bool
	annotations     map[string]string
	// whole selects the alert's calls from when the rise began, as far as that is known.
	whole Question
}

// NewWatcher returns a watcher that has no log yet.
func NewWatcher(cfg WatcherConfig) *Watcher {
	return &Watcher{cfg: cfg, turns: make(chan struct{}, searchesAtOnce), impacts: map[uint64]chan string{}}
}

// Use gives the watcher its log. Until then it looks for nothing.
func (w *Watcher) Use(log calllog.Reader) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.log = log
}

// SetApart gives, by label, the values that have alerts of their own. An alert without that label is about the other calls.
func (w *Watcher) SetApart(values map[string][]string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.apart = values
}

// Watch takes every active alert after each evaluation, and starts the searches that are due. They end with ctx.
// An alert that has just begun to fire is waited for, but only while the log is answering promptly.
func (w *Watcher) Watch(ctx context.Context, alerts []Alert) {
	deadline := time.NewTimer(grace)
	defer deadline.Stop()
	for _, answered := range w.start(ctx, alerts) {
		select {
		case <-answered:
		case <-ctx.Done():
			return
		case <-deadline.C:
			w.mu.Lock()
			defer w.mu.Unlock()
			w.slow = true
			return
		}
	}
}

func (w *Watcher) start(ctx context.Context, alerts []Alert) (awaited []chan struct{}) {
	now := time.Now()
	w.mu.Lock()
	defer w.mu.Unlock()
	known := w.cases
	w.cases = map[uint64]*inquiry{}
	for _, alert := range alerts {
		about, explainable := topics[alert.Labels[model.AlertNameLabel]]
		if !explainable || w.log == nil || alert.Labels["job"] == "" {
			continue
		}
		id := model.LabelsToSignature(alert.Labels)
		in := known[id]
		q := about.question(alert.Labels, w.cfg.GroupBy, w.apart, alert.Since, now)
		delete(w.impacts, id)
		if in == nil || !in.since.Equal(alert.Since) {
			in = &inquiry{since: alert.Since, answered: make(chan struct{}), whole: q}
		}
		if alert.Firing && !in.firing && !w.slow {
			awaited = append(awaited, in.answered)
		}
		w.cases[id], in.firing = in, alert.Firing
		if in.due(now) {
			first := in.lastBegun.IsZero()
			in.running, in.lastBegun = true, now
			go w.search(ctx, w.log, in, q, first)
		}
	}
	for id, in := range known {
		if in.firing && w.cases[id] == nil {
			in.whole.To, w.impacts[id] = now, make(chan string, 1)
			go w.assess(ctx, w.log, in.whole, w.impacts[id])
		}
	}
	return awaited
}

func (in *inquiry) due(now time.Time) bool {
	age := in.lastBegun.Sub(in.since)
	return in.lastBegun.IsZero() ||
		!in.running && now.Sub(in.lastBegun) >= max(soonestAgain, age/2) && (age < followFor || in.annotations == nil)
}

func (w *Watcher) search(ctx context.Context, log calllog.Reader, in *inquiry, q Question, first bool) {
	if first {
		defer close(in.answered)
	}
	select {
	case w.turns <- struct{}{}:
		defer func() { <-w.turns }()
	case <-ctx.Done():
		return
	}
	var answer *Answer
	begun := time.Now()
	// It shares a process with the proxy, so a fault here must not end that.
	err := fault.Guard(func() (err error) {
		answer, err = Explain(ctx, log, q)
		return err
	})
	if err != nil && ctx.Err() == nil {
		w.cfg.Logger.Warn().Err(err).Msg("the cause of an alert could not be looked for")
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	in.running, w.slow = false, err != nil || time.Since(begun) > grace
	// A cause outlasts the rise that it was found in.
	if err == nil && (in.annotations == nil || answer.Verdict == Explained || answer.Verdict == Even) {
		in.annotations = annotations(q, answer, in.since, w.cfg.PageURL)
	}
	if err == nil && (answer.Verdict == Explained || answer.Verdict == Even) && answer.From.Before(in.since) {
		in.whole.From = answer.From
	}
}

// Annotations returns what is known so far of an alert's cause. It never waits for a search.
func (w *Watcher) Annotations(labels map[string]string) map[string]string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if in := w.cases[model.LabelsToSignature(labels)]; in != nil {
		return maps.Clone(in.annotations)
	}
	return nil
}
