package alerts

import (
	"fmt"
	"strconv"

	"github.com/stopscope/stopscope/internal/alertdef"
	"github.com/stopscope/stopscope/internal/catalog"
)

// faults finds one event, even if it is reported 15 minutes late.
func (b *builder) faults(m *catalog.Metric, by *catalog.Label, matchers ...string) string {
	return b.events(b.perJob.with(by.Prom()), m, matchers...)("20m") + " > 0"
}

func (b *builder) storageFailing(*alertdef.Alert) string {
	return b.faults(catalog.StorageFailures, catalog.StorageFault)
}

func (b *builder) recordsDropped(*alertdef.Alert) string {
	return b.faults(catalog.DroppedRecords, catalog.RecordSink)
}

// labelOverflow names the labels that matter, since the rules do not know which the user has declared.
func (b *builder) labelOverflow(*alertdef.Alert) string {
	labels := append([]string{"series"}, b.subject...)
	for _, m := range catalog.Metrics {
		for _, l := range m.Labels {
			if m.UserLabels && l.Open && l != catalog.Workspace {
				labels = append(labels, l.Name)
			}
		}
	}
	return "# Giving up workspace, or a declared label that no alert groups by, blinds nothing.\n" +
		b.faults(catalog.LabelOverflow, catalog.Overflowed, catalog.Overflowed.Prom()+"=~"+strconv.Quote(oneOf(labels)))
}

const exportTemplate = `
# Each instance failed 12 exports, which is two minutes' at one in 10 seconds. A receiver's restart costs fewer.
<failures>
  >= 12 * (count by (<job>) (<instances>) or 1 + 0 * <failures>)`

func (b *builder) exportFailing(*alertdef.Alert) string {
	return terms{
		"failures": b.events(b.perJob, catalog.ExportFailures)("5m"), "job": b.perJob.String(), "instances": b.named(catalog.BuildInfo.Prom()),
	}.fill(exportTemplate)
}

func (b *builder) notificationFailing(*alertdef.Alert) string {
	return "# A failed notification is repeated, so only a receiver that keeps failing is news.\n" +
		b.events(b.perJob.with(catalog.Receiver.Prom()), catalog.NotificationFailures)("5m") + " >= 3"
}

func (b *builder) unpriced(*alertdef.Alert) string {
	return b.events(b.perModel(), catalog.UnpricedTokens)("20m") + " > 0"
}

// collector matches the job of deploy/prometheus/prometheus.yml. Its metrics are not Stopscope's, so the selector does not apply to them.
const collector = `job="otel-collector"`

func (*builder) collectorDown(*alertdef.Alert) string {
	return `count by (job) (up{` + collector + `} == 0)`
}

// collectorLoss takes each name with or without _total, which depends on the Collector's telemetry settings.
func (*builder) collectorLoss(*alertdef.Alert) string {
	var losses []string
	for _, stage := range []string{"exporter_send_failed", "exporter_enqueue_failed", "receiver_refused"} {
		for _, suffix := range []string{"", "_total"} {
			losses = append(losses, fmt.Sprintf("increase(otelcol_%s_metric_points%s{%s}[5m]) > 0", stage, suffix, collector))
		}
	}
	return terms{"losses": anyOf(losses...)}.fill("sum by (job) (\n  <losses>\n)")
}

// down remembers a job for a day. A pushed series gets no stale marker, so two silent minutes mark its end.
func (b *builder) down(*alertdef.Alert) string {
	instances := b.record(b.fast, "instances:count", fmt.Sprintf("count by (%s) (last_over_time(%s[2m]))",
		b.perJob, b.named(catalog.BuildInfo.Prom(), "job=~"+strconv.Quote(b.cfg.DownJobs))))
	return fmt.Sprintf("last_over_time(%[1]s[1d]) unless %[1]s", instances)
}
