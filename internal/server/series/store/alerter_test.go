package store

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/stopscope/stopscope/internal/server/alerting/notify"
	"github.com/stopscope/stopscope/internal/server/host/fault"
	"github.com/stopscope/stopscope/internal/server/host/limits"
)

const testRules = `
groups:
- name: test
  rules:
  - {record: "job:level", expr: "max by (job) (last_over_time(level[2m]))"}
  - {alert: Slow, expr: "job:level == 1", for: 1m, labels: {severity: warning}, annotations: {summary: "{{ $labels.job }} is at {{ $value }}"}}
  - {alert: Held, expr: "job:level == 2", keep_firing_for: 10m}
`

// A webhook runs outside synctest's bubble.
type webhook struct {
	url           string
	mu            sync.Mutex
	notifications []string
	summary       string
}

func newWebhook(t *testing.T) *webhook {
	hook := &webhook{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var notification struct {
			Status                          string
			CommonLabels, CommonAnnotations map[string]string
		}
		if err := json.NewDecoder(r.Body).Decode(&notification); err != nil {
			t.Error(err)
		}
		hook.mu.Lock()
		defer hook.mu.Unlock()
		hook.notifications = append(hook.notifications, notification.Status+" "+notification.CommonLabels["alertname"])
		hook.summary = notification.CommonAnnotations["summary"]
		w.Header().Set("Connection", "close") // An open connection would stop the bubble's clock.
	}))
	t.Cleanup(server.Close)
	hook.url = server.URL
	return hook
}

func (h *webhook) notifier(t testing.TB) *notify.Notifier {
	n, err := notify.New(notify.Config{WebhookURL: h.url})
	check(t, err)
	t.Cleanup(func() { _ = n.Close() })
	return n
}

// take returns the notifications since the last call.
func (h *webhook) take() (notifications []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	notifications, h.notifications = h.notifications, nil
	return notifications
}

func (h *webhook) lastSummary() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.summary
}

// An alertingFixture is a store with testRules and a webhook.
type alertingFixture struct {
	*fixture
	hook *webhook
	free atomic.Uint64
}

func alertingTest(t *testing.T, run func(t *testing.T, a *alertingFixture)) {
	a := &alertingFixture{hook: newWebhook(t)}
	a.free.Store(1 << 30)
	synctest.Test(t, func(t *testing.T) {
		a.fixture = start(t, Config{Rules: []byte(testRules), Notifier: a.hook.notifier(t)}, withFreeSpace(&a.free))
		run(t, a)
	})
}

// hold exports a level every ten seconds, between the evaluations.
func (f *fixture) hold(level float64, span time.Duration) {
	f.t.Helper()
	for range span / defaultInterval {
		wait(defaultInterval / 2)
		f.set("level", level)
		wait(defaultInterval / 2)
	}
}

func (a *alertingFixture) stopFor(span time.Duration) {
	check(a.t, a.Close())
	check(a.t, a.cfg.Notifier.Close())
	wait(span)
	a.cfg.Notifier = a.hook.notifier(a.t)
	a.open()
}

func (a *alertingFixture) wantNotifications(want ...string) {
	a.t.Helper()
	equal(a.t, "notifications", a.hook.take(), want)
}

func (f *fixture) alerts() (list []string) {
	var answer struct {
		Data struct {
			Alerts []struct {
				Labels   labels.Labels
				State    string
				ActiveAt time.Time
			}
		}
	}
	check(f.t, json.Unmarshal(f.ask("alerts").Body.Bytes(), &answer))
	for _, a := range answer.Data.Alerts {
		list = append(list, fmt.Sprintf("%s %s since %s", a.Labels.Get("alertname"), a.State, a.ActiveAt.Format(time.TimeOnly)))
	}
	return list
}

func TestAnAlertIsAnnouncedOnceAndResolvedOnce(t *testing.T) {
	alertingTest(t, func(t *testing.T, a *alertingFixture) {
		a.hold(1, time.Minute)
		equal(t, "alerts", a.alerts(), []string{"Slow pending since 00:00:10"})
		a.wantNotifications()
		a.hold(1, defaultInterval)
		a.wantNotifications("firing Slow")
		equal(t, "the answer", a.ask("alerts").Body.String(), `{"status":"success","data":{"alerts":[{`+
			`"labels":{"alertname":"Slow","job":"stopscope","severity":"warning"},"annotations":{"summary":"stopscope is at 1"},`+
			`"state":"firing","activeAt":"2000-01-01T00:00:10Z","value":"1e+00"}]}}`+"\n")
		a.hold(1, 10*time.Minute)
		a.want(`ALERTS{alertstate="firing"}`, 1)
		a.wantNotifications()
		a.hold(0, defaultInterval)
		a.wantNotifications("resolved Slow")
		equal(t, "alerts", a.alerts(), nil)
		a.want("ALERTS", 0)
		a.wantNoTrouble()
	})
}

func TestNewRulesKeepTheAlertsThatStillHold(t *testing.T) {
	alertingTest(t, func(t *testing.T, a *alertingFixture) {
		use := func(condition string) {
			apply, err := a.PrepareRules([]byte(strings.Replace(testRules, "job:level == 1", condition, 1)))
			check(t, err)
			apply()
		}
		a.hold(1, 2*time.Minute)
		a.wantNotifications("firing Slow")
		if _, err := a.PrepareRules([]byte("groups: 1")); err == nil {
			t.Error("bad rules were taken")
		}
		use("job:level > 0")
		a.hold(1, 2*time.Minute)
		equal(t, "alerts", a.alerts(), []string{"Slow firing since 00:00:10"})
		a.wantNotifications()
		use("job:level > 5")
		a.hold(1, defaultInterval)
		a.wantNotifications("resolved Slow")
	})
}

func TestAFiringAlertSurvivesRestarts(t *testing.T) {
	alertingTest(t, func(t *testing.T, a *alertingFixture) {
		a.hold(1, 2*time.Minute)
		a.wantNotifications("firing Slow")
		for _, outage := range []time.Duration{0, time.Hour} {
			a.stopFor(outage)
			equal(t, "alerts at the start", a.alerts(), []string{"Slow firing since 00:00:10"})
			wait(time.Minute) // Traffic takes a while to come back.
			a.hold(1, 5*time.Minute)
			a.wantNotifications()
		}
		a.hold(0, defaultInterval)
		a.wantNotifications("resolved Slow")
		a.stopFor(0)
		a.hold(0, 5*time.Minute)
		a.wantNotifications()
	})
}

func TestAnAlertThatEndedDuringAnOutageResolvesAfterIt(t *testing.T) {
	alertingTest(t, func(_ *testing.T, a *alertingFixture) {
		a.hold(1, 2*time.Minute)
		a.stopFor(time.Hour)
		a.hold(0, 2*time.Minute)
		a.wantNotifications("firing Slow")
		a.hold(0, defaultInterval)
		a.wantNotifications("resolved Slow")
	})
}

func TestKeepFiringForRunsOnThroughARestart(t *testing.T) {
	alertingTest(t, func(_ *testing.T, a *alertingFixture) {
		a.hold(2, defaultInterval)
		a.hold(0, 5*time.Minute)
		a.stopFor(0)
		a.hold(0, 5*time.Minute)
		a.wantNotifications("firing Held")
		a.hold(0, defaultInterval)
		a.wantNotifications("resolved Held")
	})
}

func TestAStoreThatIsDownSaysSoAndResolvesNothing(t *testing.T) {
	alertingTest(t, func(t *testing.T, a *alertingFixture) {
		a.hold(1, 5*time.Minute)
		a.wantNotifications("firing Slow")
		a.free.Store(0)
		wait(time.Minute)
		a.wantNotifications()
		wait(10 * time.Minute)
		a.wantNotifications("firing StopscopeBlind")
		equal(t, "alerts", a.alerts(), []string{"Slow firing since 00:00:10"})
		a.free.Store(1 << 30)
		wait(defaultInterval) // The rules run before the first new sample.
		a.hold(1, 5*time.Minute)
		a.wantNotifications("resolved StopscopeBlind")
	})
}

func TestDamagedAlertStateIsShownAndReplaced(t *testing.T) {
	alertingTest(t, func(t *testing.T, a *alertingFixture) {
		a.hold(2, defaultInterval)
		check(t, os.WriteFile(a.file("alerts.json"), []byte("{"), 0o600))
		a.stopFor(0)
		a.wantTrouble(fault.Rules, "alerts.json")
		a.hold(2, time.Minute)
		a.stopFor(0)
		a.wantNoTrouble()
		a.wantNotifications("firing Held")
	})
}

func TestAFloodOfJobsDoesNotCrowdOutTheProxysAlert(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, Config{Rules: []byte(`groups: [{name: g, rules: [{alert: A, expr: level}]}]`)})
		f.sendGauges("a", "level", 2*limits.MaxAlerts)
		f.set("level", 1)
		wait(defaultInterval)
		f.want("ALERTS", limits.MaxAlerts)
		f.want(`ALERTS{job="stopscope"}`, 1)
		f.wantTrouble(fault.Rules, "more than 1000 alerts")
	})
}

func TestAFailingRuleIsShownAndTheOthersGoOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, Config{Rules: []byte(`
groups:
- {name: fast, rules: [{record: broken, expr: "m + on () m"}, {record: fast, expr: "vector(1)"}]}`)})
		f.sendGauges("a", "m", 2)
		wait(3 * time.Minute)
		f.wantTrouble(fault.Rules, "The rule broken could not be evaluated")
		f.want("count_over_time(fast[1h])", 18)
	})
}
