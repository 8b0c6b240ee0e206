package demo

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/stopscope/stopscope/internal/catalog"
)

var errDown = errors.New("the receiver is down")

// A receiver stands for the exporter of every service.
type receiver struct {
	sdkmetric.Exporter
	down                        atomic.Bool
	exports, attempts, shutdown atomic.Int64
}

func (r *receiver) exporters(context.Context) ([]sdkmetric.Exporter, error) {
	return []sdkmetric.Exporter{r}, nil
}

func (r *receiver) Export(_ context.Context, rm *metricdata.ResourceMetrics) error {
	if r.down.Load() {
		return errDown
	}
	r.exports.Add(1)
	if job, _ := rm.Resource.Set().Value("service.name"); job.AsString() != supportJob {
		return nil
	}
	for _, m := range rm.ScopeMetrics[0].Metrics {
		if m.Name == catalog.Requests.Name {
			var total int64
			for _, p := range m.Data.(metricdata.Sum[int64]).DataPoints {
				total += p.Value
			}
			r.attempts.Store(total)
		}
	}
	return nil
}

func (r *receiver) Shutdown(context.Context) error {
	r.shutdown.Add(1)
	return nil
}

func TestHistoryThatCannotBeWrittenIsAnError(t *testing.T) {
	r := &receiver{}
	r.down.Store(true)
	d := New(Config{Exporters: r.exporters})
	if err := d.Backfill(t.Context()); !errors.Is(err, errDown) {
		t.Errorf("Backfill returned %v", err)
	}
	if got := r.shutdown.Load(); got != int64(len(profiles)) {
		t.Errorf("%d exporters were shut down", got)
	}
	if d.Run(t.Context()) == nil {
		t.Error("Run went on with no history")
	}
}

func TestBackfillStopsWhenItsContextEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := New(Config{Exporters: (&receiver{}).exporters}).Backfill(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("Backfill returned %v", err)
	}
}

func TestRunOutlastsAReceiverThatIsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, log := &receiver{}, &bytes.Buffer{}
		t.Cleanup(func() {
			if strings.Count(log.String(), errDown.Error()) != 1 || r.shutdown.Load() != int64(len(profiles)) {
				t.Errorf("want one warning and every exporter shut down, got %d shut down and the log:\n%s", r.shutdown.Load(), log)
			}
		})
		play(t, New(Config{Exporters: r.exporters, Logger: zerolog.New(log)}), time.Minute)
		r.down.Store(true)
		time.Sleep(time.Minute + time.Second)
		before := r.attempts.Load()
		r.down.Store(false)
		time.Sleep(liveInterval)
		if r.attempts.Load() <= before {
			t.Error("no new calls were exported once the receiver was back")
		}
	})
}

func TestAClockThatJumps(t *testing.T) {
	r, start := &receiver{}, wallClock()
	d := New(Config{Exporters: r.exporters})
	check(t, d.backfill(t.Context(), time.Minute))
	defer func() { check(t, d.close(t.Context())) }()
	exports, attempts := r.exports.Load(), r.attempts.Load()

	check(t, d.playUntil(t.Context(), start.Add(-time.Minute)))
	if r.exports.Load() != exports {
		t.Error("samples were written back in time")
	}
	check(t, d.playUntil(t.Context(), start.Add(72*time.Hour)))
	if more := r.attempts.Load() - attempts; more <= 0 || more > 100 {
		t.Errorf("%d attempts were made up after a weekend's sleep; want a few seconds' worth", more)
	}
}
