package alerts

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/stopscope/stopscope/internal/phrase"
)

// A notification writes the templates of an alert's annotations.
type notification struct {
	alert
	b *builder
	// own holds the labels that tell the rule's alerts apart.
	own labelSet
	// breach names the series that exists while the alert's condition holds, if that is recorded.
	breach string
}

var (
	namedLabel = regexp.MustCompile(`\$labels\.(\w+)`)
	tenses     = regexp.MustCompile(`<([a-z ]+)\|([a-z ]+)>`)
)

func (b *builder) newNotification(a alert) notification {
	n := notification{alert: a, b: b, own: b.perGroup}
	for _, match := range namedLabel.FindAllStringSubmatch(a.summary, -1) {
		n.own = n.own.with(match[1])
	}
	return n
}

func (n notification) annotations() map[string]string {
	return map[string]string{
		"summary":       n.text(),
		"dashboard_url": n.b.cfg.DashboardURL + "/d/stopscope-" + n.layer.dashboard + n.view(),
		"runbook_url":   n.b.cfg.RunbookURL + "#" + strings.ToLower(n.name),
	}
}

// began is the query for when the alert began. Its series is written only after the first evaluation.
func (n notification) began() string {
	matchers := fmt.Sprintf("alertname=%q,severity=%q,", n.name, n.severity)
	for _, label := range slices.Sorted(maps.Keys(n.labels)) {
		matchers += fmt.Sprintf("%s=%q,", label, n.labels[label])
	}
	return "min(ALERTS_FOR_STATE{" + matchers + "<matchers>} or vector(time()))"
}

// view selects the alert's subject, from an hour before it began to an hour after the notification, in round ten minutes.
func (n notification) view() string {
	if n.severity == "none" {
		return ""
	}
	const millis = `{{ printf "%.0f" .Value }}`
	view := "?from=" + lookUp(n.own, "clamp_min(floor("+n.began()+" / 600) - 6, 0) * 600000", millis) +
		`&to={{ query "(ceil(vector(time()) / 600) + 6) * 600000" | first | value | printf "%.0f" }}`
	if n.wholeDashboard {
		return view
	}
	for _, label := range n.b.subject {
		view += fmt.Sprintf("{{ with $labels.%[1]s }}&var-%[1]s={{ urlquery . }}{{ end }}", label)
	}
	return view
}

func (n notification) text() string {
	subject := "{{ $labels.job }}"
	for _, label := range n.b.subject[1:] {
		subject += fmt.Sprintf("{{ with $labels.%[1]s }} (%[1]s {{ . }}){{ end }}", label)
	}
	text := fill(n.summary, "share", percentOf("$value"), "count", `{{ printf "%.0f" $value }}`, "subject", subject,
		"times", `{{ if lt $value 1.5 }}once{{ else }}{{ printf "%.0f" $value }} times{{ end }}`)
	if n.breach != "" {
		text = n.withPeak(text)
	}
	if !strings.Contains(text, "$age") {
		return text
	}
	// The age reaches back over the wait before the alert, and over a first evaluation after a restart.
	margin := max(duration(n.after), duration(n.linger), duration(oneMinute))
	return fmt.Sprintf("{{ $age := %s | first | value }}%s", query(n.own, fmt.Sprintf("time() - %s + %.0f", n.began(), margin.Seconds())), text)
}

// withPeak gives the present figure while the cause lasts, and then the worst one as such.
func (n notification) withPeak(text string) string {
	now, worst, lead := n.breach+"<own>", "max_over_time("+n.breach+"<own>[<age>])", "At its peak: "
	if n.lowIsBad {
		worst, lead = "min_over_time("+n.breach+"<own>[<age>])", "At its lowest: "
	}
	ongoing, peak := now, ""
	if r := n.shareOf; r != nil {
		// It is over if the last minute should have had five events, and has under a quarter of its due.
		ongoing = fill("<now> unless (<due> > 5 unless <bad> > <due> / 4)",
			"now", now, "due", now+" * "+r.all.own(oneMinute), "bad", r.bad.own(oneMinute))
		total := fmt.Sprintf("round(sum_over_time(%s[<age>:1m])) > 1", r.bad.own(oneMinute))
		peak = "{{ if $ongoing }}" + lookUp(n.own, worst+" > 1.25 * "+now, " The peak was "+percentOf(".Value")+".") +
			"{{ else }}" + lookUp(n.own, total, phrase.InAll+`{{ printf "%.0f" .Value }} attempts.`) + "{{ end }}"
	}
	return "{{ $ongoing := " + query(n.own, ongoing) + " }}" +
		"{{ if not $ongoing }}" + phrase.Recovering + lead + lookUp(n.own, worst, "{{ $value = .Value }}") + "{{ end }}" +
		tenses.ReplaceAllString(text, "{{ if $$ongoing }}$1{{ else }}$2{{ end }}") + peak
}

// percentOf is the template that shows a fraction to two or three digits.
func percentOf(value string) string {
	return `{{ printf "%.3g" ` + value + ` | humanizePercentage }}`
}

// query is the pipeline that runs PromQL for the alert's own labels. In it <own> stands for
// their matchers in braces, <matchers> for those alone, and <age> for the alert's age.
func query(own labelSet, promQL string) string {
	var matchers, values []string
	for i, label := range own {
		// printf quotes the values, so that they cannot change the query.
		matchers, values = append(matchers, fmt.Sprintf("%s=%%[%d]q", label, i+1)), append(values, "$labels."+label)
	}
	if strings.Contains(promQL, "<age>") {
		values = append(values, "$age")
	}
	list := strings.Join(matchers, ",")
	promQL = fill(promQL, "own", "{"+list+"}", "matchers", list, "age", fmt.Sprintf("%%.0[%d]fs", len(values)))
	return fmt.Sprintf("printf %q %s | query", promQL, strings.Join(values, " "))
}

// lookUp is the template that gives the first sample of a query, if it has one, to body.
func lookUp(own labelSet, promQL, body string) string {
	return "{{ with " + query(own, promQL) + " }}{{ with first . }}" + body + "{{ end }}{{ end }}"
}
