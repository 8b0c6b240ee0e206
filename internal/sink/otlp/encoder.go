package otlp

import (
	"cmp"
	"context"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/log"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	"go.opentelemetry.io/otel/sdk/resource"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
)

// maxLoggers is far more than the releases that run at once. Past it they are made afresh.
const maxLoggers = 1000

// An encoder turns records into the SDK's, each under a resource that names its own job and version.
// Only a LoggerProvider can give a log record its resource, so the encoder is the processor of one for each.
type encoder struct {
	base    *resource.Resource
	own     release
	sender  string
	loggers map[release]log.Logger
	out     []sdklog.Record
}

type release struct{ job, version string }

func newEncoder(base *resource.Resource) *encoder {
	job, version := JobOf(base)
	base = withoutFieldNames(base)
	return &encoder{base: base, sender: call.NewID(time.Now()), own: release{call.CleanText(job), call.CleanText(version)}, loggers: map[release]log.Logger{}}
}

// withoutFieldNames blanks a resource's attributes such as version or user, since VictoriaLogs puts them
// among a record's own. Merely left out, they would come back from OTEL_RESOURCE_ATTRIBUTES.
func withoutFieldNames(res *resource.Resource) *resource.Resource {
	attributes := res.Attributes()
	for _, kv := range slices.Concat(attributes, resource.Environment().Attributes()) {
		if _, isField := call.FieldNamed(string(kv.Key)); isField {
			attributes = append(attributes, kv.Key.String(""))
		}
	}
	return resource.NewWithAttributes(res.SchemaURL(), attributes...)
}

// encode numbers the calls from first.
func (e *encoder) encode(batch call.Batch, first int64) []sdklog.Record {
	e.out = make([]sdklog.Record, 0, len(batch.Calls)+len(batch.Drops))
	var attributes []attribute.KeyValue
	for i, r := range batch.Calls {
		if r.Job == "" {
			r.Job, r.Version = e.own.job, cmp.Or(r.Version, e.own.version)
		}
		ctx, severity := context.Background(), log.SeverityInfo
		if id, err := trace.TraceIDFromHex(r.TraceID); err == nil {
			ctx = trace.ContextWithSpanContext(ctx, trace.NewSpanContext(trace.SpanContextConfig{TraceID: id}))
		}
		if !r.Healthy() {
			severity = log.SeverityWarn
		}
		attributes = append(appendFields(attributes[:0], r), attribute.String(call.SenderAttribute, e.sender), attribute.Int64(call.SequenceAttribute, first+int64(i)))
		e.logger(release{r.Job, r.Version}).Emit(ctx, event(call.CallEvent, r.Time, severity, attributes...))
	}
	for _, d := range batch.Drops {
		e.logger(e.own).Emit(context.Background(), event(call.DropEvent, d.Last, log.SeverityWarn,
			attribute.String("id", d.ID), attribute.Int64("calls", d.Calls), attribute.Int64("span_ms", d.SpanMS())))
	}
	out := e.out
	e.out = nil
	return out
}

func appendFields(attributes []attribute.KeyValue, r *call.Record) []attribute.KeyValue {
	for _, f := range call.Fields {
		switch {
		case f.IsZero(r):
		case f.Kind == call.Text:
			attributes = append(attributes, attribute.String(f.Name, f.Text(r)))
		case f.Kind == call.Integer:
			attributes = append(attributes, attribute.Int64(f.Name, int64(f.Number(r))))
		case f.Kind == call.Decimal:
			attributes = append(attributes, attribute.Float64(f.Name, f.Number(r)))
		default:
			attributes = append(attributes, attribute.Bool(f.Name, true))
		}
	}
	for _, l := range r.Labels {
		attributes = append(attributes, attribute.String(call.LabelPrefix+l.Name, l.Value))
	}
	if r.Clues != nil {
		attributes = append(attributes, attribute.String(call.CluesField, r.Clues.Encode()))
	}
	if attempts := r.FlatAttempts(); attempts != "" {
		attributes = append(attributes, attribute.String("attempts", attempts))
	}
	return attributes
}

func event(name string, at time.Time, severity log.Severity, attributes ...attribute.KeyValue) (record log.Record) {
	record.SetEventName(name)
	record.SetBody(attribute.StringValue(name))
	record.SetTimestamp(at)
	record.SetSeverity(severity)
	record.AddAttributes(attributes...)
	return record
}

func (e *encoder) logger(of release) log.Logger {
	if logger, ok := e.loggers[of]; ok {
		return logger
	}
	if len(e.loggers) == maxLoggers {
		clear(e.loggers)
	}
	res := e.base
	if of != e.own {
		// An empty version is needed too, or OTEL_RESOURCE_ATTRIBUTES would lend the caller this process's.
		res = resource.NewWithAttributes(res.SchemaURL(), append(CallerResource(res, of.job).Attributes(), semconv.ServiceVersion(of.version))...)
	}
	// A limit that was set for the program's other logs would cut a record's attempts in half.
	provider := sdklog.NewLoggerProvider(sdklog.WithResource(res), sdklog.WithProcessor(e),
		sdklog.WithAttributeCountLimit(-1), sdklog.WithAttributeValueLengthLimit(-1), sdklog.WithAllowKeyDuplication())
	e.loggers[of] = provider.Logger(catalog.Scope)
	return e.loggers[of]
}

func (e *encoder) OnEmit(_ context.Context, record *sdklog.Record) error {
	e.out = append(e.out, record.Clone())
	return nil
}

func (*encoder) Enabled(context.Context, sdklog.EnabledParameters) bool { return true }
func (*encoder) Shutdown(context.Context) error                         { return nil }
func (*encoder) ForceFlush(context.Context) error                       { return nil }
