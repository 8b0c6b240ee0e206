package alerts

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/stopscope/stopscope/internal/threshold"
)

// Severities. Only a critical alert is meant to wake someone.
const (
	critical = "critical"
	warning  = "warning"
)

// A layer says whose problem an alert is, and which dashboard shows it.
type layer struct{ name, dashboard string }

var (
	infrastructureLayer = layer{"infrastructure", "errors"}
	spendLayer          = layer{"spend", "errors"}
	clientLayer         = layer{"client", "errors"}
	modelLayer          = layer{"model", "refusals"}
	selfLayer           = layer{"self", "overview"}
)

// briefly is just long enough for an alert's last words to be in the past tense.
const briefly = "30s"

type alert struct {
	name     string
	layer    layer
	severity string
	// labels tell apart the rules that share a name and a severity.
	labels map[string]string
	expr   string
	// after is how long expr must hold, and linger how long the alert outlasts it.
	after, linger string
	// An alert that lingers starts only while ongoing holds too, and at once if sudden does. Both may be empty.
	ongoing, sudden string
	// shareOf, if set, lets the summary see from the last minute that the alert is recovering.
	shareOf *ratio
	// lowIsBad makes the least value the worst.
	lowIsBad bool
	// wholeDashboard is set if the alert's job is the exporter's own, so that its link must not select that job.
	wholeDashboard bool
	// foreign is set if expr reads series that the selector does not reach. Nothing is recorded of those.
	foreign bool
	// summary may hold <share>, <count>, <times>, <subject> and, if the alert lingers, tenses such as <are|were>.
	summary string
}

func (b *builder) alert(a alert) {
	labels := map[string]string{"severity": a.severity, "layer": a.layer.name}
	maps.Copy(labels, a.labels)
	r := rule{Alert: a.name, Expr: a.expr, For: a.after, KeepFiringFor: a.linger, Labels: labels}
	words := b.newNotification(a)
	if a.linger != "" && !a.foreign {
		r.Expr, r.For, r.KeepFiringFor = b.lingering(a), "", ""
		words.breach = "stopscope:" + a.recordName() + ":breach"
	}
	r.Expr, r.Annotations = b.format(r.Expr), words.annotations()
	b.rules = append(b.rules, r)
}

var wordStart = regexp.MustCompile(`\B[A-Z]`)

// recordName is such as infrastructure_errors_critical or blind_export.
func (a alert) recordName() string {
	_, name, _ := strings.Cut(wordStart.ReplaceAllString(a.name, "_$0"), "_")
	return strings.ToLower(name) + "_" + cmp.Or(a.labels[threshold.BlindLabel], a.severity)
}

// lingering does the work of for and keep_firing_for, which have two faults. A window goes on showing
// a cause that has ended, so for starts alerts after the fact. And keep_firing_for freezes the summary.
func (b *builder) lingering(a alert) string {
	breach := b.record(a.recordName()+":breach", a.expr)
	lately := fmt.Sprintf("last_over_time(%s[%s])", breach, a.linger)
	start := breach
	if a.after != "" {
		start += fmt.Sprintf(" and %[1]s offset %[2]s and count_over_time(%[1]s[%[2]s:%[3]s]) >= %[4]d",
			breach, a.after, interval, int(duration(a.after)/duration(interval)))
	}
	if a.ongoing != "" {
		start += " and (" + a.ongoing + ")"
	}
	if start == breach {
		return lately
	}
	b.noteBreach(a, breach)
	if a.sudden != "" {
		start = anyOf(start, breach+" and ("+a.sudden+")")
	}
	over := fmt.Sprintf("last_over_time(%s[%s]) unless %s", breach, model.Duration(duration(a.linger)+10*time.Minute), lately)
	return lately + " and " + b.latch(a.recordName(), "1 + 0 * ("+start+")", over)
}

// noteBreach lets the dashboards see an alert that waits, which is never pending.
func (b *builder) noteBreach(a alert, breach string) {
	expr := fmt.Sprintf(`label_replace(group by (%s) (%s), "alertname", %q, "", "")`, b.perJob, breach, a.name)
	for _, label := range slices.Sorted(maps.Keys(a.labels)) {
		expr = fmt.Sprintf(`label_replace(%s, %q, %q, "", "")`, expr, label, a.labels[label])
	}
	b.breaches = append(b.breaches, expr)
}

// duration reads one of this package's own constants, and takes "" for 0.
func duration(text string) time.Duration {
	d, _ := model.ParseDuration(text)
	return time.Duration(d)
}
