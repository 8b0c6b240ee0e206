package capture

import (
	"cmp"
	"context"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/identity"
	"github.com/stopscope/stopscope/internal/outcome"
	"github.com/stopscope/stopscope/internal/panics"
)

// finish makes the attempt's record and delivers it, unless the attempt is over already.
func (a *attempt) finish(ending outcome.Ending) {
	if !a.drop() {
		return
	}
	defer survive(a.monitor)
	r, config := &a.record, &a.transport.config
	a.describe(r, a.labels[:0])
	r.Time, r.Retry, r.Attempts = config.Now(), a.retry, a.attempts[:0]
	r.Duration = r.Time.Sub(a.start)
	if a.response.Streamed() {
		r.FirstChunk = time.Duration(a.firstChunk.Load())
	}
	if a.identify {
		r.ID = call.NewID(r.Time)
	}
	message := a.response.Message()
	message.ResolveAlias(&a.head, a.asked())
	a.followsRefusal = a.followsRefusal || a.group.refusalTokens.has(a.request.parsed().ResumptionToken())
	config.Exchange(r, outcome.Exchange{
		Operation: a.route.Operation, Asked: a.asked(), MarkedFallback: a.followsRefusal,
		Head: a.head, Message: message, Ending: ending, Regional: a.route.Regional, GovCloud: a.route.GovCloud,
	})
	if message.RefusalToken != 0 {
		a.group.refusalTokens.add(message.RefusalToken, r.Time)
	}
	if r.BatchID != "" {
		a.group.creators.add(r)
	}
	if body := a.request.parsed(); a.identify && body != nil && a.route.Operation == call.OpMessages {
		r.Clues = body.Clues(a.secret, &r.Caller, &message.Clues)
	}
	r.Stalled = r.Outcome == call.Canceled && a.keptWaiting(r.Duration)
	if message.Clipped {
		a.monitor.StoppedReading(faultEntries)
	}
	if a.counts(r, message.Model) {
		if a.conversation != "" {
			a.group.refusals.note(a.conversation, a.original.ContentLength, r, a.followsRefusal)
		}
		a.deliver(r, a.monitor)
	}
	*a.scratch = scratch{}
	scratches.Put(a.scratch)
}

// describe fills in what the request says: where it went, and who made it. The request must have been stopped.
func (a *attempt) describe(r *call.Record, labelRoom []call.Label) {
	r.Source, r.Provider, r.Caller = a.transport.config.Source, a.route.Provider, a.caller
	if span := trace.SpanContextFromContext(a.Context); span.HasTraceID() {
		r.TraceID = span.TraceID().String()
	}
	var clipped bool
	if r.Labels, clipped = appendLabels(a.Context, labelRoom, a.transport.config.Labels); clipped && a.identify {
		a.monitor.StoppedReading("labels")
	}
	if body := a.request.parsed(); a.identify && body != nil {
		user, session := body.UserAndSession()
		r.User, r.Session, r.Prompt = cmp.Or(r.User, call.CleanText(user)), cmp.Or(r.Session, call.CleanText(session)), body.Prompt
		r.Tools = body.Tools
	}
}

// readCaller takes what the context and the headers say, while the caller may not change them.
func (a *attempt) readCaller() {
	c, config := *callerOf(a.Context), &a.transport.config
	if c.Job == "" {
		c.Job, c.Version = config.Job, cmp.Or(c.Version, config.Version)
	}
	a.caller.Job = call.CleanText(c.Job)
	if !a.identify {
		return
	}
	header := a.original.Header
	if a.caller.Key = c.Key; c.Key == "" {
		a.caller.Key = identity.KeyOf(header)
	}
	a.caller.Version, a.caller.User = call.CleanText(c.Version), call.CleanText(c.User)
	a.caller.Session = call.CleanText(cmp.Or(c.Session, identity.SessionOf(header)))
	a.secret = identity.SecretOf(header, config.Secret)
	a.caller.Client = call.CleanText(identity.ClientOf(header))
}

// deliver takes the monitor of the record's job.
func (a *attempt) deliver(r *call.Record, monitor call.Monitor) {
	deliverTo(a.Context, monitor, r, monitor)
	for _, sink := range a.transport.config.Sinks {
		deliverTo(a.Context, sink, r, monitor)
	}
}

// deliverTo keeps one sink's fault from the others.
func deliverTo(ctx context.Context, sink call.Sink, r *call.Record, monitor call.Monitor) {
	defer survive(monitor)
	sink.Record(ctx, r)
}

// survive keeps a fault in the observer from reaching the caller. Defer it.
func survive(monitor call.Monitor) {
	if value := recover(); value != nil {
		defer func() { _ = recover() }() // The fault may be in the monitor itself.
		_ = panics.Report(value)
		monitor.StoppedReading(faultPanic)
	}
}
