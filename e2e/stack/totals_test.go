//go:build e2e

package stack

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/prometheus/common/model"

	"github.com/stopscope/stopscope/e2e/internal/rig"
	"github.com/stopscope/stopscope/internal/catalog"
)

// ledgerLabels lists, for each counter, the labels that every exchange states.
var ledgerLabels = map[*catalog.Metric][]string{
	catalog.Requests:    {"outcome"},
	catalog.Errors:      {"class", "type", "status"},
	catalog.StopReasons: {"stop_reason"},
	catalog.Refusals:    {"category"},
	catalog.Fallbacks:   {"result"},
	catalog.Tokens:      {"type", "kind"},
}

var (
	wantLine  = regexp.MustCompile(`^(\w+)\{(.*)\} (\S+)$`)
	labelPair = regexp.MustCompile(`(\w+)="([^"]*)"`)
)

// servedTotals sums what the exchanges must add to a counter, keyed as [rig.Query] keys its result.
func servedTotals(t *testing.T, served []*exchange, m *catalog.Metric) map[string]float64 {
	totals := map[string]float64{}
	for _, e := range served {
		for _, line := range e.Want {
			parts := wantLine.FindStringSubmatch(line)
			if parts == nil {
				t.Fatalf("%s: cannot read %q", e.ID, line)
			}
			if parts[1] != m.Prom() {
				continue
			}
			stated, group := map[string]string{}, model.Metric{}
			for _, pair := range labelPair.FindAllStringSubmatch(parts[2], -1) {
				stated[pair[1]] = pair[2]
			}
			for _, name := range ledgerLabels[m] {
				group[model.LabelName(name)] = model.LabelValue(stated[name])
			}
			value, err := strconv.ParseFloat(parts[3], 64)
			rig.Check(t, err)
			totals[group.String()] += value
		}
	}
	return totals
}

// growth is how far each series has risen. It falls short if the series did not begin with a zero.
func growth(metric, job string) string {
	return fmt.Sprintf(`(last_over_time(%[1]s{job=%[2]q}[1h]) - min_over_time(%[1]s{job=%[2]q}[1h]))`, metric, job)
}

// wantTotals waits until the job's counters have risen by exactly what was served.
func wantTotals(t *testing.T, prometheusURL, job string, served []*exchange) {
	t.Helper()
	if len(served) == 0 {
		t.Fatalf("the API served nothing to %s", job)
	}
	for m, labels := range ledgerLabels {
		want := servedTotals(t, served, m)
		rig.Eventually(t, rig.Patience, func() error {
			got, err := rig.Query(t.Context(), prometheusURL, fmt.Sprintf("sum by (%s) %s", strings.Join(labels, ","), growth(m.Prom(), job)))
			if diff := cmp.Diff(want, got); err == nil && diff != "" {
				return fmt.Errorf("%s of %s (-served +counted):\n%s", m.Prom(), job, diff)
			}
			return err
		})
		// A repeated or misplaced zero would leave the totals right and double every increase.
		wantNothing(t, prometheusURL, fmt.Sprintf("resets(%s{job=%q}[1h]) > 0", m.Prom(), job))
	}
}

func wantNothing(t *testing.T, prometheusURL, query string) {
	t.Helper()
	got, err := rig.Query(t.Context(), prometheusURL, query)
	rig.Check(t, err)
	if len(got) > 0 {
		t.Errorf("%s = %v, want nothing", query, got)
	}
}

// awaitResult waits until a query gives something.
func awaitResult(t *testing.T, prometheusURL, query string) {
	t.Helper()
	rig.Eventually(t, rig.Patience, func() error {
		if got, err := rig.Query(t.Context(), prometheusURL, query); len(got) == 0 {
			return fmt.Errorf("%s gives nothing (error: %w)", query, err)
		}
		return nil
	})
}

// wantSameSeries waits until two stores hold the same series of the job, with the same totals.
func wantSameSeries(t *testing.T, prometheusURL, embeddedURL, job string) {
	t.Helper()
	for _, m := range catalog.Metrics {
		name := m.Prom()
		switch {
		case m.Kind == catalog.Gauge || strings.HasPrefix(m.Name, "stopscope."), m == catalog.AnswerTime:
			continue
		case m == catalog.Mistakes, m == catalog.MistakeCost, m == catalog.CacheMisses, m == catalog.Wasted, m == catalog.Fallbacks:
			continue // The server links calls, and finds in them what one process's counters cannot.
		case m == catalog.TokenUsage:
			name += "_bucket"
		case m.Kind == catalog.Histogram:
			// Durations differ from one run of the same traffic to the next.
			name += "_count"
		}
		wantSameAnswer(t, prometheusURL, embeddedURL, "sum without (instance) "+growth(name, job))
	}
}

func wantSameAnswer(t *testing.T, prometheusURL, embeddedURL, query string) {
	t.Helper()
	rig.Eventually(t, rig.Patience, func() error {
		want, err := rig.Query(t.Context(), prometheusURL, query)
		if err != nil {
			return err
		}
		got, err := rig.Query(t.Context(), embeddedURL, query)
		if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-12, 0)); err == nil && diff != "" {
			return fmt.Errorf("%s (-Prometheus +embedded):\n%s", query, diff)
		}
		return err
	})
}
