package otlp

import (
	"context"
	"crypto/rand"
	"strings"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/stopscope/stopscope/internal/catalog"
)

// JobOf returns the job label that Prometheus gives a resource's metrics, and the service's version.
func JobOf(res *resource.Resource) (job, version string) {
	name, _ := res.Set().Value(semconv.ServiceNameKey)
	if namespace, ok := res.Set().Value(semconv.ServiceNamespaceKey); ok {
		job = namespace.AsString() + "/"
	}
	release, _ := res.Set().Value(semconv.ServiceVersionKey)
	return job + name.AsString(), release.AsString()
}

// CallerResource describes a service whose calls this process counts. A random instance
// id gets a new ending, since a job that has been retired and comes back starts from zero.
func CallerResource(own *resource.Resource, job string) *resource.Resource {
	kept, _ := own.Set().Filter(func(kv attribute.KeyValue) bool {
		return kv.Key != semconv.ServiceNamespaceKey && kv.Key != semconv.ServiceVersionKey
	})
	attributes := append(kept.ToSlice(), semconv.ServiceName(job)) // The last value of a key wins.
	if id, _ := kept.Value(semconv.ServiceInstanceIDKey); strings.HasPrefix(id.AsString(), catalog.RandomInstance) {
		attributes = append(attributes, semconv.ServiceInstanceID(id.AsString()+catalog.CallerSeparator+rand.Text()[:8]))
	}
	return resource.NewWithAttributes(own.SchemaURL(), attributes...)
}

// A Connection is one OTLP exporter that several MeterProviders send through.
type Connection struct {
	exporter sdkmetric.Exporter
	interval time.Duration
	readers  atomic.Int32
	own      atomic.Pointer[sender]
}

// Connect returns nil when export is not turned on.
func Connect(ctx context.Context) (*Connection, error) {
	if !metricsSignal.enabled() {
		return nil, nil
	}
	every, err := interval()
	if err != nil {
		return nil, err
	}
	exporter, err := newExporter(ctx)
	if err != nil {
		return nil, err
	}
	return &Connection{exporter: exporter, interval: every}, nil
}

// OwnReader is for the process's own provider. As a Producer it gives the count of its failed exports, which it also sends.
func (c *Connection) OwnReader() interface {
	sdkmetric.Reader
	sdkmetric.Producer
} {
	out := c.sender()
	c.own.Store(out)
	return &reader{sdkmetric.NewPeriodicReader(out, sdkmetric.WithInterval(c.interval), sdkmetric.WithProducer(out)), out}
}

// CallerReader is for another job's provider. It reports no failures, or one dead receiver would raise an alert for each job.
func (c *Connection) CallerReader() sdkmetric.Reader {
	out := c.sender()
	return &reader{sdkmetric.NewPeriodicReader(out, sdkmetric.WithInterval(c.interval)), out}
}

// FailingSince is when the process's own exports began to fail, or zero if the last one worked.
func (c *Connection) FailingSince() time.Time {
	if out := c.own.Load(); out != nil {
		if since := out.failingSince.Load(); since != nil {
			return *since
		}
	}
	return time.Time{}
}

func (c *Connection) sender() *sender {
	c.readers.Add(1)
	return &sender{Exporter: WithZeros(&heeding{Exporter: sharedExporter{c.exporter, &c.readers}}), start: time.Now()}
}

// A sharedExporter closes when its last reader does.
type sharedExporter struct {
	sdkmetric.Exporter
	readers *atomic.Int32
}

func (s sharedExporter) Shutdown(ctx context.Context) error {
	if s.readers.Add(-1) > 0 {
		return nil
	}
	return s.Exporter.Shutdown(ctx)
}
