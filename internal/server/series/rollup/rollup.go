// Package rollup keeps the sums of increases for every five minutes and every hour, so that a count
// over weeks reads hundreds of samples a series and not hundreds of thousands.
//
// A period is (start, end], as a PromQL window is. Its sums are written together with a mark. A period
// with no mark, such as the last before a shutdown, is read from the finer samples, so none is ever missed.
package rollup

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"

	"github.com/stopscope/stopscope/internal/summed"
)

// A Tier is the length of its periods, in milliseconds.
type Tier int64

// The tiers.
const (
	FiveMinutes Tier = 5 * 60_000
	Hour        Tier = 60 * 60_000
)

// Tiers go from the finest up.
var Tiers = []Tier{FiveMinutes, Hour}

// Name is that of a series' sums in this tier.
func (t Tier) Name(increases string) string {
	return increases + model.Duration(time.Duration(t)*time.Millisecond).String()
}

const markName = "stopscope:history:rolled_up"

// Mark is the series that has a sample in each period that was rolled up.
func (t Tier) Mark() labels.Labels {
	return labels.FromStrings(model.MetricNameLabel, t.Name(markName))
}

// Floor is the last end of a period that is not after the time.
func (t Tier) Floor(at int64) int64 { return at - at%int64(t) }

// End is the end of the period that holds the time.
func (t Tier) End(at int64) int64 { return t.Floor(at + int64(t) - 1) }

// Stamp is the time of a period's samples. The end itself may belong to the next block, and outlive the period's.
func Stamp(end int64) int64 { return end - 1 }

// Write rolls up the period that ends at the given time, unless that has been done.
// An increase that is written into the period afterwards must be written to the tier too.
func (t Tier) Write(ctx context.Context, db storage.Queryable, app storage.AppenderV2, end int64) error {
	period := span{end - int64(t), end}
	if done, err := t.marked(ctx, db, period); err != nil || len(done) > 0 {
		return err
	}
	add := func(ls labels.Labels, v float64) error {
		_, err := app.Append(0, ls, 0, Stamp(end), v, nil, nil, storage.AOptions{})
		return err
	}
	for _, s := range summed.Stored {
		for _, part := range append([]Part{Plain}, labelledParts...) {
			if s.Operation != summed.Increase || !slices.Contains(part.Tiers(s), t) {
				continue
			}
			sums, err := Windows{After: period.after, Width: int64(t), Count: 1}.Sum(ctx, db, s, View{part}, nil, nil)
			if err != nil {
				return err
			}
			for _, sum := range sums {
				if err := add(labels.NewBuilder(sum.Metric).Set(model.MetricNameLabel, t.Name(part.Name(s))).Labels(), sum.Floats[0].F); err != nil {
					return err
				}
			}
		}
	}
	return add(t.Mark(), 1)
}
