package ingest

import (
	"context"
	"time"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/series/rollup"
	"github.com/stopscope/stopscope/internal/sink/metrics"
	"github.com/stopscope/stopscope/internal/summed"
)

// maxFleetValues are a label's values over all jobs: more than the series with all labels have room for.
const maxFleetValues = 5000

// A summingSeries also adds up one call's measurements, so that [rollup.ByOneLabel] gets just what the other parts do.
type summingSeries struct {
	counterSeries
	ofCall *float64
}

func (s summingSeries) Measure(ctx context.Context, at time.Time, value float64) {
	s.counterSeries.Measure(ctx, at, value)
	*s.ofCall += value
}

// countByOneLabel takes the sums of the call that has just been counted by job.
func (w *Writer) countByOneLabel(r *call.Record) {
	var declared []labels.Label
	for _, name := range w.config.Labels {
		value := r.Label(name)
		if value == "" {
			continue
		}
		if w.day.values[name] == nil {
			w.day.values[name] = metrics.Bounded(maxFleetValues)
		}
		kept := w.day.values[name](value)
		if kept != value {
			w.overflowed(w.jobOf(r.Job, r.Time.UnixMilli()).name, name, r.Time.UnixMilli())
		}
		declared = append(declared, labels.Label{Name: name, Value: kept})
	}
	series := rollup.OneLabelSeries(declared)
	for i, of := range rollup.OneLabelled {
		if sum := w.day.ofCall[i]; sum > 0 {
			w.day.addToEach(of, series, point{r.Time.UnixMilli(), sum})
		}
	}
	clear(w.day.ofCall[:])
}

func (ts *tallies) addToEach(of summed.Series, series []labels.Labels, p point) {
	for _, ls := range series {
		ts.add(ts.find(of, rollup.ByOneLabel, labels.NewBuilder(ls)), p.t, p.v)
	}
}
