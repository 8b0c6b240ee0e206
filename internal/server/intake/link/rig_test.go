package link

import (
	"context"
	"io"
	"maps"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"go.opentelemetry.io/otel/metric/noop"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/sim"
	"github.com/stopscope/stopscope/internal/sink/metrics"
	"github.com/stopscope/stopscope/internal/source/capture"
)

// A source makes records of simulated calls, through the real transport.
type source struct {
	t              testing.TB
	clock          atomic.Int64
	transport, api http.RoundTripper
	made           chan *call.Record
	cache          sim.Cache
	calls          uint64
}

func newSource(t testing.TB) *source {
	s := &source{t: t, made: make(chan *call.Record, 1)}
	s.clock.Store(time.Now().UnixNano())
	monitor := metrics.New(noop.NewMeterProvider(), metrics.Config{}).Declaring(nil)
	s.api = sim.Memory{Now: s.now}
	s.transport = capture.New(s, capture.Config{
		Monitor: func(string) call.Monitor { return monitor }, Identify: capture.Always, Job: "app", Now: s.now,
		Sinks: []call.Sink{call.SinkFunc(func(_ context.Context, r *call.Record) { s.made <- r.Clone() })},
	})
	return s
}

func (s *source) RoundTrip(req *http.Request) (*http.Response, error) { return s.api.RoundTrip(req) }

func (s *source) now() time.Time       { return time.Unix(0, s.clock.Load()) }
func (s *source) wait(d time.Duration) { s.clock.Add(int64(d)) }

// record is that of a call that begins now.
func (s *source) record(c sim.Call, lasts time.Duration) *call.Record {
	req, err := c.Request(sim.WithCall(context.Background(), c), sim.Origin)
	if err != nil {
		s.t.Fatal(err)
	}
	return s.observe(req, lasts)
}

func (s *source) observe(req *http.Request, lasts time.Duration) *call.Record {
	req.Header.Set("X-Api-Key", "secret")
	if resp, err := s.transport.RoundTrip(req); err == nil {
		_, _ = io.Copy(io.Discard, resp.Body)
		_ = resp.Body.Close()
	}
	r := <-s.made
	r.Time, r.Duration = r.Time.Add(lasts), lasts
	return r
}

// send makes a short call, and waits for its end.
func (s *source) send(p sim.Prompt, c sim.Call) (sim.Call, *call.Record) {
	s.calls++
	c.ID = s.calls
	p.Send(&c, &s.cache, s.now())
	r := s.record(c, 20*time.Millisecond)
	s.wait(30 * time.Millisecond)
	return c, r
}

// turn sends the prompt, and adds the answer and the tool's result to it.
func (s *source) turn(p *sim.Prompt, c sim.Call) *call.Record {
	c, r := s.send(*p, c)
	p.Hear(c)
	if c.StopReason == "tool_use" {
		p.Return(c, r.ID, 500)
	} else {
		p.Say("Go on.", 500)
	}
	return r
}

func answer(model sim.Model, stopReason string) sim.Call {
	c := sim.Call{Model: model, StopReason: stopReason, Attempts: []sim.Attempt{{Model: model, Usage: sim.Usage{Output: 100}}}}
	switch stopReason {
	case "tool_use":
		c.Content = sim.ToolCall
	case call.StopRefusal:
		c.Attempts[0].Category = "cyber"
	}
	return c
}

func failure(model sim.Model, f *sim.Failure) sim.Call { return sim.Call{Model: model, Failure: f} }

func opening(text string) sim.Prompt {
	p := sim.Prompt{System: "Be brief.", SystemTokens: 5000, Tools: []string{"read", "write"}}
	p.Say(text, 1000)
	return p
}

// relay gives a record the clues that the server would get from another process.
func relay(t testing.TB, r *call.Record) *call.Record {
	parsed, err := call.Parse(r.Time, maps.All(map[string]string{"id": r.ID, call.CluesField: r.Clues.Encode()}))
	if err != nil || parsed.Clues == nil {
		t.Fatal("the clues were lost on the way: ", err)
	}
	r.Clues = parsed.Clues
	return r
}

// linkAll changes the records in place.
func linkAll(t testing.TB, path string, records ...*call.Record) {
	passed := 0
	l := New(Config{Path: path, Next: func(*call.Record) { passed++ }})
	for _, r := range records {
		l.Add(r)
	}
	if err := l.Close(); err != nil || passed != len(records) {
		t.Fatalf("%d of %d records were passed on: %v", passed, len(records), err)
	}
}
