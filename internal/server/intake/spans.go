package intake

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/intake/otlphttp"
	"github.com/stopscope/stopscope/internal/source/spans"
)

// SpanHandler serves POST /v1/traces.
func (in *Intake) SpanHandler(reader spans.Reader, onRefusal func(error)) http.Handler {
	return otlphttp.Signal[ptraceotlp.ExportRequest]{
		Layout: &tracepb.TracesData{}, NewRequest: ptraceotlp.NewExportRequest, OnRefusal: onRefusal,
		Store: func(ctx context.Context, req ptraceotlp.ExportRequest) (otlphttp.Message, error) {
			return ptraceotlp.NewExportResponse(), in.Take(ctx, call.Batch{Calls: reader.Read(req.Traces(), time.Now())})
		},
	}.Handler()
}

// awaitWireBriefly covers the time that a healthy proxy takes to send a record.
const awaitWireBriefly = 3 * time.Second

// spanWait is worth it, because only the wire's record can tell a spend limit from a bad request.
func (j *joiner) spanWait(span *call.Record) time.Duration {
	switch {
	case j.seenOnWire(span):
		return 0
	case j.TracedJobs.Has(span.Job):
		return awaitWire
	}
	return awaitWireBriefly
}

// A span has no request id on a cloud platform, or when no response came. The SDK passes its trace id on to the wire, though,
// so within one trace and model each such span is paired with one of the wire's records, whichever comes first.

func isAnonymousSpan(r *call.Record) bool { return r.Source == call.FromSpans && r.RequestID == "" }

// traceKey keeps a span that failed from standing for a call that was answered.
func traceKey(r *call.Record) string {
	return r.TraceID + r.Model.Name + strconv.FormatBool(r.Outcome == call.Completed)
}

// paired notes that a span has found the wire's record by its request id, which no other span may then claim.
func (j *joiner) paired(span *call.Record) {
	if unpaired, _ := j.Unpaired.Get(traceKey(span)); span.Source == call.FromSpans && unpaired > 0 {
		j.Unpaired.Put(traceKey(span), unpaired-1)
	}
}

// pairs reports whether the call has been counted from the other source.
func (j *joiner) pairs(r *call.Record) bool {
	if r.TraceID == "" {
		return false
	}
	unpaired, _ := j.Unpaired.Get(traceKey(r))
	if IsReport(r) {
		j.Unpaired.Put(traceKey(r), unpaired-1)
		return unpaired > 0
	}
	j.Unpaired.Put(traceKey(r), unpaired+1)
	j.TracedJobs.Put(r.Job, true)
	return unpaired < 0
}
