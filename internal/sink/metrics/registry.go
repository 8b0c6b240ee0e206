package metrics

import (
	"hash/maphash"
	"reflect"
	"runtime"
	"sync"
	"weak"

	"go.opentelemetry.io/otel/metric"
)

// A MeterProvider must have one recorder, however many transports use it. The provider keeps
// its recorder alive, by the callback. The registry must not, or it would keep every provider
// that was ever shut down, so it holds a hash of the one and a weak pointer to the other.
var (
	registryMu   sync.Mutex
	registry     = map[uint64]weak.Pointer[Recorder]{}
	registrySeed = maphash.MakeSeed()
)

// Of returns a provider's recorder, and makes it by config if there is none yet.
func Of(provider metric.MeterProvider, config Config) *Recorder {
	if !reflect.ValueOf(provider).Comparable() {
		return New(provider, config)
	}
	key := maphash.Comparable(registrySeed, provider)
	registryMu.Lock()
	defer registryMu.Unlock()
	if r := registry[key].Value(); r != nil && r.meterProvider == provider {
		return r
	}
	r := New(provider, config)
	r.meterProvider, registry[key] = provider, weak.Make(r)
	runtime.AddCleanup(r, forget, key)
	return r
}

func forget(key uint64) {
	registryMu.Lock()
	defer registryMu.Unlock()
	if registry[key].Value() == nil {
		delete(registry, key)
	}
}
