// Package jobs gives each service that calls through the exporter a MeterProvider of its own.
// Its metrics are then those that it would send itself, and it cannot use up another's labels.
package jobs

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/exemplar"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/sink/metrics"
)

// idleAfter is how long a job must go without a call before a new one may take its place.
const idleAfter = time.Hour

// Config says how a job's metrics leave the process.
type Config struct {
	// Own is the exporter's job, which has the calls that name none.
	Own string
	// Open returns the resource and the readers of a job's provider, and what to do once that is shut down.
	Open func(job string) (options []sdkmetric.Option, closed func(), err error)
	// Labels names the labels that the user declared.
	Labels []string
}

// A Set holds the jobs.
type Set struct {
	config Config
	own    *job
	budget metrics.Budget
	// reserved holds the jobs that the cap does not apply to.
	reserved atomic.Pointer[[]string]

	mu       sync.RWMutex
	byName   map[string]*job
	retiring sync.WaitGroup
}

type job struct {
	provider *sdkmetric.MeterProvider
	recorder *metrics.Recorder
	monitor  call.Monitor
	closed   func()
	// usedAt is in Unix seconds.
	usedAt atomic.Int64
}

// New starts the exporter's own job.
func New(config Config) (*Set, error) {
	s := &Set{config: config}
	s.reserved.Store(new([]string))
	var err error
	s.own, err = s.open(config.Own)
	s.byName = map[string]*job{config.Own: s.own}
	return s, err
}

// oneExemplar replaces the SDK's default for a counter, which is room for one on each processor, in every series.
var oneExemplar = sdkmetric.NewView(sdkmetric.Instrument{Kind: sdkmetric.InstrumentKindCounter}, sdkmetric.Stream{
	ExemplarReservoirProviderSelector: func(sdkmetric.Aggregation) exemplar.ReservoirProvider { return exemplar.FixedSizeReservoirProvider(1) },
})

func (s *Set) open(name string) (*job, error) {
	options, closed, err := s.config.Open(name)
	if err != nil {
		return nil, err
	}
	options = append(options, sdkmetric.WithCardinalityLimit(metrics.RaisedSeriesLimit), sdkmetric.WithView(oneExemplar))
	j := &job{closed: closed, provider: sdkmetric.NewMeterProvider(options...)}
	j.recorder = metrics.New(j.provider, metrics.Config{SeriesLimit: metrics.RaisedSeriesLimit, Budget: &s.budget})
	j.monitor = j.recorder.Declaring(s.config.Labels)
	return j, nil
}

// Provider is that of the exporter's own job.
func (s *Set) Provider() *sdkmetric.MeterProvider { return s.own.provider }

// Reserve names the jobs that always have room.
func (s *Set) Reserve(names []string) { s.reserved.Store(&names) }

// Monitor returns what counts a job's calls. A job that there is no room for counts as "other".
func (s *Set) Monitor(name string) call.Monitor { return s.counting(name).monitor }

// CountTurn counts what linking found in a record, and nothing else of it.
func (s *Set) CountTurn(ctx context.Context, r *call.Record) {
	s.counting(r.Job).recorder.CountTurn(ctx, r, s.config.Labels)
}

func (s *Set) counting(name string) *job {
	if name == "" || name == s.config.Own {
		return s.own
	}
	j := s.find(name)
	if j == nil {
		s.own.recorder.Overflowed("job")
		j = s.find(catalog.Other)
	}
	return cmp.Or(j, s.own)
}

func (s *Set) find(name string) *job {
	now := time.Now().Unix()
	s.mu.RLock()
	j := s.byName[name]
	if j != nil {
		j.usedAt.Store(now)
	}
	s.mu.RUnlock()
	if j != nil || !metrics.FitForLabel(name) {
		return j
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if j = s.byName[name]; j != nil || s.byName == nil || !s.exempt(name) && !s.makeRoom(now) {
		return j
	}
	name = strings.Clone(name) // It may be a slice of something much larger.
	j, err := s.open(name)
	if err != nil {
		otel.Handle(err)
		return nil
	}
	j.usedAt.Store(now)
	s.byName[name] = j
	return j
}

func (s *Set) exempt(name string) bool {
	return name == s.config.Own || name == catalog.Other || slices.Contains(*s.reserved.Load(), name)
}

// makeRoom retires the job that has been idle longest, if the set is full.
func (s *Set) makeRoom(now int64) bool {
	capped, idlest, since := 0, "", now-int64(idleAfter.Seconds())
	for name, j := range s.byName {
		if s.exempt(name) {
			continue
		}
		if capped++; j.usedAt.Load() <= since && !j.recorder.Busy() {
			idlest, since = name, j.usedAt.Load()
		}
	}
	if capped < catalog.MaxJobs {
		return true
	}
	if idlest == "" {
		return false
	}
	retired := s.byName[idlest]
	delete(s.byName, idlest)
	s.retiring.Go(func() { _ = retired.shutdown(context.Background()) }) // It has had nothing new to export for an hour.
	return true
}

func (j *job) shutdown(ctx context.Context) error {
	defer j.closed()
	defer j.recorder.Release()
	return j.provider.Shutdown(ctx)
}

// Flush exports every job's metrics now.
func (s *Set) Flush(ctx context.Context) error {
	s.mu.RLock()
	all := slices.Collect(maps.Values(s.byName))
	s.mu.RUnlock()
	return together(all, func(j *job) error { return j.provider.ForceFlush(ctx) })
}

// Shutdown exports every job's metrics for the last time.
func (s *Set) Shutdown(ctx context.Context) error {
	s.mu.Lock()
	all := slices.Collect(maps.Values(s.byName))
	s.byName = nil
	s.mu.Unlock()
	defer s.retiring.Wait()
	return together(all, func(j *job) error { return j.shutdown(ctx) })
}

// together keeps a dead receiver from costing each job its own timeout. Their errors are then alike, so it returns one.
func together(all []*job, do func(*job) error) error {
	errs := make([]error, len(all))
	var working sync.WaitGroup
	for i, j := range all {
		working.Go(func() { errs[i] = do(j) })
	}
	working.Wait()
	return cmp.Or(errs...)
}
