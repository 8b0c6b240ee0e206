// Package episode keeps what is known of each time that an alert fired, and puts it into words.
package episode

import (
	"slices"
	"time"

	"github.com/stopscope/stopscope/internal/server/alerting/notify"
	"github.com/stopscope/stopscope/internal/server/analysis/explain"
)

// An Episode is one alert from its start to its end. It is stored as JSON, which later releases must read.
type Episode struct {
	ID     string            `json:"id"`
	Labels map[string]string `json:"labels"`
	// Since is when its condition began to hold, and Start when it fired. End is zero while it fires.
	Since time.Time `json:"since"`
	Start time.Time `json:"start"`
	End   time.Time `json:"end,omitzero"`
	// Peak is the rule's worst value, and Annotations are the rule's at that time.
	Peak        *float64          `json:"peak,omitempty"`
	Annotations map[string]string `json:"annotations"`

	// Calls is nil unless the log has been found to hold calls that the alert is about.
	Calls     *Calls            `json:"calls,omitempty"`
	Diagnosis explain.Diagnosis `json:"diagnosis,omitzero"`
	Impact    *Impact           `json:"impact,omitempty"`

	Silences   []Silence  `json:"silences,omitempty"`
	Deliveries []Delivery `json:"deliveries,omitempty"`
}

// Calls selects the calls that an episode hit.
type Calls struct {
	From   time.Time           `json:"from"`
	Only   map[string][]string `json:"only"`
	Except map[string][]string `json:"except,omitempty"`
}

// Impact adds up the calls that an episode hit.
type Impact struct {
	// First is the time of the earliest.
	First time.Time `json:"first"`
	// Requests is more than Calls where failed calls were retried.
	Calls    int64 `json:"calls"`
	Requests int64 `json:"requests"`
	// Rescued counts further refused calls, which their client took to another model.
	Rescued int64 `json:"rescued,omitempty"`
	// CostUSD is that of the refusals alone if OfRefusals is set.
	CostUSD    float64 `json:"cost_usd"`
	OfRefusals bool    `json:"of_refusals,omitempty"`
	// Partial makes every figure a lower bound, and Unpriced the cost.
	Partial  bool `json:"partial,omitempty"`
	Unpriced bool `json:"unpriced,omitempty"`
}

// A Silence is one that covered an episode at some time.
type Silence struct {
	ID     string    `json:"id"`
	Author string    `json:"author"`
	Reason string    `json:"reason"`
	Since  time.Time `json:"since"`
	Until  time.Time `json:"until"`
}

// A Delivery says whether one receiver was told of an episode's start and of its end.
type Delivery struct {
	Receiver string       `json:"receiver"`
	Firing   notify.State `json:"firing"`
	Resolved notify.State `json:"resolved,omitempty"`
}

// Note takes in news of a notification, and reports whether that changed anything.
func (e *Episode) Note(news notify.Delivery) bool {
	i := slices.IndexFunc(e.Deliveries, func(d Delivery) bool { return d.Receiver == news.Receiver })
	if i < 0 {
		// If the first news is of the end, an earlier release announced the start.
		i, e.Deliveries = len(e.Deliveries), append(e.Deliveries, Delivery{Receiver: news.Receiver})
		if news.Resolved {
			e.Deliveries[i].Firing = notify.Delivered
		}
	}
	state := &e.Deliveries[i].Firing
	if news.Resolved {
		state = &e.Deliveries[i].Resolved
	}
	// A receiver that has been told stays told, whatever becomes of a repeat.
	if *state == news.State || *state == notify.Delivered {
		return false
	}
	*state = news.State
	return true
}
