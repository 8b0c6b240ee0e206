package alerting

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stopscope/stopscope/internal/alertdef"
	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/alerting/episode"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/calllog/sqlite"
)

// ruleFor stands in for an alert's own rule. It fires while the series "level" is above 0.1.
func ruleFor(def *alertdef.Alert) string {
	return fmt.Sprintf(`groups: [{name: g, rules: [{alert: %s, expr: 'label_replace(level, "job", "shop", "", "") > 0.1', keep_firing_for: 2m,
  labels: {severity: %s}, annotations: {summary: "It reached {{ $value }}.", dashboard_url: "https://ui.example/d/x?var-job=shop"}}]}]`, def.Name, def.Severity)
}

// A shop is a job with a call log, which makes three calls every ten seconds.
type shop struct {
	*fixture
	log      *calllog.Log
	closeLog func()
	calls    int
}

func withShop(t *testing.T, def *alertdef.Alert, run func(t *testing.T, s *shop)) {
	withRules(t, ruleFor(def), func(t *testing.T, a *fixture) {
		store := sqlite.Open(sqlite.Config{Path: filepath.Join(t.TempDir(), sqlite.FileName)})
		s := &shop{fixture: a, log: calllog.New(calllog.Config{Store: store})}
		s.closeLog = sync.OnceFunc(func() { check(t, s.log.Close()) })
		t.Cleanup(s.closeLog)
		a.config.Log, a.config.UIURL = s.log, "https://ui.example"
		a.stopFor(0)
		run(t, s)
	})
}

// play holds a level. edit, if not nil, changes the first call of every three.
func (s *shop) play(level float64, span time.Duration, edit func(*call.Record)) {
	// They are written ahead in one batch, which is quicker. No question reaches into the future.
	var batch call.Batch
	for at := time.Duration(0); at < span; at += defaultInterval {
		for i := range 3 {
			s.calls++
			r := &call.Record{
				ID: fmt.Sprint(s.calls), Time: time.Now().Add(at + time.Duration(i+1)*time.Second), Operation: call.OpMessages, Outcome: call.Completed,
				Caller: call.Caller{Job: "shop", Version: "v1", User: fmt.Sprint("u", s.calls%20)}, Attempts: []call.Attempt{{Kind: call.KindAnswer, CostUSD: 0.01}},
			}
			if i == 0 && edit != nil {
				edit(r)
			}
			batch.Calls = append(batch.Calls, r)
		}
	}
	check(s.t, s.log.Write(s.t.Context(), batch))
	s.hold(level, span)
}

func refuse(r *call.Record) {
	r.Attempts[0].Kind, r.Attempts[0].Refusal.Result = call.KindRefused, "final"
}

const mallory = "mallory@example.com"

func refuseMallory(r *call.Record) {
	refuse(r)
	r.User, r.Session = mallory, fmt.Sprint("session-", r.ID)
}

// begin plays a calm start and two minutes of an incident, at whose end the alert fires.
func (s *shop) begin(edit func(*call.Record)) {
	s.play(0, 10*time.Minute, nil)
	s.play(0, 110*time.Second, edit)
	s.play(0.2, 10*time.Second, edit)
}

func (a *fixture) history(query string) []pastAlert {
	a.t.Helper()
	var page historyPage
	if body := a.get("/api/v1/alerts/history?" + query); json.Unmarshal([]byte(body), &page) != nil || page.Episodes == nil {
		a.t.Fatalf("the history is %s", body)
	}
	return page.Episodes
}

func contains(t *testing.T, what, got string, want ...string) {
	t.Helper()
	for _, words := range want {
		if !strings.Contains(got, words) {
			t.Errorf("%s is %q, want %q in it", what, got, words)
		}
	}
}

func clock(minutes, seconds int) time.Time {
	return time.Date(2000, 1, 1, 0, minutes, seconds, 0, time.UTC)
}

func TestAnEpisodeFromItsFirstNotificationToItsHistory(t *testing.T) {
	withShop(t, alertdef.RefusalSpike, func(t *testing.T, s *shop) {
		s.begin(refuseMallory)
		s.wantNotifications("firing ClaudeRefusalSpike")
		contains(t, "the cause", s.hook.last("likely_cause"), "100% of the extra refusals come from user "+mallory)
		if cause := s.hook.last("likely_cause"); strings.Contains(cause, "missing") {
			t.Errorf("a young log is said to lack calls: %s", cause)
		}
		contains(t, "the link to its calls", s.hook.last("calls_url"), "https://ui.example/calls?", "&to=now", "user="+url.QueryEscape(mallory), "refused=true")
		from := clock(-48, 0).UnixMilli()
		equal(t, "the link to its dashboard", s.hook.last("dashboard_url"), fmt.Sprintf("https://ui.example/d/x?from=%d&to=now&var-job=shop", from))

		s.play(0.41, time.Minute, refuseMallory)
		s.stopFor(0)
		s.play(0.2, 3*time.Minute, refuseMallory)
		contains(t, "the alert", s.get("/api/v1/alerts"), `"summary":"It reached 0.2. The peak was 41%."`)
		s.play(0, time.Minute, nil)
		contains(t, "the alert", s.get("/api/v1/alerts"), `"summary":"Recovering. At its peak: It reached 0.41."`)
		if open := s.history(""); len(open) != 1 || !open[0].End.IsZero() || !open[0].Recovering {
			t.Errorf("while it fires the history is %+v", open)
		}
		s.wantNotifications()

		s.play(0, 2*time.Minute, nil)
		s.wantNotifications("resolved ClaudeRefusalSpike")
		const impact = "Since Jan 1 00:10 UTC it hit 36 calls, whose refusals cost $0.36."
		equal(t, "the last summary", s.hook.last("summary"), "Ended after 6 min. "+impact+" At its peak: It reached 0.41.")

		s.closeLog() // Its upkeep would run for every one of the days.
		s.stopFor(399 * 24 * time.Hour)
		wait(time.Minute)
		past := s.history("from=2000-01-01&to=2000-01-02")
		if len(past) != 1 {
			t.Fatalf("the history is %+v", past)
		}
		e := past[0]
		equal(t, "the episode", fmt.Sprint(e.Start, e.End, " ", e.Peak, " ", *e.Calls, e.Partial, e.Deliveries, e.Impact),
			fmt.Sprint(clock(12, 0), clock(18, 10), " 41% 36 false [{webhook delivered delivered}]", impact))
		contains(t, "its cause", e.LikelyCause, mallory)
		equal(t, "its dashboard", e.DashboardURL, fmt.Sprintf("https://ui.example/d/x?from=%d&to=%d&var-job=shop", from, e.End.UnixMilli()))

		s.stopFor(24 * time.Hour)
		wait(time.Minute)
		equal(t, "the history after 400 days", s.history("from=2000-01-01"), nil)
	})
}

func TestWithNoLogANotificationStillGivesThePeak(t *testing.T) {
	withRules(t, ruleFor(alertdef.HeadroomLow), func(t *testing.T, a *fixture) {
		a.hold(0.15, time.Minute)
		a.hold(0.12, time.Minute)
		a.hold(0.3, time.Minute)
		a.hold(0, 3*time.Minute)
		equal(t, "the last summary", a.hook.last("summary"), "Ended after 5 min. At its lowest: It reached 0.12.")
		equal(t, "cause and link", a.hook.last("likely_cause")+a.hook.last("calls_url"), "")
	})
}

func TestARulesDescriptionJoinsItsSummary(t *testing.T) {
	withRules(t, strings.Replace(ruleFor(alertdef.BudgetAtRisk), "dashboard_url:", `description: "It spent $5.", dashboard_url:`, 1), func(t *testing.T, a *fixture) {
		a.hold(0.9, defaultInterval)
		equal(t, "the summary", a.hook.last("summary"), "It reached 0.9. It spent $5.")
	})
}

func TestTheNextEpisodeCountsOnlyItsOwnCalls(t *testing.T) {
	withShop(t, alertdef.InfrastructureErrors, func(t *testing.T, s *shop) {
		fail := func(r *call.Record) { r.Outcome, r.Error.Class, r.Attempts = call.Errored, call.Infrastructure, nil }
		for i, minutes := range []time.Duration{5, 2, 3} {
			s.play(0.5, minutes*time.Minute, fail)
			s.play(0, 3*time.Minute, nil)
			contains(t, "the closing summary", s.hook.last("summary"), fmt.Sprintf("it hit %d calls,", 6*minutes))
			if i == 1 {
				s.stopFor(0)
			}
		}
		var calls []int64
		for _, e := range s.history("job=shop&job=other&team=") {
			calls = append(calls, *e.Calls)
		}
		equal(t, "the calls, newest first", calls, []int64{18, 12, 30})
		equal(t, "the episodes of a range", len(s.history("from=2000-01-01T00:06&to=2000-01-01T00:09")), 2)
		equal(t, "the episodes of another job", s.history("job=other"), nil)
		contains(t, "a short page", s.get("/api/v1/alerts/history?limit=2"), `"truncated":true`)
		for query, want := range map[string]string{"limit=0": "limit must be", "from=yesterday": "from is", "label.team=a": "is no filter", "from=now&to=now-1h": "before to"} {
			contains(t, query, s.get("/api/v1/alerts/history?"+query), "bad_data", want)
		}
	})
}

func TestRefusalsThatTheClientRescuedAreNotCounted(t *testing.T) {
	withShop(t, alertdef.RefusalsUnrescued, func(t *testing.T, s *shop) {
		s.play(0.5, 2*time.Minute, refuse)
		s.play(0, 50*time.Second, func(r *call.Record) { r.Fallback = call.Fallback{Via: "client", Result: "rescued"} })
		s.play(0, 2*time.Minute, nil)
		contains(t, "the closing summary", s.hook.last("summary"), "it hit 7 calls. The client rescued 5 more, and the refusals of all cost $0.12.")
		contains(t, "the link", s.hook.last("calls_url"), "client_rescued=false")
	})
}

func TestAUserWhoseRefusalsTheClientRescuedIsNotTheCause(t *testing.T) {
	withShop(t, alertdef.RefusalsUnrescued, func(t *testing.T, s *shop) {
		s.begin(func(r *call.Record) {
			for i := range 5 {
				refusal, rescue := r.Clone(), r.Clone()
				refusal.ID, refusal.User = fmt.Sprint(r.ID, "-refusal-", i), "careful"
				refuse(refusal)
				rescue.ID, rescue.User, rescue.Parent = fmt.Sprint(r.ID, "-rescue-", i), refusal.User, refusal.ID
				rescue.Fallback = call.Fallback{Via: "client", Result: "rescued"}
				check(t, s.log.Write(t.Context(), call.Batch{Calls: []*call.Record{refusal, rescue}}))
			}
			refuseMallory(r)
		})
		contains(t, "the cause", s.hook.last("likely_cause"), mallory)
		contains(t, "the link", s.hook.last("calls_url"), "client_rescued=false", "user="+url.QueryEscape(mallory))
	})
}

func TestOnlyACauseIsWorthASecondNotification(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*call.Record)
		want []string
	}{"a cause": {refuseMallory, []string{"firing ClaudeRefusalSpike"}}, "an even rise": {refuse, nil}} {
		t.Run(name, func(t *testing.T) {
			withShop(t, alertdef.RefusalSpike, func(t *testing.T, s *shop) {
				s.play(0, 10*time.Minute, nil)
				s.play(0.5, 10*time.Second, c.edit)
				s.wantNotifications("firing ClaudeRefusalSpike")
				equal(t, "the cause of one refusal", s.hook.last("likely_cause"), "")
				s.play(0.5, 10*time.Minute, c.edit)
				s.wantNotifications(c.want...)
				contains(t, "the alert", s.get("/api/v1/alerts"), "likely_cause")
			})
		})
	}
}

func TestAFirstNotificationWaitsForCallsOnTheirWayToTheLog(t *testing.T) {
	withShop(t, alertdef.SpendLimitReached, func(t *testing.T, s *shop) {
		rejected := &call.Record{ID: "1", Time: time.Now(), Outcome: call.Errored, Caller: call.Caller{Job: "shop"}}
		rejected.Error.Class = call.SpendLimit
		s.config.FlushLog = func(ctx context.Context) { check(t, s.log.Write(ctx, call.Batch{Calls: []*call.Record{rejected}})) }
		s.stopFor(0)
		s.hold(1, defaultInterval)
		contains(t, "the link to its calls", s.hook.last("calls_url"), "error_class=spend_limit")
	})
}

// A faultyLog does something before each answer.
type faultyLog struct {
	calllog.Reader
	before func(context.Context) error
}

func (l faultyLog) Totals(ctx context.Context, s calllog.Selection, by []string) (calllog.Table, error) {
	if err := l.before(ctx); err != nil {
		return calllog.Table{}, err
	}
	return l.Reader.Totals(ctx, s, by)
}

func TestAFaultyLogHoldsUpNoNotification(t *testing.T) {
	for name, before := range map[string]func(context.Context) error{
		"hangs":  func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() },
		"fails":  func(context.Context) error { return errors.New("down") },
		"panics": func(context.Context) error { panic("broken") },
	} {
		t.Run(name, func(t *testing.T) {
			withRules(t, ruleFor(alertdef.RefusalSpike), func(t *testing.T, a *fixture) {
				a.config.Log = faultyLog{before: before}
				a.stopFor(0)
				a.hold(0.5, defaultInterval)
				wait(grace)
				a.wantNotifications("firing ClaudeRefusalSpike")
				a.hold(0, 2*time.Minute+countTimeout+2*defaultInterval)
				a.wantNotifications("resolved ClaudeRefusalSpike")
				equal(t, "the last summary", a.hook.last("summary"), "Ended after 2 min. At its peak: It reached 0.5.")
			})
		})
	}
}

func TestAnAlertWithTooManyCallsToSearchStillLinksToThem(t *testing.T) {
	withRules(t, ruleFor(alertdef.RefusalsUnrescued), func(t *testing.T, a *fixture) {
		a.config.Log = faultyLog{before: func(context.Context) error { return calllog.BadRequest("too many rescues") }}
		a.stopFor(0)
		a.hold(0.5, defaultInterval)
		contains(t, "the link", a.hook.last("calls_url"), "client_rescued=false")
	})
}

func TestAnAlertsCallsAreThoseOfItsLabelsAndItsEntry(t *testing.T) {
	tracker := newTracker(&Config{GroupBy: []string{"team", "region", "tier", "provider"}})
	tracker.apart = map[string][]string{"plan": {"free"}}
	q := tracker.question(tracker.track(episode.Episode{Labels: map[string]string{
		"alertname": "ClaudeRateLimited", "severity": "warning", "job": "shop/checkout", "workspace": "w1", "team": "pay", "tier": calllog.Other, "provider": "aws.bedrock",
	}}), time.Now())
	equal(t, "filters", fmt.Sprint(q.Filters, q.Except), "map[error_class:[rate_limit] job:[shop/checkout checkout] label.region:[] label.team:[pay] "+
		"operation:[messages] provider:[aws.bedrock] workspace:[w1]] map[cause:[plan_limit] label.plan:[free]]")
}

func TestEveryAlertsCallsCanBeReadFromTheLog(t *testing.T) {
	log := calllog.New(calllog.Config{Store: sqlite.Open(sqlite.Config{Path: filepath.Join(t.TempDir(), sqlite.FileName)})})
	defer log.Close()
	for _, def := range alertdef.All {
		labels := def.Labels()
		labels["alertname"], labels["job"] = def.Name, "shop"
		for _, label := range def.By {
			labels[label] = "x"
		}
		tracker := newTracker(&Config{Log: log})
		alert := tracker.track(episode.Episode{Labels: labels, Since: time.Now()})
		if !tracker.isAboutCalls(alert) {
			continue
		}
		q := tracker.question(alert, time.Now())
		if _, err := count(t.Context(), log, q, calllog.Selection{}, q.From); err != nil || def.Lead <= 0 || def.Lead > longestLead {
			t.Errorf("%s looks back %v: %v", def.Name, def.Lead, err)
		}
	}
}

func (a *fixture) silence(reason string, span time.Duration) {
	a.t.Helper()
	body := fmt.Sprintf(`{"match":{"job":"shop"},"reason":%q,"until":%q}`, reason, time.Now().Add(span).Format(time.RFC3339))
	contains(a.t, "the silence", a.serve(http.MethodPost, "/api/v1/silences", body), `"id"`)
}

func TestASilencedEpisodeIsKeptAndNeverAnnounced(t *testing.T) {
	withRules(t, ruleFor(alertdef.RefusalSpike), func(t *testing.T, a *fixture) {
		// It ends while the alert is recovering, which is no time to wake anyone.
		a.silence("load test", 4*time.Minute)
		a.hold(0.5, 3*time.Minute)
		a.hold(0, 5*time.Minute)
		a.wantNotifications()
		e := a.history("")[0]
		equal(t, "deliveries", e.Deliveries, []episode.Delivery{{Receiver: "webhook", Firing: "silenced"}})
		equal(t, "silences", e.Silences, []episode.Silence{{ID: e.Silences[0].ID, Reason: "load test", Since: clock(0, 0), Until: clock(4, 0)}})
	})
}

// wantInNoFile looks for text in every byte of the data folder, and in what the API says.
func (a *fixture) wantInNoFile(text string) {
	a.t.Helper()
	files, err := filepath.Glob(a.db.folder.Join("*"))
	check(a.t, err)
	for _, file := range files {
		data, err := os.ReadFile(file)
		check(a.t, err)
		if bytes.Contains(data, []byte(text)) {
			a.t.Errorf("%s has %q", filepath.Base(file), text)
		}
	}
	if said := a.get("/api/v1/alerts") + a.get("/api/v1/alerts/history"); strings.Contains(said, text) {
		a.t.Errorf("the API has %q: %s", text, said)
	}
}

// twoEpisodes leaves one that has ended and one that fires, with all their notifications undelivered.
func (s *shop) twoEpisodes() {
	s.hook.status.Store(http.StatusBadGateway)
	s.begin(refuseMallory)
	s.play(0, 3*time.Minute, nil)
	s.play(0.5, 5*time.Minute, refuseMallory)
	for _, e := range s.history("") {
		contains(s.t, "a cause", e.LikelyCause, mallory)
	}
}

func TestErasingAUser(t *testing.T) {
	withShop(t, alertdef.RefusalSpike, func(t *testing.T, s *shop) {
		s.twoEpisodes()
		s.silence("abuse by "+mallory+", not x"+mallory[:4], time.Hour)
		s.hold(0.5, defaultInterval)
		s.config.Log = nil // As if it had erased the user too.
		s.stopFor(0)
		check(t, s.Erase(t.Context(), []string{mallory, "mall"}, []string{"session-1"}))
		s.wantInNoFile("mallory")
		s.hold(0.5, time.Minute)
		s.wantInNoFile("mallory")
		for _, e := range s.history("") {
			contains(t, "a cause", e.LikelyCause, "of the extra refusals come from user (erased)")
		}
		equal(t, "the reason", s.history("")[0].Silences[0].Reason, "abuse by (erased), not xmall")
		s.hook.status.Store(0)
		s.hold(0.5, 2*time.Minute)
		s.wantNotifications("firing ClaudeRefusalSpike", "resolved ClaudeRefusalSpike")
	})
}

func TestALaterUserPolicyCoversEarlierCauses(t *testing.T) {
	hash := call.UserPolicy{Mode: call.HashUser, Secret: "s"}
	for policy, want := range map[call.UserPolicy]string{hash: hash.Apply(mallory), {Mode: call.OmitUser}: "(erased)"} {
		withShop(t, alertdef.RefusalSpike, func(t *testing.T, s *shop) {
			s.twoEpisodes()
			s.config.User = policy
			s.stopFor(0)
			s.wantInNoFile("mallory")
			s.play(0.5, time.Minute, refuseMallory)
			s.wantInNoFile("mallory")
			for _, e := range s.history("") {
				contains(t, "a cause", e.LikelyCause, "come from user "+want)
			}
		})
	}
}

func TestABackupHasTheEpisodes(t *testing.T) {
	withRules(t, ruleFor(alertdef.RefusalSpike), func(t *testing.T, a *fixture) {
		a.hold(0.5, time.Minute)
		a.hold(0, 3*time.Minute)
		want, dir := a.history(""), t.TempDir()
		check(t, a.Backup(t.Context(), dir))
		a.close()
		a.db = newDatabase(t, os.DirFS(dir))
		a.open()
		equal(t, "episodes", len(want), 1)
		equal(t, "the restored history", a.history(""), want)
	})
}

func TestADamagedHistoryIsNamedAndStopsNoAlert(t *testing.T) {
	withRules(t, ruleFor(alertdef.RefusalSpike), func(t *testing.T, a *fixture) {
		file := a.db.folder.Join(episode.FileName)
		check(t, os.WriteFile(file, bytes.Repeat([]byte("damaged "), 1000), 0o600))
		a.hold(0.5, time.Minute)
		a.wantNotifications("firing ClaudeRefusalSpike")
		a.wantFault(file)
		check(t, os.Remove(file))
		a.hold(0.5, defaultInterval)
		a.wantNoFault()
		equal(t, "episodes", len(a.history("")), 1)
	})
}

func TestAToolLoopIsNamedWithItsUserAndCost(t *testing.T) {
	withShop(t, alertdef.ToolLoop, func(t *testing.T, s *shop) {
		turn := func(mistake string) func(*call.Record) {
			return func(r *call.Record) {
				r.User, r.Conversation, r.Mistake, r.Attempts[0].CostUSD = "ann", "c1", mistake, 0.5
			}
		}
		s.play(0, 100*time.Second, turn(""))
		s.play(0, 50*time.Second, turn(call.MistakeToolLoop))
		s.play(3, 10*time.Second, turn(call.MistakeToolLoop))
		equal(t, "the cause", s.hook.last("likely_cause"), "Conversation c1 of user ann repeats one turn. Its 16 calls have cost $8.00.")
		contains(t, "the link", s.hook.last("calls_url"), "conversation=c1")
		check(t, s.Erase(t.Context(), []string{"ann"}, nil))
		s.wantInNoFile("user ann")
		s.wantInNoFile(`"ann"`)
	})
}

func TestABrokenCacheIsGivenItsReason(t *testing.T) {
	withShop(t, alertdef.CacheBroken, func(t *testing.T, s *shop) {
		s.begin(func(r *call.Record) { r.Version, r.CacheMiss, r.WastedUSD = "v2", call.MissSystemChanged, 0.1 })
		equal(t, "the cause", s.hook.last("likely_cause"), "Calls miss the cache because the system prompt changes between turns. "+
			"It began with version v2, first seen at 2000-01-01 00:10 UTC. It wastes about $36.30 an hour.")
		contains(t, "the link", s.hook.last("calls_url"), "cache_miss=system_changed")
	})
}
