package alerting

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/stopscope/stopscope/internal/alertdef"
	"github.com/stopscope/stopscope/internal/server/alerting/episode"
	"github.com/stopscope/stopscope/internal/server/analysis/explain"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/host/fault"
)

const (
	// grace is the longest that an evaluation's notifications wait for the call log.
	grace = 2 * time.Second
	// soonestAgain is the least time between searches for one alert's cause. It grows with the alert's age.
	soonestAgain = 15 * time.Second
	// followFor is how much of an alert's life its cause is drawn from.
	followFor = time.Hour
	// countTimeout is the longest that a closing notification waits for its figures.
	countTimeout = 30 * time.Second
	readsAtOnce  = 2
)

// await waits for reads of the log, up to the grace.
func (t *tracker) await(ctx context.Context, reads []chan struct{}) {
	deadline := time.NewTimer(grace)
	defer deadline.Stop()
	for _, done := range reads {
		select {
		case <-done:
		case <-ctx.Done():
			return
		case <-deadline.C:
			t.mu.Lock()
			defer t.mu.Unlock()
			t.slow = true
			return
		}
	}
}

// read runs f in its turn. It shares a process with the proxy, so a fault in f must not end that.
func (t *tracker) read(ctx context.Context, f func() error) error {
	select {
	case t.turns <- struct{}{}:
		defer func() { <-t.turns }()
	case <-ctx.Done():
		return ctx.Err()
	}
	begun := time.Now()
	if t.cfg.FlushLog != nil {
		t.cfg.FlushLog(ctx)
	}
	err := fault.Guard(f)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.slow = err != nil || time.Since(begun) > grace
	return err
}

func (t *tracker) isAboutCalls(a *tracked) bool {
	return t.cfg.Log != nil && a.def != nil && a.def.Measure != "" && a.Labels["job"] != ""
}

// startSearch looks for the alert's cause in the background, if that is due. It reports whether the alert has searches at all.
func (t *tracker) startSearch(ctx context.Context, a *tracked, now time.Time) bool {
	if !t.isAboutCalls(a) {
		return false
	}
	first, age := a.lastSearch.IsZero(), a.lastSearch.Sub(a.Since)
	// A loop goes on costing, and another conversation may take its place.
	settled := age >= followFor && a.Calls != nil && a.def != alertdef.ToolLoop
	if !first && (a.searching || settled || now.Sub(a.lastSearch) < max(soonestAgain, age/2)) {
		return true
	}
	a.searching, a.lastSearch = true, now
	q, diagnose, erasures := t.question(a, now), explain.DiagnoseRise, t.erasures
	maps.Copy(q.Filters, a.def.Calls.Left)
	if a.def == alertdef.ToolLoop {
		diagnose = explain.DiagnoseLoop
	} else if now.Sub(a.Since) > followFor {
		q.To = a.Since.Add(followFor)
	}
	t.working.Go(func() {
		if first {
			defer close(a.searched)
		}
		var found explain.Diagnosis
		err := t.read(ctx, func() (err error) {
			if a.def == alertdef.CacheBroken {
				found, err = explain.DiagnoseCache(ctx, t.cfg.Log, q)
			}
			if err == nil && !found.Found() {
				found, err = diagnose(ctx, t.cfg.Log, q)
			}
			return err
		})
		if err != nil && ctx.Err() == nil {
			t.cfg.Logger.Warn().Err(err).Msg("the cause of an alert could not be looked for")
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		if a.searching = false; err == nil && erasures == t.erasures && a.End.IsZero() {
			t.learn(a, q, found)
		} else if _, tooMany := errors.AsType[calllog.BadRequest](err); tooMany && a.Calls == nil {
			a.Calls = a.linkedCalls(q, q.From) // The reader can shorten the range.
		}
	})
	return true
}

func (t *tracker) learn(a *tracked, q explain.Question, found explain.Diagnosis) {
	if !found.Replaces(a.Diagnosis) {
		return
	}
	found.Rename(userPolicy(t.cfg.User))
	from := q.From
	if onset := found.Onset(); !onset.IsZero() && onset.Before(a.Since) && onset.After(from) {
		from = onset
	} else if a.Calls != nil {
		from = a.Calls.From
	}
	a.Diagnosis, a.Calls = found, a.linkedCalls(q, from)
	t.changed(a)
}

// linkedCalls are those that the alert's link lists.
func (a *tracked) linkedCalls(q explain.Question, from time.Time) *episode.Calls {
	hits := q.Hits()
	maps.Copy(hits.Filters, a.def.Calls.Left)
	return &episode.Calls{From: from, Only: hits.Filters, Except: hits.Except}
}

// startCount adds up in the background the calls of an alert that has ended. The channel is closed when that is done.
func (t *tracker) startCount(ctx context.Context, a *tracked) chan struct{} {
	if a.counted = make(chan struct{}); !t.isAboutCalls(a) {
		close(a.counted)
		return a.counted
	}
	q := t.question(a, a.End)
	if a.Calls != nil {
		q.From = a.Calls.From
	}
	rescues := calllog.Selection{From: q.From, To: q.To}
	if less := a.def.Calls.Less; less != nil {
		rescues.Filters, rescues.Except = t.selection(a, alertdef.Calls{Only: less})
	}
	since := a.Since
	t.working.Go(func() {
		defer close(a.counted)
		ctx, cancel := context.WithTimeout(ctx, countTimeout)
		defer cancel()
		var impact *episode.Impact
		err := t.read(ctx, func() (err error) {
			impact, err = count(ctx, t.cfg.Log, q, rescues, since)
			return err
		})
		if err != nil {
			t.cfg.Logger.Warn().Err(err).Msg("the calls that an alert hit could not be added up")
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		if a.Impact = impact; impact != nil {
			a.Calls = a.linkedCalls(q, q.From)
			t.changed(a)
		}
	})
	return a.counted
}
