package alerting

import (
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/prometheus/model/labels"
)

// Register adds the routes of alerts and silences.
func (a *Alerter) Register(mux *http.ServeMux) {
	mux.HandleFunc("GET /api/v1/alerts", a.serveActive)
	mux.HandleFunc("POST /api/v1/alerts", a.serveActive)
	mux.HandleFunc("GET /api/v1/alerts/history", a.serveHistory)
	a.silences.Register(mux)
}

// activeAlert is an alert as Prometheus's API lists it.
type activeAlert struct {
	Labels          labels.Labels `json:"labels"`
	Annotations     labels.Labels `json:"annotations"`
	State           string        `json:"state"`
	ActiveAt        time.Time     `json:"activeAt"`
	KeepFiringSince time.Time     `json:"keepFiringSince,omitzero"`
	Value           string        `json:"value"`
}

// serveActive needs no database, so that what fires stays on show while the store is down.
func (a *Alerter) serveActive(w http.ResponseWriter, _ *http.Request) {
	list := []activeAlert{}
	silenceOn := a.silences.Covering()
	for _, alert := range *a.active.Load() {
		s := sightingOf(alert)
		annotations := labels.NewBuilder(labels.FromMap(a.tracker.annotations(s)))
		if by := silenceOn(s.labels); by != nil {
			annotations.Set("silence_id", by.ID).Set("silence_reason", by.Reason).Set("silenced_by", by.Author).Set("silenced_until", by.Until.Format(time.RFC3339))
		}
		list = append(list, activeAlert{
			alert.Labels, annotations.Labels(), alert.State.String(), alert.ActiveAt.UTC(), alert.KeepFiringSince.UTC(),
			strconv.FormatFloat(alert.Value, 'e', -1, 64),
		})
	}
	writeJSON(w, http.StatusOK, struct {
		Status string                   `json:"status"`
		Data   map[string][]activeAlert `json:"data"`
	}{"success", map[string][]activeAlert{"alerts": list}})
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // It fails only when the reader has left.
}
