package call

import (
	"cmp"
	"errors"
	"iter"
	"time"
)

// The names under which records travel as log events.
const (
	CallEvent = "stopscope.call"
	DropEvent = "stopscope.drop"
)

// The attributes by which a sender numbers its records from 0, so that a receiver can tell when some are lost on the way.
const (
	// SenderAttribute is made by [NewID] when the sender starts.
	SenderAttribute   = "stopscope.sender"
	SequenceAttribute = "stopscope.sequence"
)

// A Batch is what is written to a store, or sent on, at once. Writing it twice changes nothing.
type Batch struct {
	Calls []*Record
	Drops []Drop
}

// A Drop stands for calls whose records were lost, so that a total of their time is not taken for whole.
type Drop struct {
	ID string
	// First and Last are the times of the earliest and the latest of them.
	First, Last time.Time
	Calls       int64
}

// Add counts one more call.
func (d *Drop) Add(at time.Time) {
	if d.Calls == 0 || at.Before(d.First) {
		d.First = at
	}
	if at.After(d.Last) {
		d.Last = at
	}
	d.Calls++
}

// Healthy reports whether the call completed with nothing to look into.
func (r *Record) Healthy() bool {
	return r.Outcome == Completed && r.Error == Error{} && r.Anomaly == "" && r.Refusals() == 0 && !r.Truncated()
}

// ParseDrop reads a drop's flat form. Its time is that of the last call, and span_ms leads back to the first.
func ParseDrop(at time.Time, fields iter.Seq2[string, string]) (d Drop, err error) {
	d = Drop{First: at, Last: at}
	for name, value := range fields {
		n, bad := Field{Name: name, Kind: Integer}.ParseNumber(value)
		switch name {
		case "id":
			d.ID = CleanText(value)
		case "calls":
			d.Calls, err = int64(n), cmp.Or(err, bad)
		case "span_ms":
			d.First, err = at.Add(-time.Duration(n)*time.Millisecond), cmp.Or(err, bad)
		}
	}
	if d.ID == "" {
		err = errors.New("a count of dropped calls has no id")
	}
	return d, err
}

// SpanMS is the time from the first call to the last, rounded up.
func (d *Drop) SpanMS() int64 { return (d.Last.Sub(d.First) + time.Millisecond - 1).Milliseconds() }
