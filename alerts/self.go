package alerts

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/threshold"
)

func (b *builder) selfAlerts(c calls) {
	spot := func(reason, summary string) alert {
		return alert{
			name: "StopscopeBlind", layer: selfLayer, severity: warning, labels: map[string]string{threshold.BlindLabel: reason},
			linger: "10m", summary: summary, foreign: strings.HasPrefix(reason, "collector_"),
		}
	}
	blind := func(reason, expr, after, summary string) {
		a := spot(reason, summary)
		a.expr, a.after = expr, after
		b.alert(a)
	}
	faults := func(m *catalog.Metric, by labelSet, atLeast int) string {
		return fmt.Sprintf("%s >= %d", by.sum(b.growth(b.series(m), fiveMinutes, fromFirstSample)), atLeast)
	}

	unreadable := b.derive("unreadable", b.perGroup.sum(c.requests.now(is(catalog.Outcome, "unreadable"))))
	unread := spot("unreadable", "Stopscope <cannot|could not> read <share> of the responses to <subject>, and <misses|missed> their refusals and tokens.")
	unread.after = "5m"
	b.alert(b.onFailures(unreadable, c.traffic, fixed(0.01), unread))
	blind("label_overflow", faults(catalog.LabelOverflow, b.perJob.with(catalog.Overflowed.Prom()), 1), "",
		`<subject> <has|had> reached its cap on {{ $labels.label }}, and recorded a value as "other" <times> in 5 minutes.`)
	// A Collector's restart costs each instance an export or two, and the next one makes up for them.
	blind("export", fmt.Sprintf("max by (%s) (%s)", b.perJob, faults(catalog.ExportFailures, b.perJob.with("instance"), fewest)), "",
		"An instance of <subject> failed to export its metrics <times> in 5 minutes.")
	blind("storage", faults(catalog.StorageFailures, b.perJob.with(catalog.StorageFault.Prom()), 1), "",
		"The store of <subject> lost data or could not evaluate a rule <times> in 5 minutes ({{ $labels.reason }}).")
	blind("records", faults(catalog.DroppedRecords, b.perJob.with(catalog.RecordSink.Prom()), 1), "",
		"<subject> dropped a call's record <times> in 5 minutes (sink {{ $labels.sink }}). Searches, causes and budgets lack those calls.")

	// A failed notification is repeated, so only a receiver that keeps failing is news.
	blind("notification", faults(catalog.NotificationFailures, b.perJob.with(catalog.Receiver.Prom()), 3), "6m",
		"<subject> failed <times> in 5 minutes to deliver alert notifications to its {{ $labels.receiver }} receiver.")
	unpriced := b.count("unpriced_tokens", b.perGroup.with(catalog.Model.Prom()), b.series(catalog.UnpricedTokens))
	blind("unpriced", unpriced.seenIn(oneHour), "",
		"The cost of <subject> <is|was> too low: tokens of {{ $labels.model }} <have|had> no price, up to <count> in 5 minutes.")

	// The Collector's metrics are not Stopscope's, so the selector does not apply to them.
	blind("collector_down", `count by (job) (up{`+collector+`} == 0)`, "2m",
		"<count> of the instances of <subject> could not be scraped, and may not have passed metrics on.")
	blind("collector_loss", "sum by (job) ("+anyOf(
		collectorLoss("exporter_send_failed"), collectorLoss("exporter_enqueue_failed"), collectorLoss("receiver_refused"),
	)+")", "", "<subject> dropped or refused about <count> metric points in 5 minutes.")

	if b.cfg.DownJobs != "" {
		b.down()
	}
	b.alert(alert{
		name: "StopscopeWatchdog", layer: selfLayer, severity: "none", expr: "vector(1)",
		summary: "Stopscope's rules are being evaluated. This alert always fires.",
	})
}

// collector matches the job of deploy/prometheus/prometheus.yml.
const collector = `job="otel-collector"`

// collectorLoss takes the name with or without _total, which depends on the Collector's telemetry settings.
func collectorLoss(stage string) string {
	return fmt.Sprintf(`increase(otelcol_%[1]s_metric_points{%[2]s}[5m]) > 0 or increase(otelcol_%[1]s_metric_points_total{%[2]s}[5m]) > 0`, stage, collector)
}

// down remembers a job for a day. A pushed series gets no stale marker, so two silent minutes mark its end.
func (b *builder) down() {
	instances := b.record("instances:count", fmt.Sprintf("count by (%s) (last_over_time(%s[2m]))",
		b.perJob, b.series(catalog.BuildInfo, "job=~"+strconv.Quote(b.cfg.DownJobs))))
	b.alert(alert{
		name: "StopscopeDown", layer: selfLayer, severity: critical,
		expr: fmt.Sprintf("last_over_time(%[1]s[1d]) unless %[1]s", instances), after: "1m",
		summary: "No instance of <subject> has reported for 3 minutes or more; it had <count>.",
	})
}
