package calllog

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"iter"
	"net/http"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	logspb "go.opentelemetry.io/proto/otlp/logs/v1"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/intake/otlphttp"
)

// maxAhead is how far a sender's clock may be ahead of this one.
const maxAhead = time.Hour

// A Receiver takes OTLP logs. Stopscope's records go to the log alone: their sender has counted them in its own metrics.
type Receiver struct {
	// Log is nil when none is kept.
	Log *Log
	// OnOther, if set, is shown every other log record, which is valid until it returns. None of those is stored.
	OnOther func(context.Context, pcommon.Resource, plog.LogRecord)
	// OnCall, if set, is shown each of Stopscope's records.
	OnCall call.SinkFunc
	// OnRefusal is told of a request that was turned away, in whole or in part.
	OnRefusal func(error)
}

// Handler serves POST /v1/logs.
func (rc Receiver) Handler() http.Handler {
	return otlphttp.Signal[plogotlp.ExportRequest]{
		Layout: &logspb.LogsData{}, NewRequest: plogotlp.NewExportRequest, Store: rc.receive, OnRefusal: rc.OnRefusal,
	}.Handler()
}

func (rc Receiver) receive(ctx context.Context, req plogotlp.ExportRequest) (otlphttp.Message, error) {
	var batch call.Batch
	var rejected int64
	var why error
	lost := call.Drop{ID: rand.Text()}
	for resource, record := range logRecords(req.Logs()) {
		if err := rc.add(&batch, resource, record); err != nil {
			rejected, why = rejected+1, cmp.Or(why, err)
			if eventOf(record) == call.CallEvent {
				lost.Add(likelyTime(record))
			}
		}
	}
	// The sender may never hear of it, or be unable to say so: its count of drops has the same wrong clock.
	if lost.Calls > 0 && rc.Log != nil {
		batch.Drops = append(batch.Drops, lost)
	}
	if len(batch.Calls)+len(batch.Drops) > 0 {
		if err := rc.Log.Write(ctx, batch); err != nil {
			return nil, errors.New("the call log cannot be written now")
		}
	}
	for i := 0; rc.OnCall != nil && i < len(batch.Calls); i++ {
		rc.OnCall(ctx, batch.Calls[i])
	}
	// These come after the write, which may fail and have the request sent again.
	for resource, record := range logRecords(req.Logs()) {
		if rc.OnOther != nil && eventOf(record) == "" {
			rc.OnOther(ctx, resource, record)
		}
	}
	resp := plogotlp.NewExportResponse()
	if why != nil {
		rc.OnRefusal(why)
		resp.PartialSuccess().SetRejectedLogRecords(rejected)
		resp.PartialSuccess().SetErrorMessage(why.Error())
	}
	return resp, nil
}

func likelyTime(record plog.LogRecord) time.Time {
	if at := record.Timestamp().AsTime(); at.After(earliest) && time.Until(at) < 0 {
		return at
	}
	return time.Now()
}

func logRecords(logs plog.Logs) iter.Seq2[pcommon.Resource, plog.LogRecord] {
	return func(yield func(pcommon.Resource, plog.LogRecord) bool) {
		for _, resource := range logs.ResourceLogs().All() {
			for _, scope := range resource.ScopeLogs().All() {
				for _, record := range scope.LogRecords().All() {
					if !yield(resource.Resource(), record) {
						return
					}
				}
			}
		}
	}
}

// eventOf is "" for another's record. The body repeats the name, which older Collectors leave out.
func eventOf(record plog.LogRecord) string {
	if name := cmp.Or(record.EventName(), record.Body().Str()); name == call.CallEvent || name == call.DropEvent {
		return name
	}
	return ""
}

func (rc Receiver) add(batch *call.Batch, resource pcommon.Resource, record plog.LogRecord) error {
	event, at := eventOf(record), record.Timestamp().AsTime()
	switch {
	case event == "":
		return nil
	case rc.Log == nil:
		return errors.New("this exporter keeps no call log")
	case !at.After(earliest):
		return errors.New("a record has no time")
	case time.Until(at) > maxAhead:
		return errors.New("a record's time is over an hour ahead; check the sender's clock")
	case event == call.DropEvent:
		drop, err := call.ParseDrop(at, texts(record.Attributes()))
		if err == nil {
			batch.Drops = append(batch.Drops, drop)
		}
		return err
	}
	r, err := call.Parse(at, texts(record.Attributes()))
	if err != nil {
		return err
	}
	if r.Job == "" {
		r.Job = call.CleanText(strings.TrimPrefix(textOf(resource, "service.namespace")+"/"+textOf(resource, "service.name"), "/"))
		r.Version = cmp.Or(r.Version, textOf(resource, "service.version"))
	}
	batch.Calls = append(batch.Calls, r)
	return nil
}

func texts(attributes pcommon.Map) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for name, value := range attributes.All() {
			if !yield(name, value.AsString()) {
				return
			}
		}
	}
}

func textOf(resource pcommon.Resource, name string) string {
	if value, ok := resource.Attributes().Get(name); ok {
		return call.CleanText(value.AsString())
	}
	return ""
}
