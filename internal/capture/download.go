package capture

import (
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/outcome"
	"github.com/stopscope/stopscope/internal/sink/metrics"
	"github.com/stopscope/stopscope/internal/wire"
)

// A download counts the lines of a batch's results as the caller reads them.
type download struct {
	call    *attempt
	origin  *metrics.Origin
	results *wire.Results
	// overlap is how many of the first bytes an earlier download has read already.
	overlap int64
	// reachesEnd is set unless a range stops before the end of the file.
	reachesEnd bool

	tap   tap
	watch watch
}

func watchDownload(c *attempt, resp *http.Response) *http.Response {
	d := &download{call: c, origin: c.originOf(call.OpBatchItem), results: &wire.Results{}, reachesEnd: true}
	if resp.StatusCode == http.StatusPartialContent {
		var first, last, size int64
		parsed, _ := fmt.Sscanf(wire.First(resp.Header, "Content-Range"), "bytes %d-%d/%d", &first, &last, &size)
		if parsed < 2 { // Several ranges in one body.
			c.transport.recorder.StoppedReading(faultRange)
			return resp
		}
		d.reachesEnd = last+1 == size
		if paused := c.transport.batches.resume(c.route.ResultsOf, first); paused != nil {
			d.results, d.overlap = paused, paused.Offset-first
		} else {
			d.results.StartAt(first)
		}
	}
	d.results.OnResult = d.count
	d.tap.open(d, resp.Header, c.transport.recorder)
	return d.watch.wrap(c.Context, resp, resp.Body, d)
}

// Write implements parser.
func (d *download) Write(p []byte) bool {
	skip := min(d.overlap, int64(len(p)))
	d.overlap -= skip
	return d.results.Write(p[skip:])
}

func (d *download) count(r wire.Result) {
	c, t := d.call, d.call.transport
	defer survive(t.recorder)
	id := r.CustomID
	if r.Fault != "" {
		if r.Offset > 0 && r.Offset == d.results.Start() {
			t.recorder.StoppedReading(faultRange) // The range began inside a line.
			return
		}
		id = fmt.Sprint("\x00", r.Offset)
	}
	isNew, remembered := t.batches.add(c.route.ResultsOf, id)
	if !remembered {
		t.recorder.StoppedReading("batch_memory")
	}
	if isNew {
		t.emit(c.Context, t.recorder.Record(c.Context, &metrics.Call{
			Origin: d.origin, Prices: t.config.Prices, Head: c.head, Message: r.Message,
			Verdict: outcome.JudgeResult(r, t.config.Billing),
		}))
	}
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
	default:
		d.results.OnResult = nil // It would keep the whole call in memory.
		d.call.transport.batches.pause(d.call.route.ResultsOf, d.results)
	}
}
