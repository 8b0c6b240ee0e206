package demo

import (
	"context"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/sim"
	"github.com/stopscope/stopscope/internal/sink/metrics"
	"github.com/stopscope/stopscope/internal/source/capture"
)

const (
	// As in the official SDKs.
	maxRetries = 2
	firstRetry = 500 * time.Millisecond

	timePerToken = 12 * time.Millisecond
	batchEvery   = 25 * time.Minute
	batchItems   = 300
	// swellPeriod is that of the slow rise and fall of traffic.
	swellPeriod = 47 * time.Minute
)

// A service is one simulated process. Only one goroutine at a time may play it.
type service struct {
	profile
	agenda
	meters    *meters
	transport http.RoundTripper
	random    *rand.Rand
	cache     sim.Cache
	born      time.Time
	phase     float64
	episodes  []episode
	// releases lists the episodes that have brought a release so far.
	releases []episode
}

func newService(ctx context.Context, cfg Config, p profile, seed uint64, born time.Time) (*service, error) {
	m, err := newMeters(ctx, cfg, p.job, born)
	if err != nil {
		return nil, err
	}
	s := &service{profile: p, meters: m, random: rand.New(rand.NewPCG(1, seed)), born: born, phase: float64(seed)}
	monitor := metrics.New(m.provider, metrics.Config{Now: s.now}).Declaring(Labels)
	watching := capture.Config{
		Monitor: func(string) call.Monitor { return monitor }, Job: p.job, Labels: Labels, Now: s.now,
	}
	if cfg.Sink != nil {
		watching.Sinks, watching.Identify = []call.Sink{cfg.Sink}, capture.Always
	}
	s.transport = capture.New(sim.Memory{Now: s.now}, watching)
	s.runUntil(born)
	for _, w := range p.workloads {
		w.Workspace = p.workspace
		s.keepCalling(w)
	}
	if p.batch != nil {
		s.keepReadingBatches()
	}
	return s, nil
}

func (s *service) playUntil(until time.Time, episodes []episode) {
	if gap := until.Sub(s.now()); gap > longestCatchUp {
		s.skip(gap - liveInterval)
	}
	s.episodes = episodes
	for _, e := range episodes {
		if e.job == s.job && e.batch != nil && !e.from.Before(s.now()) && e.from.Before(until) {
			s.after(e.from.Sub(s.now()), func() { s.readBatch(e.batch) })
		}
	}
	s.runUntil(until)
}

// swell goes from -1 to 1 and back.
func (s *service) swell() float64 {
	return math.Sin(s.phase + 2*math.Pi*float64(s.now().Sub(s.born))/float64(swellPeriod))
}

func (s *service) keepCalling(w workload) {
	minutes := s.random.ExpFloat64() * max(1, w.turns) / (w.perMinute * (1 + 0.2*s.swell()))
	s.after(time.Duration(minutes*float64(time.Minute)), func() {
		if !w.past || time.Since(s.now()) > 25*time.Minute { // Its alert looks back 20 minutes.
			s.call(w, s.newCaller(w), 0, false)
			s.keepCalling(w)
		}
	})
}

func (s *service) keepReadingBatches() {
	s.after(batchEvery, func() {
		s.readBatch(s.batch)
		s.keepReadingBatches()
	})
}

func (s *service) readBatch(items *sim.Mix) {
	if body := s.send(items.DrawBatch(s.random, batchItems), caller{feature: "classification", release: usualRelease}); body != nil {
		drain(body)
	}
}

// call makes one attempt, and then does what a caller on an official SDK would.
func (s *service) call(usual workload, by caller, retry int, afterRefusal bool) {
	w := usual
	for _, e := range s.episodes {
		if e.job == s.job && e.alter != nil && e.covers(s.now()) && (e.canary == 0 || by.release != usualRelease) {
			e.alter(&w)
		}
	}
	if afterRefusal {
		w.Model, w.Refused = *w.retryOn, w.RefusedAgain
	}
	c := w.Draw(s.random)
	c.Retry, c.Redeems, c.Limits = retry, afterRefusal && w.Model != usual.Model, s.limits(w)
	s.compose(&c, w, by)

	body := s.send(c, by)
	if body == nil || c.Rejected() {
		if body != nil {
			drain(body)
		}
		if retry < maxRetries && (body == nil || c.Failure.Retried()) {
			s.after(firstRetry<<retry, func() { s.call(usual, by, retry+1, afterRefusal) })
		}
		return
	}

	wait := time.Duration(float64(w.firstChunk) * math.Exp(0.4*s.random.NormFloat64()))
	if c.Stream {
		s.after(wait, func() { readOnce(body) })
	}
	s.after(wait+time.Duration(c.Output())*timePerToken, func() {
		if c.Break == sim.Canceled {
			_ = body.Close()
			return
		}
		drain(body)
		if c.Refused() && w.retryOn != nil && !afterRefusal {
			s.call(usual, by, 0, true)
		} else if w.turns > 0 && c.Failure == nil && c.Break == sim.Unbroken {
			if afterRefusal {
				usual.Model, usual.retryOn = w.Model, nil // The conversation stays with the model that answered.
			}
			s.goOn(usual, w, by, c)
		}
	})
}

// send returns nil if no response came. The transport has counted that, which is all that the demo wants of it.
func (s *service) send(c sim.Call, by caller) io.ReadCloser {
	req, err := s.request(c, by)
	if err != nil {
		return nil
	}
	resp, err := s.transport.RoundTrip(req)
	if err != nil {
		return nil
	}
	return resp.Body
}

func (s *service) limits(w workload) []sim.Limit {
	left := func(resource string, limit int, weight float64) sim.Limit {
		share := math.Pow(w.headroom*(1-0.1*s.swell()+0.02*s.random.Float64()), weight)
		return sim.Limit{Resource: resource, Limit: limit, Remaining: min(limit, int(share*float64(limit)))}
	}
	return []sim.Limit{left("requests", 4000, 0.3), left("input-tokens", 2_000_000, 1), left("output-tokens", 400_000, 0.6)}
}

func readOnce(body io.Reader) {
	_, _ = body.Read(make([]byte, 2048))
}

func drain(body io.ReadCloser) {
	_, _ = io.Copy(io.Discard, body)
	_ = body.Close()
}
