package alertsim

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/stopscope/stopscope/alerts"
)

var (
	full = flag.Bool("full", false, "run 30 healthy days at each rate, and each incident at four times of day")
	seed = flag.Uint64("seed", 1, "the seed of the traffic")
)

// The rates, in calls a minute.
const thin, moderate, heavy = 0.2, 10, 1000

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func committedRules(t testing.TB) []byte {
	t.Helper()
	text, err := os.ReadFile("../../../alerts/rules.yaml")
	must(t, err)
	return text
}

// notifications leaves out the watchdog, which always fires.
func notifications(all []*episode) []*episode {
	return slices.DeleteFunc(slices.Clone(all), func(e *episode) bool { return e.labels.Get("severity") == "none" })
}

func TestHealthyTrafficIsQuiet(t *testing.T) {
	length := day
	if *full {
		length = 30 * day
	}
	for _, rate := range []float64{thin, moderate, heavy} {
		t.Run(fmt.Sprint(rate), func(t *testing.T) {
			t.Parallel()
			w, err := newWorld(committedRules(t), rate, *seed)
			must(t, err)
			w.rough = &roughness{}
			must(t, w.run(t.Context(), length, tick))

			got := notifications(w.episodes)
			if len(got) == len(w.episodes) {
				t.Error("the watchdog did not fire, so the rules did not run")
			}
			pages := slices.DeleteFunc(slices.Clone(got), func(e *episode) bool { return e.labels.Get("severity") != "critical" })
			t.Logf("%.0f days at %v calls a minute, %d restarts, %d bursts, %d blips: %d pages, %d warnings %v",
				length.Hours()/24, rate, w.processes[0].restarts+w.processes[1].restarts-2, w.rough.bursts, w.rough.blips, len(pages), len(got)-len(pages), got)
			if len(got) > 0 {
				t.Error("want no alert")
			}
		})
	}
}

type trial struct {
	name string
	incident
	lasts time.Duration
	// The alert that must fire, once. Others of its layer may, unless alone is set.
	alert, severity string
	alone           bool
	// within is the time to detect that is promised, if any, while there are at least atRate calls a minute.
	within time.Duration
	atRate float64
	// thinToo adds the lowest rate, where the incident lasts six hours.
	thinToo bool
	habits  []chance
	// model is the one that the alert must name.
	model string
}

func share(f *fate, share float64) incident { return incident{chances: []chance{{f, share}}} }

const quarterHour, halfHour = 15 * time.Minute, 30 * time.Minute

var trials = []trial{
	{name: "Half of the requests get 529", incident: share(overloaded, 0.5), lasts: halfHour,
		alert: "ClaudeInfrastructureErrors", severity: "critical", alone: true, within: 5 * time.Minute, atRate: 1},
	{name: "All get 529", incident: share(overloaded, 1), lasts: quarterHour,
		alert: "ClaudeInfrastructureErrors", severity: "critical", alone: true, within: 3 * time.Minute, atRate: 9},
	{name: "4% get 529", incident: share(overloaded, 0.04), lasts: 6 * time.Hour,
		alert: "ClaudeInfrastructureErrors", severity: "warning"},
	{name: "Upstream hangs, callers give up", incident: share(givenUp, 1), lasts: halfHour,
		alert: "ClaudeCallsStalled", severity: "critical", alone: true, within: 5 * time.Minute, atRate: 9, model: mainModel},
	{name: "One of two models hangs, callers give up", habits: []chance{{answeredByOther, 0.495}, {rescuedByOther, 0.005}},
		incident: incident{instead: map[*fate]*fate{answeredByOther: givenUpOnOther, rescuedByOther: givenUpOnOther}}, lasts: halfHour,
		alert: "ClaudeCallsStalled", severity: "critical", alone: true, within: 5 * time.Minute, atRate: 9, model: otherModel},
	{name: "Upstream hangs, callers wait", incident: share(hung, 1), lasts: halfHour,
		alert: "ClaudeCallsStalled", severity: "critical", alone: true, within: 5 * time.Minute, atRate: 9},
	{name: "Answers take three times as long", incident: incident{slower: 3}, lasts: time.Hour,
		alert: "ClaudeSlowResponses", severity: "warning", alone: true, within: quarterHour, atRate: 9, model: mainModel},
	{name: "Answers take ten times as long", incident: incident{slower: 10}, lasts: time.Hour,
		alert: "ClaudeSlowResponses", severity: "warning", alone: true, within: quarterHour, atRate: 9, model: mainModel},
	{name: "The cache is never hit", incident: incident{misses: 1}, lasts: time.Hour,
		alert: "ClaudeCacheBroken", severity: "warning", alone: true, within: quarterHour, atRate: 1},
	{name: "A third of the calls are one tool loop", incident: share(looping, 0.33), lasts: 2 * time.Hour,
		alert: "ClaudeToolLoop", severity: "warning", alone: true},
	{name: "62% of answers are empty", incident: share(empty, 0.62), lasts: halfHour,
		alert: "ClaudeUnusableAnswers", severity: "warning", alone: true, within: 10 * time.Minute, atRate: 1},
	{name: "Spend limit", incident: share(overSpent, 1), lasts: halfHour,
		alert: "ClaudeSpendLimitReached", severity: "critical", alone: true, within: 2 * time.Minute, atRate: 1, thinToo: true},
	{name: "All get 429 with no retry-after", incident: share(bare429, 1), lasts: halfHour,
		alert: "ClaudeSpendLimitSuspected", severity: "warning", alone: true, within: 3 * time.Minute, atRate: 9},
	{name: "A subscription's limit", incident: share(overPlan, 1), lasts: halfHour,
		alert: "ClaudePlanLimitReached", severity: "warning", alone: true, within: 2 * time.Minute, atRate: 1},
	{name: "All are rate limited", incident: share(rateLimited, 1), lasts: quarterHour,
		alert: "ClaudeRateLimited", severity: "warning", alone: true, within: 3 * time.Minute, atRate: 9},
	{name: "20% are rate limited", incident: share(rateLimited, 0.2), lasts: time.Hour,
		alert: "ClaudeRateLimited", severity: "warning", alone: true},
	{name: "3% of a rate limit is left", incident: incident{headroom: 0.03}, lasts: halfHour,
		alert: "ClaudeRateLimitHeadroomLow", severity: "warning", alone: true},
	{name: "Revoked key", incident: share(unauthorized, 1), lasts: halfHour,
		alert: "ClaudeAuthFailing", severity: "critical", alone: true, within: 3 * time.Minute, atRate: 9, thinToo: true},
	{name: "All are bad requests", incident: share(invalid, 1), lasts: quarterHour,
		alert: "ClaudeBadRequests", severity: "warning", alone: true, within: 3 * time.Minute, atRate: 9},
	{name: "20% are bad requests", incident: share(invalid, 0.2), lasts: time.Hour,
		alert: "ClaudeBadRequests", severity: "warning", alone: true},
	{name: "Rescued refusals go from 1% to 20%", incident: share(rescued, 0.19), lasts: time.Hour,
		alert: "ClaudeRefusalSpike", severity: "warning", alone: true, within: 10 * time.Minute, atRate: 9},
	{name: "15% are refused with no rescue", incident: share(refused, 0.15), lasts: time.Hour,
		alert: "ClaudeRefusalsUnrescued", severity: "warning"},
	{name: "3% are refused and the fallback cannot start", incident: share(noFallback, 0.03), lasts: 2 * time.Hour,
		alert: "ClaudeFallbackUnavailable", severity: "warning"},
	{name: "A third of a batch is refused", incident: incident{batch: map[*fate]float64{itemAnswered: 2000, itemRefused: 1000}},
		alert: "ClaudeBatchRefusals", severity: "warning", alone: true},
	{name: "20% are cut off", incident: share(cutOff, 0.19), lasts: time.Hour,
		alert: "ClaudeTruncationHigh", severity: "warning", alone: true},
	{name: "20% are unreadable", incident: share(unreadable, 0.2), lasts: time.Hour,
		alert: "StopscopeBlind", severity: "warning", alone: true},
	{name: "20% overflow the model label", incident: share(overflowed, 0.2), lasts: halfHour,
		alert: "StopscopeBlind", severity: "warning", alone: true},
	{name: "The Collector is down", incident: incident{collectorDown: true}, lasts: halfHour,
		alert: "StopscopeBlind", severity: "warning", alone: true},
	{name: "The job is down", incident: incident{jobDown: true}, lasts: halfHour,
		alert: "StopscopeDown", severity: "critical", alone: true},
}

// rules are the committed ones, unless the alert is one that users must ask for.
func (tr trial) rules(t *testing.T) []byte {
	if !tr.jobDown {
		return committedRules(t)
	}
	cfg := alerts.DefaultConfig()
	cfg.DownJobs = job
	text, err := alerts.Rules(cfg)
	must(t, err)
	return text
}

func healthyFor(t *testing.T, history time.Duration, rules []byte, rate float64, seed uint64, habits ...chance) *world {
	const lead = 20 * time.Minute
	w, err := newWorld(rules, rate, seed)
	must(t, err)
	w.habits = habits
	// What reads recorded series far back takes one evaluation in five minutes, so the history needs no more.
	// An alert would take one sample for five minutes.
	all := w.rules
	w.rules = slices.DeleteFunc(slices.Clone(all), func(r *rule) bool { return r.Alert != "" })
	must(t, w.run(t.Context(), history-lead, 5*time.Minute))
	w.rules = all
	must(t, w.run(t.Context(), lead, tick))
	return w
}

// play starts the incident after a healthy history, and returns the times to detect it and to clear.
func (tr trial) play(t *testing.T, rate float64, history time.Duration, seed uint64) (detect, clearing time.Duration) {
	const patience = 100 * time.Minute
	if rate == thin {
		tr.lasts = 6 * time.Hour
	}
	w := healthyFor(t, history, tr.rules(t), rate, seed, tr.habits...)
	w.begin(tr.incident, tr.lasts)
	if tr.slower > 0 || tr.misses > 0 {
		w.stretchOfQueries = 5 * time.Minute // Their baselines stand still while the alert is active.
	}
	must(t, w.run(t.Context(), tr.lasts+halfHour, tick))
	for slices.ContainsFunc(notifications(w.episodes), func(e *episode) bool { return e.resolved == 0 }) && w.now < history+tr.lasts+patience {
		must(t, w.run(t.Context(), halfHour, tick))
	}

	got := slices.DeleteFunc(notifications(w.episodes), func(e *episode) bool { return e.fired < history })
	isOwn := func(e *episode) bool {
		return e.labels.Get(labels.AlertName) == tr.alert && e.labels.Get("severity") == tr.severity
	}
	where := fmt.Sprintf("%v calls a minute, from %s to %s", rate, history, history+tr.lasts)
	i := slices.IndexFunc(got, isOwn)
	if i < 0 {
		t.Errorf("%s: %s did not fire; these did: %v", where, tr.alert, got)
		return 0, 0
	}
	own := got[i]
	if tr.model != "" && own.labels.Get("model") != tr.model {
		t.Errorf("%s: %s does not name %s", where, own, tr.model)
	}
	for _, e := range got {
		if e != own && (tr.alone || isOwn(e) || e.labels.Get("layer") != own.labels.Get("layer")) {
			t.Errorf("%s: beside %s there was %s", where, own, e)
		}
	}
	detect, clearing = own.fired-history, own.resolved-history-tr.lasts
	if tr.within > 0 && w.rateAt(history) >= tr.atRate && detect > tr.within {
		t.Errorf("%s: detected after %s, want within %s", where, detect, tr.within)
	}
	if clearing < 0 {
		t.Errorf("%s: %s must last as long as the incident, and then end", where, own)
	}
	return detect, clearing
}

// TestEachIncidentFiresItsOwnAlert logs the table of docs/quality.md.
func TestEachIncidentFiresItsOwnAlert(t *testing.T) {
	histories := []time.Duration{6 * time.Hour}
	if *full {
		histories = []time.Duration{day, day + 6*time.Hour, day + 12*time.Hour, day + 18*time.Hour}
	}
	var table strings.Builder
	for n, tr := range trials {
		t.Run(tr.name, func(t *testing.T) {
			fmt.Fprintf(&table, "\n| %s | `%s`, %s |", tr.name, tr.alert, tr.severity)
			for _, rate := range []float64{thin, moderate, heavy} {
				if rate == thin && !tr.thinToo {
					table.WriteString(" |")
					continue
				}
				var detections, clearings []time.Duration
				for i, history := range histories {
					detect, clearing := tr.play(t, rate, history, *seed*1000+uint64(10*n+i))
					detections, clearings = append(detections, detect), append(clearings, clearing)
				}
				fmt.Fprintf(&table, " %s / %s |", minutes(detections), minutes(clearings))
			}
		})
	}
	t.Log("Minutes to detect / to clear, at each rate:", table.String())
}

func TestLookAlikesAreQuiet(t *testing.T) {
	for name, c := range map[string]struct {
		incident
		lasts time.Duration
	}{
		"every stream is stopped midway":            {share(stopped, 1), time.Hour},
		"half of the calls are dropped at once":     {share(dropped, 0.5), time.Hour},
		"answers are five times as long":            {incident{longer: 5}, time.Duration(runs(2, 24)) * time.Hour},
		"answers are a tenth as long":               {incident{longer: 0.1}, time.Hour},
		"answers take half as long again":           {incident{slower: 1.5}, time.Hour},
		"a new prompt misses for five minutes":      {incident{misses: 1}, 5 * time.Minute},
		"a declared label is given up on each call": {share(teamFolded, 1), halfHour},
	} {
		t.Run(name, func(t *testing.T) {
			for _, rate := range []float64{moderate, heavy} {
				w := healthyFor(t, atTheMean, committedRules(t), rate, *seed)
				w.begin(c.incident, c.lasts)
				must(t, w.run(t.Context(), c.lasts+halfHour, tick))
				if got := notifications(w.episodes); len(got) > 0 {
					t.Errorf("%v calls a minute: %v", rate, got)
				}
			}
		})
	}
}

// minutes writes the least and the greatest of some times.
func minutes(times []time.Duration) string {
	write := func(d time.Duration) string {
		if d < 9950*time.Minute/1000 {
			return fmt.Sprintf("%.1f", d.Minutes())
		}
		return fmt.Sprintf("%.0f", d.Minutes())
	}
	return strings.Join(slices.Compact([]string{write(slices.Min(times)), write(slices.Max(times))}), "–")
}
