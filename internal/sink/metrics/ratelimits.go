package metrics

import (
	"slices"
	"strconv"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
)

const (
	// rateLimitLife is twice the time in which the API refills a limit.
	rateLimitLife = 2 * time.Minute
	// maxResources is above the number of limits that one response can report.
	maxResources = 12
)

type limitKey struct{ provider, model, workspace string }

type limitReading struct {
	call.Headroom
	seen time.Time
}

type rateLimits struct {
	now     func() time.Time
	maxKeys int

	mu     sync.Mutex
	latest map[limitKey]*[]limitReading
}

// RateLimits implements call.Monitor.
func (r *Recorder) RateLimits(provider string, model call.Model, workspace string, limits []call.Headroom) {
	key := limitKey{r.bound(r.provider, provider), r.model(model, unproven).name, r.bound(r.workspace, workspace)}
	if !r.rateLimits.keep(key, limits) {
		r.Overflowed(overflowSeries)
	}
}

func (rl *rateLimits) keep(key limitKey, limits []call.Headroom) bool {
	at := rl.now()
	rl.mu.Lock()
	defer rl.mu.Unlock()
	readings := rl.latest[key]
	if readings == nil {
		if len(rl.latest) == rl.maxKeys {
			return false
		}
		readings = new([]limitReading)
		rl.latest[key] = readings
	}
	for _, l := range limits {
		if l.Resource == "" || len(l.Limit)+len(l.Remaining) > catalog.MaxValueLength {
			continue
		}
		if i := slices.IndexFunc(*readings, func(old limitReading) bool { return old.Resource == l.Resource }); i >= 0 {
			(*readings)[i] = limitReading{l, at}
		} else {
			*readings = append(*readings, limitReading{l, at})
		}
	}
	return true
}

func (rl *rateLimits) observe(o metric.Observer, limit, remaining metric.Int64Observable) {
	rl.mu.Lock()
	defer rl.mu.Unlock()
	for key, readings := range rl.latest {
		now := rl.now()
		*readings = slices.DeleteFunc(*readings, func(l limitReading) bool { return now.Sub(l.seen) > rateLimitLife })
		if len(*readings) == 0 {
			delete(rl.latest, key)
		}
		for _, l := range *readings {
			labels := key.labels(l.Resource)
			if n, err := strconv.ParseUint(l.Limit, 10, 63); err == nil {
				o.ObserveInt64(limit, int64(n), labels)
			}
			if n, err := strconv.ParseUint(l.Remaining, 10, 63); err == nil {
				o.ObserveInt64(remaining, int64(n), labels)
			}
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
