package metrics

import (
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/pricing"
	"github.com/stopscope/stopscope/internal/wire"
)

const (
	// rateLimitLife is twice the time in which the API refills a limit.
	rateLimitLife = 2 * time.Minute
	// maxRateLimitKeys times the number of resources stays under the SDK's limit on series.
	maxRateLimitKeys = 200
)

type limitKey struct{ provider, model, workspace string }

type limitReading struct {
	limits wire.RateLimits
	seen   [len(wire.RateLimits{})]time.Time
}

type rateLimits struct {
	mu     sync.Mutex
	latest map[limitKey]*limitReading
	now    func() time.Time
}

// RateLimits keeps the limits that a response's headers gave. now is the clock by which they go stale.
func (r *Recorder) RateLimits(o *Origin, prices *pricing.Table, asked, workspace string, limits *wire.RateLimits, now func() time.Time) {
	key := limitKey{o.provider, r.model(prices, o.provider, asked, unproven).name, r.bound(r.workspace, workspace)}
	if !r.rateLimits.keep(key, limits, now) {
		r.overflowed(overflowSeries)
	}
}

func (rl *rateLimits) keep(key limitKey, limits *wire.RateLimits, now func() time.Time) bool {
	at := now()
	rl.mu.Lock()
	defer rl.mu.Unlock()
	reading := rl.latest[key]
	if reading == nil {
		if len(rl.latest) == maxRateLimitKeys {
			return false
		}
		reading = &limitReading{}
		rl.latest[key] = reading
	}
	rl.now = now
	for i := range limits {
		if l := &limits[i]; l.Resource != "" && len(l.Limit)+len(l.Remaining) <= catalog.MaxValueLength {
			reading.limits[i], reading.seen[i] = *l, at
		}
	}
	return true
}

func (rl *rateLimits) observe(o metric.Observer, limit, remaining metric.Int64Observable) {
	rl.mu.Lock()
	defer rl.mu.Unlock()
	for key, reading := range rl.latest {
		now, fresh := rl.now(), false
		for i, l := range reading.limits {
			if l.Resource == "" || now.Sub(reading.seen[i]) > rateLimitLife {
				continue
			}
			fresh = true
			labels := key.labels(l.Resource)
			if n, ok := wire.Number(l.Limit); ok {
				o.ObserveInt64(limit, n, labels)
			}
			if n, ok := wire.Number(l.Remaining); ok {
				o.ObserveInt64(remaining, n, labels)
			}
		}
		if !fresh {
			delete(rl.latest, key)
		}
	}
}

func (k limitKey) labels(resource string) metric.ObserveOption {
	labels := []attribute.KeyValue{
		attribute.String(catalog.Provider.Name, k.provider),
		attribute.String(catalog.Model.Name, k.model),
		attribute.String(catalog.Resource.Name, resource),
	}
	if k.workspace != "" {
		labels = append(labels, attribute.String(catalog.Workspace.Name, k.workspace))
	}
	return metric.WithAttributes(labels...)
}
