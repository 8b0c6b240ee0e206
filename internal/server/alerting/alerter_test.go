package alerting

import (
	"archive/zip"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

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

func TestAnAlertIsAnnouncedOnceAndResolvedOnce(t *testing.T) {
	withRules(t, testRules, func(t *testing.T, a *fixture) {
		a.hold(1, time.Minute)
		equal(t, "alerts", a.alerts(), []string{"Slow pending since 00:00:10"})
		a.wantNotifications()
		a.hold(1, defaultInterval)
		a.wantNotifications("firing Slow")
		equal(t, "the answer", a.get("/api/v1/alerts"), `{"status":"success","data":{"alerts":[{`+
			`"labels":{"alertname":"Slow","job":"stopscope","severity":"warning"},"annotations":{"summary":"stopscope is at 1"},`+
			`"state":"firing","activeAt":"2000-01-01T00:00:10Z","value":"1e+00"}]}}`+"\n")
		a.hold(1, 10*time.Minute)
		a.want(`ALERTS{alertstate="firing"}`, 1)
		a.wantNotifications()
		a.hold(0, defaultInterval)
		a.wantNotifications("resolved Slow")
		equal(t, "alerts", a.alerts(), nil)
		a.want("ALERTS", 0)
		a.wantNoFault()
	})
}

func TestNewRulesKeepTheAlertsThatStillHold(t *testing.T) {
	withRules(t, testRules, func(t *testing.T, a *fixture) {
		use := func(condition string) {
			apply, err := a.Prepare([]byte(strings.Replace(testRules, "job:level == 1", condition, 1)), nil)
			check(t, err)
			apply()
		}
		a.hold(1, 2*time.Minute)
		a.wantNotifications("firing Slow")
		if _, err := a.Prepare([]byte("groups: 1"), nil); err == nil {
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
	withRules(t, testRules, func(t *testing.T, a *fixture) {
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
	withRules(t, testRules, func(_ *testing.T, a *fixture) {
		a.hold(1, 2*time.Minute)
		a.stopFor(time.Hour)
		a.hold(0, 2*time.Minute)
		a.wantNotifications("firing Slow")
		a.hold(0, defaultInterval)
		a.wantNotifications("resolved Slow")
	})
}

func TestAnAlertThatIsHeldAfterARestartStaysListedDuringAnEvaluation(t *testing.T) {
	withRules(t, testRules, func(t *testing.T, a *fixture) {
		a.hold(1, 2*time.Minute)
		a.stopFor(time.Hour)
		listed := map[string]bool{}
		a.db.onRead.Store(new(func() { listed[strings.Join(a.alerts(), ", ")] = true }))
		a.hold(0, time.Minute)
		equal(t, "what was listed", listed, map[string]bool{"Slow firing since 00:00:10": true})
	})
}

func TestKeepFiringForRunsOnThroughARestart(t *testing.T) {
	withRules(t, testRules, func(_ *testing.T, a *fixture) {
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
	withRules(t, testRules, func(t *testing.T, a *fixture) {
		a.hold(1, 5*time.Minute)
		a.wantNotifications("firing Slow")
		a.db.down.Store(new(errors.New("the disk is full")))
		wait(time.Minute)
		a.wantNotifications()
		wait(10 * time.Minute)
		a.wantNotifications("firing StopscopeBlind")
		equal(t, "alerts", a.alerts(), []string{"Slow firing since 00:00:10"})
		a.db.down.Store(nil)
		wait(defaultInterval) // The rules run before the first new sample.
		a.hold(1, 5*time.Minute)
		a.wantNotifications("resolved StopscopeBlind")
	})
}

func TestDamagedAlertStateIsShownAndReplaced(t *testing.T) {
	withRules(t, testRules, func(t *testing.T, a *fixture) {
		a.hold(2, defaultInterval)
		check(t, os.WriteFile(a.db.folder.Join("alerts.json"), []byte("{"), 0o600))
		a.stopFor(0)
		a.wantFault("alerts.json")
		a.hold(2, time.Minute)
		a.stopFor(0)
		a.wantNoFault()
		a.wantNotifications("firing Held")
	})
}

func TestAFloodOfJobsDoesNotCrowdOutTheProxysAlert(t *testing.T) {
	withRules(t, `groups: [{name: g, rules: [{alert: A, expr: level}]}]`, func(_ *testing.T, a *fixture) {
		for i := range 2 * limits.MaxAlerts {
			a.set(1, "__name__", "level", "job", fmt.Sprint("a", i))
		}
		a.hold(1, defaultInterval)
		a.want("ALERTS", limits.MaxAlerts)
		a.want(`ALERTS{job="stopscope"}`, 1)
		a.wantFault("more than 1000 alerts")
	})
}

func TestAFailingRuleIsShownAndTheOthersGoOn(t *testing.T) {
	const rules = `groups: [{name: g, rules: [{record: broken, expr: "m + on () m"}, {record: fine, expr: "vector(1)"}]}]`
	withRules(t, rules, func(_ *testing.T, a *fixture) {
		a.set(1, "__name__", "m", "job", "a")
		a.set(1, "__name__", "m", "job", "b")
		wait(3 * time.Minute)
		a.wantFault("The rule broken could not be evaluated")
		a.want("count_over_time(fine[1h])", 18)
	})
}

func TestEachGroupKeepsItsInterval(t *testing.T) {
	const rules = `
groups:
- {name: fast, interval: 2s, rules: [{record: fast, expr: "vector(1)"}]}
- {name: usual, rules: [{record: usual, expr: "vector(1)"}]}
- {name: slow, interval: 1m, rules: [{record: slow, expr: "vector(1)"}]}`
	withRules(t, rules, func(_ *testing.T, a *fixture) {
		wait(3 * time.Minute)
		for name, evaluations := range map[string]float64{"fast": 90, "usual": 18, "slow": 3} {
			a.want("count_over_time("+name+"[1h])", evaluations)
		}
	})
}

// The folder that the first release wrote has a firing alert that the webhook knows of, and two notifications still to deliver.
func TestTheStateOfARelease(t *testing.T) {
	archive, err := zip.OpenReader("../series/store/testdata/format1.zip")
	check(t, err)
	defer archive.Close()
	withRules(t, testRules, func(t *testing.T, a *fixture) {
		a.close()
		wait(5*time.Hour + 2*time.Minute)
		a.db = newDatabase(t, archive)
		a.open()
		a.hold(1, 30*time.Second)
		equal(t, "alerts", a.alerts(), []string{"Slow firing since 05:00:10"})
		a.wantNotifications("firing Gone", "resolved Gone")
		a.wantNoFault()
	})
}
