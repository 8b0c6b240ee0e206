package explain

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/calllog/sqlite"
)

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// onDisk writes calls to a real log.
func onDisk(tb testing.TB, m *memory, edits ...func(i int, r *call.Record)) calllog.Reader {
	store := sqlite.Open(sqlite.Config{Path: filepath.Join(tb.TempDir(), sqlite.FileName)})
	log := calllog.New(calllog.Config{Store: store})
	tb.Cleanup(func() { check(tb, log.Close()) })
	var batch call.Batch
	for i, c := range m.calls {
		r := c.Record
		r.ID, r.Attempts = fmt.Sprintf("%016x", i), []call.Attempt{{Model: r.Model, Kind: call.KindAnswer, CostUSD: c.CostUSD}}
		if c.Refused {
			r.Attempts[0].Kind, r.Attempts[0].Refusal.Result = call.KindRefused, "final"
		}
		for _, edit := range edits {
			edit(i, &r)
		}
		if batch.Calls = append(batch.Calls, &r); len(batch.Calls) == 2000 || i == len(m.calls)-1 {
			check(tb, store.Write(tb.Context(), batch))
			batch = call.Batch{}
		}
	}
	return log
}

// steady is a call a second from dawn on, by ten users in turn, of which one in a hundred is refused.
func steady(edit func(i int, c *brief)) *memory {
	m := &memory{}
	for i := range int(windowTo.Sub(dawn).Seconds()) {
		c := &brief{Refused: i%100 == i/100%10, CostUSD: 0.01, Record: call.Record{
			Time: dawn.Add(time.Duration(i) * time.Second), Duration: 2 * time.Second, Operation: call.OpMessages, Outcome: call.Completed, Model: call.Model{Name: "sonnet"},
			Caller: call.Caller{Job: "checkout", Version: "v41", Prompt: "aa11", User: fmt.Sprint("u", i%10)},
		}}
		if !c.Time.Before(windowFrom) {
			edit(i, c)
		}
		m.calls = append(m.calls, c)
	}
	return m
}

func canary(i int, c *brief) {
	if i%9 == 4 {
		c.Version, c.Prompt, c.Refused = "v42", "bb22", i%2 == 0
	}
}

func ask(t *testing.T, log calllog.Reader, query string) (int, string) {
	w := httptest.NewRecorder()
	Handler(log).ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/?"+query, nil))
	return w.Code, w.Body.String()
}

var theWindow = fmt.Sprintf("from=%d&to=%d&", windowFrom.UnixMilli(), windowTo.UnixMilli())

func TestTheAPIGivesACauseItsFigures(t *testing.T) {
	_, body := ask(t, onDisk(t, steady(canary)), theWindow+"of=refusals")
	var answer struct{ Causes []json.RawMessage }
	check(t, json.Unmarshal([]byte(body), &answer))
	const want = `{"field":"version","value":"v42","with":[{"field":"prompt","value":"bb22"}],"job":"checkout","share":1,` +
		`"calls":100,"rate":0.5,"rate_before":null,"rate_without":0.01,"rate_without_before":0.01,"first_seen":"2026-11-03T13:45:04Z","new":true,` +
		`"summary":"100% of the extra refusals come from version v42 of checkout (with prompt bb22), first seen at 2026-11-03 13:45 UTC. ` +
		`Its rate is 50%. Without it the rate is 1%, as usual.","filters":{"refused":["true"],"version":["v42"]}}`
	if len(answer.Causes) != 1 || string(answer.Causes[0]) != want {
		t.Errorf("got %s\nwant one cause, %s", body, want)
	}
}

func TestWhatTheAnswerSays(t *testing.T) {
	fail := func(c *brief, class string) { c.Refused, c.Outcome, c.Error.Class = false, call.Errored, class }
	twoClasses := func(i int, c *brief) {
		if c.User == "u3" {
			fail(c, call.Auth)
		} else if i%7 == 0 {
			fail(c, call.Infrastructure)
		}
	}
	for _, c := range []struct {
		name, query string
		edit        func(int, *brief)
		want        string
	}{
		{"quiet", "of=refusals", func(int, *brief) {}, "There is no clear rise: the rate is 1%, against 1% before."},
		{"even", "of=refusals", func(i int, c *brief) { c.Refused = i%7 == 0 }, "The change is probably upstream"},
		{"an outage", "of=errors", func(i int, c *brief) {
			if i%7 == 0 {
				fail(c, call.Infrastructure)
			}
		}, "among the errors. The change is probably upstream."},
		{"a spend limit", "of=errors", func(_ int, c *brief) {
			fail(c, call.SpendLimit)
			c.Mistake = call.MistakeSpendLimitResent
		}, `stands out among the errors."`},
		{"refusals of unknown callers", "of=refusals", func(i int, c *brief) { c.User, c.Refused = "", i%7 == 0 }, `stands out among the refusals."`},
		{"two sessions", "of=refusals", func(i int, c *brief) { c.Session, c.Refused = fmt.Sprint("s", i%2), i%7 == 0 }, "There are too few calls or sessions"},
		{"a refusal resent", "of=refusals&user=u3", func(i int, c *brief) {
			if c.Refused = i > 3000 && i < 3110; c.Refused && i > 3010 {
				c.Mistake = call.MistakeRefusalResent
			}
		}, `of the extra refusals come from mistake refusal_resent of checkout."`},
		{"a release whose refusals are resent", "of=refusals", func(i int, c *brief) {
			if canary(i, c); c.Refused && c.Version == "v42" && i%5 > 0 {
				c.Mistake = call.MistakeRefusalResent
			}
		}, "from version v42 of checkout (with mistake refusal_resent and prompt bb22)"},
		{"a slow model", "of=latency", func(i int, c *brief) {
			if i%3 == 0 {
				c.Model.Name, c.Duration = "opus", 20*time.Second
			}
		}, "100% of the extra time comes from model opus of checkout, first seen at 2026-11-03 13:45 UTC. Its mean latency is 20 s. Without it the mean latency is 2 s, as usual."},
		{"all are slow", "of=latency", func(_ int, c *brief) { c.Duration = 20 * time.Second }, "stands out in the extra time. The change is probably upstream."},
		{"any outcome", "of=matching&anomaly=empty_end_turn", func(i int, c *brief) {
			if c.User == "u4" && i%20 == 4 {
				c.Anomaly = "empty_end_turn"
			}
		}, "100% of the extra cases come from user u4 of checkout. Its rate is 50%, against 0% before."},
		{"no calls", "of=cost&job=search", canary, "The log has no such calls"},
		{"one class of error", "of=errors&error_class=auth", twoClasses, "from user u3 of checkout. Its rate is 100%, against 0% before."},
		{"all but one class", "of=errors&error_class!=auth&user!=u3", twoClasses, "stands out among the errors"},
		{"two causes", "of=truncation", func(i int, c *brief) {
			if c.User == "u1" || c.User == "u2" && i%30 < 20 {
				c.StopReason = call.StopMaxTokens
			}
		}, "Another 40% come from user u2 of checkout."},
		{"a release to all", "of=refusals", func(i int, c *brief) { c.Version, c.Refused = "v42", i%7 == 0 },
			"from version v42 of checkout, first seen at 2026-11-03 13:45 UTC. Its rate is 14%. Before it the rate was 1%. It makes all the calls"},
		{"a more expensive model", "of=cost", func(i int, c *brief) {
			if i%3 == 0 {
				c.Model.Name, c.CostUSD = "opus", 0.05
			}
		}, "100% of the extra cost comes from model opus of checkout, first seen at 2026-11-03 13:45 UTC. Its spend is $60.00 an hour."},
		{"one session in a loop", "of=cost", func(i int, c *brief) {
			if i%9 == 0 {
				c.User, c.Session, c.CostUSD = "", "loop", 1
			}
		}, "from session loop of checkout. Its spend is $400.00 an hour. Without it the spend is $32.00 an hour, as usual."},
	} {
		t.Run(c.name, func(t *testing.T) {
			if _, body := ask(t, onDisk(t, steady(c.edit)), theWindow+c.query); !strings.Contains(body, c.want) {
				t.Errorf("got %s\nwant %q", body, c.want)
			}
		})
	}
}

func TestANewLogComparesWithinTheWindow(t *testing.T) {
	for name, first := range map[string]int{"calm at first": 0, "bad from the start": 2700} {
		m := steady(canary)
		m.calls = m.calls[first:]
		_, body := ask(t, m, fmt.Sprintf("of=refusals&from=%d&to=%d", dawn.Add(-time.Hour).UnixMilli(), windowTo.UnixMilli()))
		if !strings.Contains(body, `"causes":[{"field":"version","value":"v42"`) {
			t.Errorf("%s: got %s", name, body)
		}
	}
}

func TestAYoungLogLacksNoCalls(t *testing.T) {
	_, body := ask(t, onDisk(t, steady(canary)), fmt.Sprintf("of=refusals&from=%d&to=%d", dawn.Add(-time.Hour).UnixMilli(), windowTo.UnixMilli()))
	if !strings.Contains(body, `"partial":false`) || !strings.Contains(body, `as usual.","causes":[{"field":"version","value":"v42"`) {
		t.Errorf("got %s", body)
	}
}

func TestWithNoStartAnIncidentIsFoundHoweverLongItHasLasted(t *testing.T) {
	for _, minutes := range []int{3, 20, 45} {
		m, onset := steady(func(int, *brief) {}), windowTo.Add(-time.Duration(minutes)*time.Minute)
		for i, c := range m.calls {
			if !c.Time.Before(onset) {
				c.Version, c.Refused = "v42", i%7 == 0
			}
		}
		var answer Answer
		_, body := ask(t, m, fmt.Sprint("of=refusals&to=", windowTo.UnixMilli()))
		check(t, json.Unmarshal([]byte(body), &answer))
		if len(answer.Causes) != 1 || answer.Causes[0].Value.Value != "v42" || answer.From.Sub(onset).Abs() > time.Minute {
			t.Errorf("after %d minutes: %s", minutes, body)
		}
	}
}

func TestAPromptThatIsNewOnEveryCallBreaksTheCache(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(i int, r *call.Record)
		want string
	}{
		"a timestamp in the prompt": {
			func(i int, r *call.Record) { r.Version, r.Prompt, r.Attempts[0].CostUSD = "v42", fmt.Sprint(i), 0.06 },
			"Calls miss the cache because the system prompt is new on nearly every call. " +
				"It began with version v42, first seen at 2026-11-03 13:45 UTC. It wastes about $180.00 an hour.",
		},
		"shuffled tools": {
			func(i int, r *call.Record) { r.Tools, r.Attempts[0].CostUSD = fmt.Sprint(i), 0.02 },
			"Calls miss the cache because the tool definitions are new on nearly every call. " +
				"It began at 2026-11-03 13:45 UTC, in version v41, which was already running. It wastes about $36.00 an hour.",
		},
		"one new prompt": {func(_ int, r *call.Record) { r.Version, r.Prompt, r.Attempts[0].CostUSD = "v42", "bb22", 0.06 }, ""},
	} {
		log := onDisk(t, steady(func(int, *brief) {}), func(i int, r *call.Record) {
			if r.Attempts[0].Tokens[call.Input] = 1000; !r.Time.Before(windowFrom) {
				c.edit(i, r)
			}
		})
		found, err := DiagnoseCache(t.Context(), log, Question{Selection: calllog.Selection{From: windowTo.Add(-20 * time.Minute), To: windowTo}})
		if check(t, err); found.Sentence() != c.want {
			t.Errorf("%s: got %q, want %q", name, found.Sentence(), c.want)
		}
	}
}

func TestAnAnswerFromALogWithGapsSaysSo(t *testing.T) {
	m := steady(canary)
	m.dropped = 3
	if _, body := ask(t, m, theWindow+"of=refusals"); !strings.Contains(body, `"partial":true`) || !strings.Contains(body, "calls are missing") {
		t.Errorf("got %s", body)
	}
}

func TestABadQuestionIsNamed(t *testing.T) {
	for query, want := range map[string]string{
		"": "want refusals, errors", "of=joy": `\"joy\"`, "of=cost&colour=red": `\"colour\"`, "of=cost&from=now&to=now-1h": "before to",
		"of=cost&from=2190-01-01": "before to", "of=cost&user=%zz": "escape",
	} {
		if code, body := ask(t, &memory{}, query); code != http.StatusBadRequest || !strings.Contains(body, want) {
			t.Errorf("%q: got %d %s, want a 400 with %s", query, code, body, want)
		}
	}
}

// crowd has about 100,000 calls in the window, among which a user with one in 200 is nearly always refused.
func crowd(of Measure) (*memory, Value) {
	f := newFleet(3, of)
	u := &f.users[100]
	f.calls, f.onset = 420_000, windowFrom
	for _, j := range f.jobs {
		j.rate = 0.002
	}
	f.addCalls(500, func() *user { return u })
	planted := f.strike(0.005, Value{"user", u.name})
	return f.log(), planted[0]
}

// BenchmarkExplain explains a window of 100,000 calls on SQLite, with three times as many before it.
func BenchmarkExplain(b *testing.B) {
	for _, of := range []Measure{Refusals, Cost} {
		b.Run(string(of), func(b *testing.B) {
			m, planted := crowd(of)
			log := onDisk(b, m)
			q := Question{Of: of, Selection: calllog.Selection{From: windowFrom, To: windowTo}}
			var answer *Answer
			for b.Loop() {
				var err error
				answer, err = Explain(b.Context(), log, q)
				check(b, err)
			}
			if len(answer.Causes) == 0 || !answer.Causes[0].names([]Value{planted}) {
				b.Errorf("want %v, got: %s", planted, answer.Summary)
			}
			b.ReportMetric(float64(answer.Calls), "calls")
			b.ReportMetric(b.Elapsed().Seconds()/float64(b.N), "s/answer")
		})
	}
}
