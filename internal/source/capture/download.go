package capture

import (
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/wire"
)

// A download counts the lines of a batch's results as the caller reads them.
type download struct {
	attempt *attempt
	// template has what all the items share.
	template call.Record
	// monitor is that of the job that pays.
	monitor call.Monitor
	results *wire.Results
	// overlap is how many of the first bytes an earlier download has read already.
	overlap int64
	// reachesEnd is set unless a range stops before the end of the file.
	reachesEnd bool

	tap   tap
	watch watch
}

func watchDownload(a *attempt, resp *http.Response) *http.Response {
	batchID := call.CleanText(a.route.ResultsOf)
	if whole, closed := a.group.batches.wasClosed(batchID); closed {
		if !whole {
			a.monitor.StoppedReading(faultBatchMemory)
		}
		return resp
	}
	d := &download{attempt: a, monitor: a.monitor, results: &wire.Results{}, reachesEnd: true}
	if resp.StatusCode == http.StatusPartialContent {
		var first, last, size int64
		parsed, _ := fmt.Sscanf(wire.First(resp.Header, "Content-Range"), "bytes %d-%d/%d", &first, &last, &size)
		if parsed < 2 { // Several ranges in one body.
			a.monitor.StoppedReading(faultRange)
			return resp
		}
		d.reachesEnd = last+1 == size
		if paused := a.group.batches.resume(batchID, first); paused != nil {
			d.results, d.overlap = paused, paused.Offset-first
		} else {
			d.results.StartAt(first)
		}
	}
	a.describe(&d.template, nil)
	d.template.Source, d.template.BatchID = call.FromBatch, batchID
	if creator, ok := a.group.creators.of(batchID); ok {
		d.template.Caller, d.monitor = creator, a.transport.config.Monitor(creator.Job)
	}
	d.template.Workspace, d.template.RequestID = call.CleanText(a.head.Workspace), call.CleanText(a.head.RequestID)
	d.results.OnResult = d.count
	d.tap.open(d, resp.Header, a.monitor)
	return d.watch.wrap(a.Context, resp, resp.Body, d)
}

// Write implements parser.
func (d *download) Write(p []byte) bool {
	skip := min(d.overlap, int64(len(p)))
	d.overlap -= skip
	return d.results.Write(p[skip:])
}

func (d *download) count(r wire.Result) {
	a, config := d.attempt, &d.attempt.transport.config
	defer survive(a.monitor)
	id := r.CustomID
	if r.Fault != "" {
		if r.Offset > 0 && r.Offset == d.results.Start() {
			a.monitor.StoppedReading(faultRange) // The range began inside a line.
			return
		}
		id = fmt.Sprint("\x00", r.Offset)
	}
	isNew, fits := a.group.batches.add(d.template.BatchID, id)
	if !fits {
		a.monitor.StoppedReading(faultBatchMemory)
	}
	if !isNew {
		return
	}
	item := d.template
	if item.Time = config.Now(); a.identify {
		item.ID = call.IDOfItem(item.BatchID, id, r.MessageID)
	}
	config.BatchItem(&item, r)
	if r.Message != nil && r.Message.Clipped {
		a.monitor.StoppedReading(faultEntries)
	}
	a.deliver(&item, d.monitor)
}

// read implements bodyWatcher.
func (d *download) read(p []byte) { d.tap.write(p) }

// end implements bodyWatcher.
func (d *download) end(err error) {
	if !d.tap.close() {
		return
	}
	d.watch.release()
	switch {
	case d.tap.blind:
	case errors.Is(err, io.EOF) && d.reachesEnd:
		d.results.End()
		if d.results.Start() == 0 {
			d.attempt.group.batches.finish(d.template.BatchID)
		}
	default:
		d.results.OnResult = nil // It would keep the whole call in memory.
		d.attempt.group.batches.pause(d.template.BatchID, d.results)
	}
}
