package alerting

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stopscope/stopscope/internal/server/alerting/notify"
)

func TestAProxyTellsOfAServerThatItCannotReach(t *testing.T) {
	hook := newWebhook(t)
	synctest.Test(t, func(t *testing.T) {
		notifier, err := notify.New(notify.Config{WebhookURL: hook.url})
		check(t, err)
		defer notifier.Close()
		var since atomic.Pointer[time.Time]
		since.Store(new(time.Time))
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go WatchServer(ctx, notifier, "stopscope", "proxy-0", func() time.Time { return *since.Load() })
		outage := func(span time.Duration) {
			since.Store(new(time.Now()))
			wait(span)
		}
		outage(170 * time.Second)
		since.Store(new(time.Time))
		wait(130 * time.Second)
		equal(t, "notifications of a short outage", hook.take(), nil)

		outage(3 * time.Minute)
		equal(t, "notifications", hook.take(), []string{"firing StopscopeServerUnreachable"})
		equal(t, "summary", hook.last("summary"), "The proxy proxy-0 has not reached its server since Jan 1 00:05 UTC. "+
			"It still passes calls on, but they raise no alert, and their records may be lost.")
		wait(7 * time.Minute)
		since.Store(new(time.Time))
		wait(time.Hour)
		equal(t, "notifications", hook.take(), []string{"resolved StopscopeServerUnreachable"})
		equal(t, "summary", hook.last("summary"), "Ended after 10 min. The proxy proxy-0 reaches its server again.")
	})
}
