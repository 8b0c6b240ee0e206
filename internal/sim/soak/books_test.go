package soak

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/stopscope/stopscope/instrument"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/sim"
)

// patience is how long a count may take to appear. Only a failing test waits this long.
const patience = 30 * time.Second

// books are the transports of one MeterProvider, and what they have counted.
type books struct {
	reader *sdkmetric.ManualReader
	// transports has one for each protocol.
	transports []http.RoundTripper
	// counted is what has been collected since the last settlement.
	counted sim.Ledger
	// settled is all that was owed at the settlements.
	settled sim.Ledger
}

func newBooks(bases []*http.Transport) *books {
	b := &books{counted: sim.Ledger{}, settled: sim.Ledger{}, reader: sdkmetric.NewManualReader(sdkmetric.WithTemporalitySelector(sdkmetric.DeltaTemporalitySelector))}
	provider := sdkmetric.NewMeterProvider(sdkmetric.WithReader(b.reader))
	for _, base := range bases {
		b.transports = append(b.transports, instrument.NewTransport(base, instrument.WithMeterProvider(provider)))
	}
	return b
}

// ledgerOf adds to the simulator's ledger that each messages call is timed once.
func ledgerOf(c sim.Call) sim.Ledger {
	l := c.Ledger()
	if c.Route == sim.Messages && !c.OtherVendor && !c.WarmsCache() {
		l.Add(1, catalog.Duration.Name)
	}
	return l
}

// settle waits until nothing is in flight and the new counts equal one of the allowed ledgers, and
// returns which. A count that comes later still is a surplus at the next settlement.
func (b *books) settle(meanwhile func(), allowed ...sim.Ledger) (int, error) {
	for deadline, pause := time.Now().Add(patience), 100*time.Microsecond; ; pause = min(2*pause, 100*time.Millisecond) {
		meanwhile()
		active, err := b.collect()
		if err != nil {
			return 0, err
		}
		var nearest []string
		for i, want := range allowed {
			wrong := want.Diff(b.counted)
			if len(wrong) == 0 && active == 0 {
				clear(b.counted)
				b.settled.Merge(want)
				return i, nil
			}
			if i == 0 || len(wrong) < len(nearest) {
				nearest = wrong
			}
		}
		if time.Now().After(deadline) {
			return 0, fmt.Errorf("%d calls are in flight and %d series are wrong:\n%s", active, len(nearest), strings.Join(nearest[:min(40, len(nearest))], "\n"))
		}
		time.Sleep(pause)
	}
}

// collect takes every counter, so a limit reached or a label overflowing is a difference too.
func (b *books) collect() (active int64, err error) {
	var rm metricdata.ResourceMetrics
	if err := b.reader.Collect(context.Background(), &rm); err != nil {
		return 0, err
	}
	for _, scope := range rm.ScopeMetrics {
		for _, m := range scope.Metrics {
			switch data := m.Data.(type) {
			case metricdata.Sum[int64]:
				if m.Name != catalog.ActiveRequests.Name {
					addPoints(b.counted, m.Name, data)
					continue
				}
				for _, p := range data.DataPoints {
					active += max(p.Value, -p.Value)
				}
			case metricdata.Sum[float64]:
				addPoints(b.counted, m.Name, data)
			case metricdata.Histogram[float64]:
				for _, p := range data.DataPoints {
					if m.Name == catalog.Duration.Name {
						b.counted.Add(float64(p.Count), m.Name)
					}
				}
			}
		}
	}
	return active, nil
}

func addPoints[N int64 | float64](l sim.Ledger, metric string, sum metricdata.Sum[N]) {
	for _, p := range sum.DataPoints {
		l.Add(float64(p.Value), metric, labelsOf(p.Attributes)...)
	}
}

func labelsOf(set attribute.Set) (labels []string) {
	for _, kv := range set.ToSlice() {
		labels = append(labels, string(kv.Key)+"="+kv.Value.String())
	}
	return labels
}
