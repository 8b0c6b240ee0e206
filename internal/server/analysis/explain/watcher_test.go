package explain

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stopscope/stopscope/internal/server/calllog"
)

// A moody log does something before each answer.
type moody struct {
	*memory
	before func(context.Context) error
}

func (m moody) Totals(ctx context.Context, s calllog.Selection, by []string) (calllog.Table, error) {
	if err := m.before(ctx); err != nil {
		return calllog.Table{}, err
	}
	return m.memory.Totals(ctx, s, by)
}

func spike(job string, firing bool) Alert {
	return Alert{Labels: map[string]string{"alertname": "ClaudeRefusalSpike", "job": job}, Since: windowTo, Firing: firing}
}

func watching(t *testing.T, before func(context.Context) error, test func(t *testing.T, w *Watcher, watch func(...Alert) time.Duration)) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(windowTo))
		w := NewWatcher(WatcherConfig{PageURL: "https://scope.example"})
		w.Use(moody{steady(canary), before})
		test(t, w, func(alerts ...Alert) time.Duration {
			begun := time.Now()
			w.Watch(t.Context(), alerts)
			return time.Since(begun)
		})
	})
}

func prompt(context.Context) error { return nil }

func TestAnAlertHasItsCauseWhenItFirstFires(t *testing.T) {
	watching(t, prompt, func(t *testing.T, w *Watcher, watch func(...Alert) time.Duration) {
		alert, other := spike("shop/checkout", true), spike("search", true)
		watch(alert, other)
		got := w.Annotations(alert.Labels)
		link := fmt.Sprintf("https://scope.example/calls?from=%d&job=shop%%2Fcheckout&job=checkout&operation=messages&refused=true&to=%d&version=v42",
			windowFrom.UnixMilli(), windowTo.Add(time.Hour).UnixMilli())
		if !strings.Contains(got[CauseAnnotation], "version v42") || got[CallsAnnotation] != link {
			t.Errorf("got %v, want v42 and the link %s", got, link)
		}
		if got := w.Annotations(other.Labels); len(got) > 0 {
			t.Errorf("another job's alert got %v", got)
		}

		time.Sleep(3 * time.Hour)
		watch(alert)
		synctest.Wait()
		if got := w.Annotations(alert.Labels); !strings.Contains(got[CauseAnnotation], "version v42") {
			t.Errorf("hours later the alert has %v", got)
		}
		watch()
		if got := w.Annotations(alert.Labels); got != nil {
			t.Errorf("an alert that has ended has %v", got)
		}
	})
}

func TestAPendingAlertIsSearchedForAhead(t *testing.T) {
	slow := func(context.Context) error { time.Sleep(time.Second); return nil }
	watching(t, slow, func(t *testing.T, w *Watcher, watch func(...Alert) time.Duration) {
		waited := watch(spike("checkout", false))
		time.Sleep(10 * time.Second)
		alert := spike("checkout", true)
		if waited += watch(alert); waited > 0 || w.Annotations(alert.Labels)[CauseAnnotation] == "" {
			t.Errorf("waited %v for %v", waited, w.Annotations(alert.Labels))
		}
	})
}

func TestAFaultyLogHoldsUpNoNotification(t *testing.T) {
	for name, c := range map[string]struct {
		before func(context.Context) error
		first  time.Duration
	}{
		"hangs":  {func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }, grace},
		"fails":  {func(context.Context) error { return errors.New("down") }, 0},
		"panics": {func(context.Context) error { panic("broken") }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			watching(t, c.before, func(t *testing.T, _ *Watcher, watch func(...Alert) time.Duration) {
				first := watch(spike("a", true), spike("b", true), spike("c", true))
				if later := watch(spike("a", true), spike("d", true)); first != c.first || later != 0 {
					t.Errorf("the first notification waited %v and a later one %v; want %v and 0", first, later, c.first)
				}
			})
		})
	}
}

func TestAnAlertIsScopedToItsLabelsAndClass(t *testing.T) {
	labels := map[string]string{"job": "checkout", "workspace": "w1", "team": "pay", "tier": calllog.Other, "provider": "aws.bedrock"}
	q := topics["ClaudeRateLimited"].question(labels, []string{"team", "region", "tier", "provider"}, map[string][]string{"plan": {"free"}}, windowTo, windowTo)
	const want = "map[error_class:[rate_limit] job:[checkout] label.region:[] label.team:[pay] operation:[messages] provider:[aws.bedrock] workspace:[w1]] map[cause:[plan_limit] label.plan:[free]]"
	if got := fmt.Sprint(q.Filters, q.Except); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
