// Package alertdef defines each alert once. Its Prometheus rule, the tile that it lights,
// the link to its calls, the search for its cause and its closing count all come from its entry in [All].
package alertdef

import (
	"time"

	"github.com/stopscope/stopscope/internal/threshold"
)

// An Alert is one alerting rule. Rules that share a name differ in Severity or BlindSpot.
type Alert struct {
	Name     string
	Layer    Layer
	Severity Severity
	// BlindSpot is the value of that label, for StopscopeBlind.
	BlindSpot string
	// Dashboard is the end of the uid of the dashboard that shows it.
	Dashboard string
	// ProcessWide is set if its job is the exporter's own, so that a link must not select that job.
	ProcessWide bool
	// By lists the labels that tell its alerts apart beyond the job. Each is a field of the record too.
	By []string

	// Calls are those that it counts. They are empty if it is not about calls.
	Calls Calls
	// Measure is what a search for its cause compares, or "" for no search.
	Measure Measure
	// Lead is how long before it fires its cause may have begun.
	Lead time.Duration

	// Unit is that of the rule's $value. Higher is worse, unless LowIsBad.
	Unit     Unit
	LowIsBad bool
	// Setting names the threshold that users can change. Without one, Threshold is fixed.
	Setting   string
	Threshold float64
	// For and KeepFiringFor are Prometheus's. Lasts is how long a share must have been too high, For included.
	For, KeepFiringFor, Lasts time.Duration

	// Form is that of its condition, or "" if package alerts writes one for it alone.
	Form Form
	// Events names the series in which the rules count its calls.
	Events string
	// Summary is one sentence that stays true when it is frozen. It may hold <subject>, <value> and <inWorkspace>.
	Summary string
}

// A Form is a condition that several alerts share.
type Form string

// The forms.
const (
	// ShareOfRequests also finds an outage at once, and a run of failures on thin traffic.
	ShareOfRequests Form = "share of requests"
	ShareOfAnswers  Form = "share of answers"
	OneEvent        Form = "one event"
)

// A Layer says whose problem an alert is.
type Layer string

// The layers.
const (
	Infrastructure Layer = "infrastructure"
	Spend          Layer = "spend"
	Client         Layer = "client"
	Model          Layer = "model"
	Self           Layer = "self"
)

// A Severity says how urgent an alert is. Only a critical one is meant to wake someone.
type Severity string

// The severities.
const (
	Critical Severity = "critical"
	Warning  Severity = "warning"
	None     Severity = "none"
)

// A Measure is what rose. The values are those of "of" in /api/v1/calls/explain, and one more.
type Measure string

// The measures.
const (
	Errors     Measure = "errors"
	Refusals   Measure = "refusals"
	Truncation Measure = "truncation"
	Cost       Measure = "cost"
	Latency    Measure = "latency"
	// Matching is the share of calls that the alert's own filters select.
	Matching Measure = "matching"
)

// A Unit says how to read a rule's value.
type Unit string

// The units.
const (
	// Share is a fraction: 0.05 is 5%.
	Share      Unit = "share"
	Count      Unit = "count"
	USD        Unit = "usd"
	USDPerHour Unit = "usd_per_hour"
	// Factor is a multiple of the usual.
	Factor Unit = "factor"
)

// Filters holds, by field of the record, some values.
type Filters = map[string][]string

// Calls selects from the call log. The maps are shared, so clone one before changing it.
type Calls struct {
	// A call must have one of each field's values in Only, and none of those in Except.
	Only, Except Filters
	// Each call that Less selects makes up for one of those, and comes off their count.
	Less Filters
	// Left selects the calls that nothing made up for, where that is known. The link and the search for a cause take those.
	Left Filters
}

// Labels are those that the rule gives its alerts.
func (a *Alert) Labels() map[string]string {
	labels := map[string]string{"layer": string(a.Layer), "severity": string(a.Severity)}
	if a.BlindSpot != "" {
		labels[threshold.BlindLabel] = a.BlindSpot
	}
	return labels
}

// Find returns the entry of the alert that has these labels, or nil.
func Find(labels map[string]string) *Alert {
	for _, a := range All {
		if a.Name == labels["alertname"] && string(a.Severity) == labels["severity"] && a.BlindSpot == labels[threshold.BlindLabel] {
			return a
		}
	}
	return nil
}
