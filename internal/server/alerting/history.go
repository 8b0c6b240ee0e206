package alerting

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/prometheus/common/model"

	"github.com/stopscope/stopscope/internal/server/alerting/episode"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

const (
	defaultHistory             = 7 * 24 * time.Hour
	defaultLimit, largestLimit = 1000, 10_000
	mostLabelFilters           = 32
)

// pastAlert is an episode as /api/v1/alerts/history lists it.
type pastAlert struct {
	ID           string             `json:"id"`
	Labels       map[string]string  `json:"labels"`
	Start        time.Time          `json:"start"`
	End          time.Time          `json:"end,omitzero"`
	Summary      string             `json:"summary"`
	Peak         string             `json:"peak,omitempty"`
	Recovering   bool               `json:"recovering,omitempty"`
	LikelyCause  string             `json:"likely_cause,omitempty"`
	Calls        *int64             `json:"calls,omitempty"`
	CostUSD      *float64           `json:"cost_usd,omitempty"`
	Impact       string             `json:"impact,omitempty"`
	Partial      bool               `json:"partial,omitempty"`
	CallsURL     string             `json:"calls_url,omitempty"`
	DashboardURL string             `json:"dashboard_url,omitempty"`
	RunbookURL   string             `json:"runbook_url,omitempty"`
	Silences     []episode.Silence  `json:"silences"`
	Deliveries   []episode.Delivery `json:"deliveries"`
}

type historyPage struct {
	Episodes []pastAlert `json:"episodes"`
	// Truncated is set if the range has older episodes than the limit let in.
	Truncated bool `json:"truncated"`
}

func (a *Alerter) serveHistory(w http.ResponseWriter, r *http.Request) {
	q, err := parseHistoryQuery(r.URL.RawQuery, time.Now())
	if err == nil && !a.cfg.DB.Folder().Intact() {
		err = errNoFolder
	}
	if err != nil {
		calllog.WriteError(w, err)
		return
	}
	a.tracker.flush(a.notifier)
	limit := q.Limit
	q.Limit++
	episodes, err := a.tracker.store().List(r.Context(), q)
	if err != nil {
		calllog.WriteError(w, err)
		return
	}
	page := historyPage{Episodes: []pastAlert{}, Truncated: len(episodes) > limit}
	for _, e := range episodes[:min(limit, len(episodes))] {
		page.Episodes = append(page.Episodes, a.pastAlert(e))
	}
	writeJSON(w, http.StatusOK, page)
}

func (a *Alerter) pastAlert(e *episode.Episode) pastAlert {
	past := pastAlert{
		ID: e.ID, Labels: e.Labels, Start: e.Start.UTC(), End: e.End.UTC(), Summary: e.Annotations[episode.SummaryAnnotation], Peak: e.PeakText(),
		Recovering: e.End.IsZero() && a.tracker.isRecovering(e.Labels), LikelyCause: e.Diagnosis.Sentence(), Impact: e.Impact.Sentence(),
		CallsURL: e.CallsURL(a.cfg.UIURL), DashboardURL: e.DashboardURL(), RunbookURL: e.Annotations[episode.RunbookAnnotation],
		Silences: append([]episode.Silence{}, e.Silences...), Deliveries: append([]episode.Delivery{}, e.Deliveries...),
	}
	if i := e.Impact; i != nil {
		past.Calls, past.CostUSD, past.Partial = &i.Calls, &i.CostUSD, i.Partial || i.Unpriced
	}
	return past
}

func (t *tracker) isRecovering(labels map[string]string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	a := t.active[fingerprint(labels)]
	return a != nil && a.latest.recovering
}

// parseHistoryQuery takes any other parameter than from, to and limit for a label.
func parseHistoryQuery(rawQuery string, now time.Time) (q episode.Query, err error) {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return q, calllog.BadRequest(err.Error())
	}
	span, err := calllog.ParseSelection(url.Values{"from": {query.Get("from")}, "to": {query.Get("to")}}, now)
	if err != nil {
		return q, err
	}
	q.To = cmp.Or(span.To, now)
	q.From = cmp.Or(span.From, q.To.Add(-defaultHistory))
	if q.Limit, err = strconv.Atoi(cmp.Or(query.Get("limit"), strconv.Itoa(defaultLimit))); err != nil || q.Limit < 1 || q.Limit > largestLimit {
		return q, calllog.BadRequest(fmt.Sprintf("limit must be a number from 1 to %d", largestLimit))
	}
	query.Del("from")
	query.Del("to")
	query.Del("limit")
	for name := range query {
		if !model.LegacyValidation.IsValidLabelName(name) || len(query) > mostLabelFilters {
			return q, calllog.BadRequest(fmt.Sprintf("%.80q is no filter: want from, to, limit, and up to %d labels of the alerts, such as job", name, mostLabelFilters))
		}
	}
	q.Labels = query
	return q, nil
}
