package otlp

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploggrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploghttp"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/sink/queue"
)

const (
	recordInterval = 500 * time.Millisecond
	// recordBatch makes a request of about 400 kB, a tenth of what gRPC takes.
	recordBatch = 512
)

// RecordsConfig describes a [Records].
type RecordsConfig struct {
	// Resource gives a record its job and version, if it has no job.
	Resource *resource.Resource
	User     call.UserPolicy
	// Capacity is how many records may wait, and has a default.
	Capacity int
	// OnDrop may be nil.
	OnDrop func(calls int64)
}

// Records is a call.Sink that sends each record as an OTLP log. The SDK's own batch processor would
// encode inside the call, drop failed calls as readily as healthy ones, and lose a batch that the receiver missed.
type Records struct {
	*queue.Queue
	exporter sdklog.Exporter
	encoder  *encoder
	// delivered counts the calls that have arrived. A batch that is given up takes no numbers, since its loss is reported.
	delivered int64
}

// NewRecords returns nil unless OTEL_LOGS_EXPORTER names otlp and an endpoint is set.
func NewRecords(ctx context.Context, config RecordsConfig) (*Records, error) {
	if !logsSignal.enabled() {
		return nil, nil
	}
	proto, err := logsSignal.protocol()
	if err == nil {
		err = logsSignal.checkEndpoint(proto)
	}
	if err != nil {
		return nil, err
	}
	r := &Records{encoder: newEncoder(config.Resource)}
	// The queue does the retrying.
	if proto == protocolGRPC {
		r.exporter, err = otlploggrpc.New(ctx, otlploggrpc.WithRetry(otlploggrpc.RetryConfig{}))
	} else {
		r.exporter, err = otlploghttp.New(ctx, otlploghttp.WithRetry(otlploghttp.RetryConfig{}))
	}
	if err != nil {
		return nil, err
	}
	r.Queue = queue.New(queue.Config{
		Write: r.send, Interval: recordInterval, BatchSize: recordBatch, Capacity: config.Capacity, User: config.User, OnDrop: config.OnDrop,
		Name: "the OTLP endpoint", Warn: func(sentence string) { otel.Handle(errors.New("stopscope: " + sentence)) },
	})
	return r, nil
}

func (r *Records) send(ctx context.Context, batch call.Batch) error {
	err := r.exporter.Export(ctx, r.encoder.encode(batch, r.delivered))
	if err == nil {
		r.delivered += int64(len(batch.Calls))
		return nil
	}
	sent := int64(len(batch.Calls) + len(batch.Drops))
	rejected, final := rejectedOf(sent, err)
	if !final {
		return queue.Throttle{Cause: err, Delay: retryAfter(err), Outage: isOutage(err)}
	}
	if rejected < sent {
		r.delivered += int64(len(batch.Calls))
	}
	if rejected > 0 {
		return queue.Rejection{Records: rejected, Cause: err}
	}
	otel.Handle(err) // A warning: all were taken.
	return nil
}

// Shutdown sends what is waiting, even if the context is already done, and tries for 5 s at most.
func (r *Records) Shutdown(ctx context.Context) error {
	ctx, cancel := flushContext(ctx)
	defer cancel()
	return r.Drain(ctx)
}

// Drain is Shutdown that tries until ctx is done.
func (r *Records) Drain(ctx context.Context) error {
	return errors.Join(r.Close(ctx), r.exporter.Shutdown(context.WithoutCancel(ctx)))
}
