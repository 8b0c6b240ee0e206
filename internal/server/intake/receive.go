package intake

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"iter"
	"net/http"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	logspb "go.opentelemetry.io/proto/otlp/logs/v1"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/intake/otlphttp"
	"github.com/stopscope/stopscope/internal/server/intake/sender"
)

const (
	// maxAhead is how far a sender's clock may be ahead of this one.
	maxAhead = time.Hour
	// maxSequence keeps the sums of gaps from overflowing.
	maxSequence = 1e12
)

// A Receiver takes OTLP logs.
type Receiver struct {
	// Intake is nil if this exporter has no use for other processes' records.
	Intake *Intake
	// Restore fills in what a record's flat form leaves out.
	Restore func(*call.Record)
	// OnSender is told the key of each sender of records, before they are counted.
	OnSender func(key string, _ sender.Delivery)
	// Flush waits until what was accepted would survive a crash.
	Flush func(context.Context)
	// OnOther is shown every other log record, which is valid until it returns. None of those is stored.
	OnOther func(context.Context, pcommon.Resource, plog.LogRecord)
	// OnRefusal is told of a request that was turned away, in whole or in part.
	OnRefusal func(error)
}

// A delivery is what one request holds.
type delivery struct {
	call.Batch
	numbers []number
	senders map[string]sender.Delivery
}

// Handler serves POST /v1/logs.
func (rc Receiver) Handler() http.Handler {
	return otlphttp.Signal[plogotlp.ExportRequest]{
		Layout: &logspb.LogsData{}, NewRequest: plogotlp.NewExportRequest, Store: rc.receive, OnRefusal: rc.OnRefusal,
	}.Handler()
}

func (rc Receiver) receive(ctx context.Context, req plogotlp.ExportRequest) (otlphttp.Message, error) {
	d := delivery{senders: map[string]sender.Delivery{}}
	var rejected int64
	var why error
	lost := call.Drop{ID: rand.Text()}
	for _, logs := range req.Logs().ResourceLogs().All() {
		keys := sender.KeysOf(logs.Resource())
		for record := range logRecords(logs) {
			if err := rc.add(&d, logs.Resource(), keys, record); err != nil {
				rejected, why = rejected+1, cmp.Or(why, err)
				if eventOf(record) == call.CallEvent {
					lost.Add(likelyTime(record))
				}
			}
		}
	}
	// The sender may never hear of it, or be unable to say so: its count of drops has the same wrong clock.
	if lost.Calls > 0 && rc.Intake != nil {
		d.Drops = append(d.Drops, lost)
	}
	if len(d.Calls)+len(d.Drops) > 0 {
		for key, latest := range d.senders {
			rc.OnSender(key, latest)
		}
		if err := rc.Intake.take(ctx, d.Batch, d.numbers); err != nil {
			return nil, err
		}
		rc.Flush(ctx)
	}
	// These come last, since a request that fails is sent again.
	for _, logs := range req.Logs().ResourceLogs().All() {
		for record := range logRecords(logs) {
			if eventOf(record) == "" {
				rc.OnOther(ctx, logs.Resource(), record)
			}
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
	if at := record.Timestamp().AsTime(); record.Timestamp() > 0 && time.Until(at) < 0 {
		return at
	}
	return time.Now()
}

func logRecords(logs plog.ResourceLogs) iter.Seq[plog.LogRecord] {
	return func(yield func(plog.LogRecord) bool) {
		for _, scope := range logs.ScopeLogs().All() {
			for _, record := range scope.LogRecords().All() {
				if !yield(record) {
					return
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

func (rc Receiver) add(d *delivery, resource pcommon.Resource, keys sender.Keys, record plog.LogRecord) error {
	event, at, now := eventOf(record), record.Timestamp().AsTime(), time.Now()
	n, numbered := numberOf(record)
	if numbered {
		d.numbers = append(d.numbers, n)
	}
	switch {
	case event == "":
		return nil
	case rc.Intake == nil:
		return errors.New("this exporter keeps neither a call log nor history")
	case at.Unix() <= 0:
		return errors.New("a record has no time")
	case at.Sub(now) > maxAhead:
		return errors.New("a record's time is over an hour ahead; check the sender's clock")
	case event == call.DropEvent:
		drop, err := call.ParseDrop(at, texts(record.Attributes()))
		if err == nil {
			d.Drops = append(d.Drops, drop)
		}
		return err
	case at.After(now):
		at = now // No call ends after its record has come, and a clock that is ahead must not hold back an alert.
	}
	r, err := call.Parse(at, texts(record.Attributes()))
	if err != nil {
		return err
	}
	if r.Job == "" {
		r.Job = call.CleanText(sender.JobOf(resource))
		r.Version = cmp.Or(r.Version, call.CleanText(sender.Text(resource, "service.version")))
	}
	r.Received = true
	rc.Restore(r)
	d.Calls = append(d.Calls, r)
	latest := sender.Delivery{At: slices.MaxFunc([]time.Time{now, record.Timestamp().AsTime()}, time.Time.Compare), Numbered: numbered}
	// A proxy that does not number its records also sends them under another instance id than its metrics.
	if sender.InstanceOf(resource) != "" && (numbered || r.Source == call.FromLibrary) {
		d.senders[keys.Process] = latest
	} else {
		d.senders[keys.Host] = latest
	}
	return nil
}

func numberOf(record plog.LogRecord) (number, bool) {
	from, named := record.Attributes().Get(call.SenderAttribute)
	sequence, numbered := record.Attributes().Get(call.SequenceAttribute)
	if !named || !numbered || sequence.Int() < 0 || sequence.Int() > maxSequence {
		return number{}, false
	}
	return number{call.CleanText(from.Str()), sequence.Int(), likelyTime(record)}, true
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
