package link

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/sim"
)

func wantChain(t *testing.T, records []*call.Record, links ...string) {
	t.Helper()
	for i, r := range records {
		parent, link := "", ""
		if i > 0 {
			parent, link = records[i-1].ID, links[i-1]
		}
		if got := r.Link + " " + r.After; r.Parent != parent || r.Conversation != records[0].ID || i > 0 && got != link {
			t.Errorf("call %d: got %+v, want the parent %q and %q", i, r.Turn, parent, link)
		}
	}
}

func TestAChainIsFoundInAnyOrderOfArrival(t *testing.T) {
	for seed := range uint64(30) {
		synctest.Test(t, func(t *testing.T) {
			s, p := newSource(t), opening("Hi")
			records := []*call.Record{s.turn(&p, answer(sim.Sonnet, "end_turn")), s.turn(&p, answer(sim.Sonnet, "tool_use"))}
			for _, c := range []sim.Call{failure(sim.Sonnet, sim.Overloaded), answer(sim.Sonnet, "refusal"), failure(sim.Opus, sim.RateLimited)} {
				_, r := s.send(p, c)
				records = append(records, r)
			}
			records = append(records, s.turn(&p, answer(sim.Opus, "tool_use")), s.turn(&p, answer(sim.Opus, "end_turn")))

			l := New(Config{Next: func(*call.Record) {}})
			for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(len(records)) {
				l.Add(relay(t, records[i]))
				time.Sleep(150 * time.Millisecond)
			}
			_ = l.Close()
			wantChain(t, records, "continues end_turn", "continues tool_use", "repeats infrastructure", "repeats refusal", "repeats rate_limit", "continues tool_use")
			want := call.Fallback{Model: records[5].Model, Via: "client", Result: "rescued"}
			if r := records[5]; r.Fallback != want || records[4].Fallback.Result != "interrupted" || records[4].ParentModel != sim.Sonnet.Family {
				t.Errorf("the fallback is %+v, after %+v", r.Fallback, records[4])
			}
			if i := slices.IndexFunc(records, func(r *call.Record) bool { return r.CacheMiss+r.Mistake != "" }); i >= 0 {
				t.Errorf("call %d is accused: %+v", i, records[i].Turn)
			}
		})
	}
}

func TestHowLongARecordWaits(t *testing.T) {
	for name, c := range map[string]struct {
		relayed, orphan bool
		lasted, want    time.Duration
	}{
		"alone":                    {false, false, 0, 0},
		"a long call from afar":    {true, false, 2 * time.Second, 0},
		"a short call from afar":   {true, false, time.Second, 500 * time.Millisecond},
		"a call with no parent":    {true, true, time.Second, patience},
		"the same, with no others": {false, true, time.Second, 500 * time.Millisecond},
	} {
		synctest.Test(t, func(t *testing.T) {
			s, p := newSource(t), opening("Hi")
			r := s.turn(&p, answer(sim.Sonnet, "tool_use"))
			if c.orphan {
				r = s.turn(&p, answer(sim.Sonnet, "end_turn"))
			}
			if r.Duration = c.lasted; c.relayed {
				relay(t, r)
			}
			start, passed := time.Now(), make(chan time.Time, 1)
			l := New(Config{Next: func(*call.Record) { passed <- time.Now() }})
			l.Add(r)
			if waited := (<-passed).Sub(start); waited != c.want || r.Conversation != r.ID {
				t.Errorf("%s waited %s, and has %+v", name, waited, r.Turn)
			}
			_ = l.Close()
		})
	}
}

func TestResendingARefusal(t *testing.T) {
	rescuedByServer := answer(sim.Sonnet, "end_turn")
	rescuedByServer.Attempts = []sim.Attempt{{Model: sim.Sonnet, Category: "cyber"}, {Model: sim.Opus, Usage: sim.Usage{Output: 9}}}
	for name, c := range map[string]struct {
		change        func(*source, *sim.Prompt, *sim.Call)
		link, mistake string
	}{
		"as it was":             {func(*source, *sim.Prompt, *sim.Call) {}, "repeats", "refusal_resent"},
		"with another prompt":   {func(_ *source, p *sim.Prompt, _ *sim.Call) { p.System = "Be kind." }, "repeats", ""},
		"asking for a fallback": {func(_ *source, _ *sim.Prompt, c *sim.Call) { *c = rescuedByServer }, "repeats", ""},
		"an hour later":         {func(s *source, _ *sim.Prompt, _ *sim.Call) { s.wait(time.Hour) }, "", ""},
		"side by side":          {func(s *source, _ *sim.Prompt, _ *sim.Call) { s.wait(-29 * time.Millisecond) }, "", ""},
	} {
		s, p, again := newSource(t), opening("Hi"), answer(sim.Sonnet, "refusal")
		_, first := s.send(p, again)
		c.change(s, &p, &again)
		_, second := s.send(p, again)
		if linkAll(t, "", first, second); second.Link != c.link || second.Mistake != c.mistake {
			t.Errorf("%s: got %+v", name, second.Turn)
		}
	}
}

func TestAnotherModelGoesOnFromARefusal(t *testing.T) {
	s, p := newSource(t), opening("Hi")
	refusal, first := s.send(p, answer(sim.Sonnet, "refusal"))
	p.Hear(refusal)
	_, second := s.send(p, answer(sim.Opus, "end_turn"))
	if linkAll(t, "", first, second); second.Link != "continues" || second.Fallback.Result != "rescued" || second.CacheMiss != "" {
		t.Errorf("got %+v and %+v", second.Turn, second.Fallback)
	}
}

func TestOnlyTheCallerIsBlamedForAChangeOfModel(t *testing.T) {
	for asked, want := range map[sim.Model]string{sim.Opus: call.MissModelChanged, sim.Sonnet: ""} {
		s, p, onOpus := newSource(t), opening("Hi"), answer(sim.Opus, "end_turn")
		onOpus.Model = asked
		first := s.turn(&p, answer(sim.Sonnet, "tool_use"))
		second := s.turn(&p, onOpus)
		if linkAll(t, "", first, second); second.CacheMiss != want {
			t.Errorf("asking for %s: got %+v", asked.ID, second.Turn)
		}
	}
}

func TestHowLongTheCacheLives(t *testing.T) {
	for _, c := range []struct {
		idle time.Duration
		hour bool
		want string
	}{{4 * time.Minute, false, "unknown"}, {6 * time.Minute, false, "expired"}, {50 * time.Minute, true, "unknown"}, {61 * time.Minute, true, "expired"}} {
		s, p := newSource(t), opening("Hi")
		first := s.turn(&p, answer(sim.Sonnet, "end_turn"))
		if tokens := &first.Attempts[0].Tokens; c.hour {
			tokens[call.CacheWrite1h], tokens[call.CacheWrite5m] = tokens[call.CacheWrite5m], 0
		}
		s.wait(c.idle)
		s.cache = sim.Cache{}
		second := s.turn(&p, answer(sim.Sonnet, "end_turn"))
		if linkAll(t, "", first, second); second.CacheMiss != c.want {
			t.Errorf("%+v: got %+v", c, second.Turn)
		}
	}
}

func TestWhatATurnShows(t *testing.T) {
	uncached := func(p *sim.Prompt) { p.Uncached = true }
	for name, c := range map[string]struct {
		prompt func(*sim.Prompt)
		change func(first, second *call.Record)
		want   call.Turn
	}{
		"no cache":        {uncached, func(_, _ *call.Record) {}, call.Turn{CacheMiss: "not_cached", WastedUSD: 0.01197}},
		"too short":       {func(p *sim.Prompt) { p.Uncached, p.SystemTokens = true, 100 }, func(_, _ *call.Record) {}, call.Turn{}},
		"a server tool":   {uncached, func(first, _ *call.Record) { first.Clues.ServerTool = true }, call.Turn{}},
		"the API's word":  {uncached, func(_, r *call.Record) { r.Clues.MissReason, r.Clues.MissedTokens = "tools_changed", 1000 }, call.Turn{CacheMiss: "tools_changed", WastedUSD: 0.0019}},
		"a loop":          {func(*sim.Prompt) {}, func(_, r *call.Record) { r.Clues.ToolLoop = true }, call.Turn{Mistake: "tool_loop"}},
		"text, answered":  {func(*sim.Prompt) {}, func(_, r *call.Record) { r.Clues.TextAfterToolResult = true }, call.Turn{}},
		"text, and empty": {func(*sim.Prompt) {}, func(_, r *call.Record) { r.Clues.TextAfterToolResult, r.Anomaly = true, "empty_end_turn" }, call.Turn{Mistake: "text_after_tool_result"}},
	} {
		s, p := newSource(t), opening("Hi")
		c.prompt(&p)
		first := s.turn(&p, answer(sim.Sonnet, "tool_use"))
		second := s.turn(&p, answer(sim.Sonnet, "end_turn"))
		c.change(first, second)
		linkAll(t, "", relay(t, first), relay(t, second))
		if c.want.Parent, c.want.Conversation, c.want.Link, c.want.After = first.ID, first.ID, "continues", "tool_use"; second.Turn != c.want {
			t.Errorf("%s: got %+v", name, second.Turn)
		}
	}
}

func TestAnotherCredentialIsNoEditOfTheHistory(t *testing.T) {
	s, p := newSource(t), opening("Hi")
	first := s.turn(&p, answer(sim.Sonnet, "tool_use"))
	s.cache = sim.Cache{}
	second := s.turn(&p, answer(sim.Sonnet, "end_turn"))
	second.Clues.Scope, second.Clues.Earlier = 1, 2
	if linkAll(t, "", first, second); second.Parent != first.ID || second.CacheMiss != call.MissUnknown {
		t.Errorf("got %+v", second.Turn)
	}
}

func TestWasteIsAtTheSendersPrices(t *testing.T) {
	s, p := newSource(t), opening("Hi")
	first := s.turn(&p, answer(sim.Sonnet, "tool_use"))
	p.System = "It is noon."
	second := s.turn(&p, answer(sim.Sonnet, "end_turn"))
	second.Attempts[0].TokenCostUSD[call.CacheWrite5m] /= 2
	linkAll(t, "", first, second)
	if want := 6300 * (2.50 - 0.10) / 2 / 1e6; math.Abs(second.WastedUSD-want) > 1e-9 {
		t.Errorf("wasted %v, want %v", second.WastedUSD, want)
	}
}

func TestAFaultIsReportedByTheFirstToFindIt(t *testing.T) {
	s, p := newSource(t), opening("Hi")
	_, first := s.send(p, answer(sim.Sonnet, "refusal"))
	_, second := s.send(p, answer(sim.Sonnet, "refusal"))
	var reported []*call.Record
	for range 2 {
		l := New(Config{Next: func(*call.Record) {}, OnFault: func(r *call.Record) { reported = append(reported, r) }})
		l.Add(first)
		l.Add(second)
		_ = l.Close()
	}
	if len(reported) != 1 || reported[0] != second || second.Mistake == "" {
		t.Errorf("reported %v", reported)
	}
}

func TestSingleTurnsWhosePromptIsAlwaysNew(t *testing.T) {
	for name, c := range map[string]struct {
		change func(p *sim.Prompt, i int)
		turns  int
		want   string
	}{
		"a timestamp":         {func(p *sim.Prompt, i int) { p.System = fmt.Sprint(i) }, 1, call.MissSystemChanged},
		"tools":               {func(p *sim.Prompt, i int) { p.Tools = []string{fmt.Sprint(i)} }, 1, call.MissToolsChanged},
		"a deploy":            {func(p *sim.Prompt, i int) { p.System = fmt.Sprint(i / 30) }, 1, ""},
		"a few customers":     {func(p *sim.Prompt, i int) { p.System = fmt.Sprint(i % 15) }, 1, ""},
		"documents":           {func(p *sim.Prompt, i int) { p.System, p.SystemTokens = fmt.Sprint(i), 2000+i*i*7919%9000 }, 1, ""},
		"one for each agent":  {func(p *sim.Prompt, i int) { p.System = fmt.Sprint(i) }, 2, ""},
		"a timestamp, unkept": {func(p *sim.Prompt, i int) { p.System, p.Uncached = fmt.Sprint(i), true }, 1, ""},
	} {
		s := newSource(t)
		var records []*call.Record
		for i := range 60 {
			p := opening(fmt.Sprint("Question ", i))
			c.change(&p, i)
			for range c.turns {
				records = append(records, s.turn(&p, answer(sim.Sonnet, "end_turn")))
			}
		}
		linkAll(t, "", records...)
		for _, r := range records[churnWindow:] {
			if r.CacheMiss != c.want || (r.WastedUSD > 0) != (c.want != "") {
				t.Fatalf("%s: got %+v", name, r.Turn)
			}
		}
	}
}

func TestConversationsOutlastTheProcess(t *testing.T) {
	s, p, path := newSource(t), opening("Hi"), filepath.Join(t.TempDir(), FileName)
	_, refused := s.send(p, answer(sim.Sonnet, "refusal"))
	records := []*call.Record{refused, s.turn(&p, answer(sim.Opus, "tool_use")), s.turn(&p, answer(sim.Opus, "end_turn"))}
	p.System = "It is noon."
	records = append(records, s.turn(&p, answer(sim.Opus, "end_turn")))
	for _, r := range records {
		linkAll(t, path, r)
		// A crash leaves half an entry.
		saved, _ := os.ReadFile(path)
		if err := os.WriteFile(path, append(saved, 0, 90, 1, 2, 3, 4, 5), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	wantChain(t, records, "repeats refusal", "continues tool_use", "continues end_turn")
	if records[1].Fallback.Result != "rescued" || records[3].CacheMiss != call.MissSystemChanged {
		t.Errorf("got %+v and %+v", records[1].Fallback, records[3].Turn)
	}

	again := opening("Hi")
	stranger := s.turn(&again, answer(sim.Sonnet, "end_turn"))
	stranger.Retry = true
	if linkAll(t, path, stranger); stranger.Parent != "" {
		t.Error("a refusal was repeated twice")
	}
}

func TestAFileThatCannotBeUsedCostsNoRecord(t *testing.T) {
	damaged := filepath.Join(t.TempDir(), FileName)
	if err := os.WriteFile(damaged, []byte("something else"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{damaged, filepath.Join(t.TempDir(), "missing", FileName)} {
		s, p := newSource(t), opening("Hi")
		records := []*call.Record{s.turn(&p, answer(sim.Sonnet, "tool_use")), s.turn(&p, answer(sim.Sonnet, "end_turn"))}
		linkAll(t, path, records...)
		wantChain(t, records, "continues tool_use")
	}
}

// madeUp is a quick record whose clues are the numbers given.
func madeUp(messages, quoted, answer uint64) *call.Record {
	at := time.Unix(1e9, int64(messages)*1e6)
	return &call.Record{ID: call.NewID(at), Time: at, StopReason: "end_turn", Clues: &call.Clues{
		Messages: messages, Quoted: call.Mark{Hash: quoted, IsID: quoted != 0}, Answer: call.Mark{Hash: max(answer, 1), IsID: answer != 0},
	}}
}

func TestAFloodOfSingleTurnsLeavesConversationsOpen(t *testing.T) {
	l := New(Config{Next: func(*call.Record) {}})
	first, last := madeUp(1, 0, 1<<40), madeUp(1e6, 1<<40, 0)
	l.Add(first)
	for i := range uint64(maxEntries + 1000) {
		l.Add(madeUp(2+i, 0, 0))
	}
	l.Add(last)
	_ = l.Close()
	if x := &l.index; last.Parent != first.ID || x.len() != maxEntries || len(x.byMessages) != maxEntries || len(x.byAnswer) != maxEntries {
		t.Errorf("the parent is %q, with %d calls under %d and %d keys", last.Parent, x.len(), len(x.byMessages), len(x.byAnswer))
	}
}

// BenchmarkOpenConversations reports the heap that 100,000 of them keep, after five turns each.
func BenchmarkOpenConversations(b *testing.B) {
	const open, turns = 100_000, 5
	heap := func() float64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return float64(m.HeapInuse) / 1e6
	}
	for b.Loop() {
		before, linked := heap(), 0
		l := New(Config{Path: filepath.Join(b.TempDir(), FileName), Next: func(r *call.Record) { linked += min(1, len(r.Parent)) }})
		for i := range uint64(open * turns) {
			l.Add(madeUp(1+i, max(1+i, open)-open, 1+i))
		}
		b.ReportMetric(heap()-before, "MB")
		if _ = l.Close(); linked != open*(turns-1) {
			b.Fatalf("%d links", linked)
		}
	}
}
