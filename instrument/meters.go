package instrument

import (
	"reflect"
	"runtime"
	"sync"
	"sync/atomic"
	"weak"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/sink/metrics"
	"github.com/stopscope/stopscope/internal/source/capture"
)

// meters finds where a transport counts: in a given MeterProvider, or in whichever is the global one.
type meters struct {
	// given is nil to follow the global provider.
	given  metric.MeterProvider
	labels []string
	latest atomic.Pointer[binding]
}

type binding struct {
	provider metric.MeterProvider
	monitor  call.Monitor
	group    *capture.Group
}

func newMeters(given metric.MeterProvider, labels []string) *meters {
	m := &meters{labels: labels}
	if given != nil && !isPlaceholder(given) {
		m.given = given
	}
	m.current() // The process reports itself before its first call.
	return m
}

func (m *meters) current() *binding {
	latest, provider := m.latest.Load(), m.given
	if provider == nil {
		provider = otel.GetMeterProvider()
	}
	if latest != nil && (m.given != nil || same(provider, latest.provider)) {
		return latest
	}
	target := provider
	if isPlaceholder(provider) {
		// It drops what is added now, but would later pass on the tokens, which are observed at collection.
		target = noop.NewMeterProvider()
	}
	recorder := metrics.Of(target, metrics.Config{})
	latest = &binding{provider, recorder.Declaring(m.labels), groupOf(recorder)}
	m.latest.Store(latest)
	return latest
}

// same takes two providers of one type that cannot be compared for the same.
func same(a, b metric.MeterProvider) bool {
	return reflect.TypeOf(a) == reflect.TypeOf(b) && (!reflect.ValueOf(a).Comparable() || a == b)
}

// isPlaceholder recognises what otel.GetMeterProvider returns until a provider is set.
func isPlaceholder(provider metric.MeterProvider) bool {
	t := reflect.TypeOf(provider)
	return t.Kind() == reflect.Pointer && t.Elem().PkgPath() == "go.opentelemetry.io/otel/internal/global"
}

var groups sync.Map // weak.Pointer[metrics.Recorder] → *capture.Group

// groupOf returns what the transports of one recorder share, for as long as that lives.
func groupOf(recorder *metrics.Recorder) *capture.Group {
	key := weak.Make(recorder)
	group, known := groups.LoadOrStore(key, &capture.Group{})
	if !known {
		runtime.AddCleanup(recorder, func(key weak.Pointer[metrics.Recorder]) { groups.Delete(key) }, key)
	}
	return group.(*capture.Group)
}
