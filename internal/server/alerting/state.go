package alerting

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/google/renameio/v2/maybe"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/rules"

	"github.com/stopscope/stopscope/internal/server/host/fault"
)

// Firing alerts are kept in a file. Prometheus's own way, the ALERTS_FOR_STATE series,
// forgets when an alert fired, and loses one that only keep_firing_for holds.
const alertsFile = "alerts.json"

type savedAlert struct {
	Labels          labels.Labels `json:"labels"`
	Annotations     labels.Labels `json:"annotations"`
	Value           string        `json:"value"` // JSON has no number for NaN.
	ActiveAt        time.Time     `json:"activeAt"`
	FiredAt         time.Time     `json:"firedAt"`
	KeepFiringSince time.Time     `json:"keepFiringSince,omitzero"`
}

// ruleKeys names each rule in a way that outlasts a change of its threshold or its place in the file.
func (a *Alerter) ruleKeys() []string {
	keys := make([]string, len(a.rules))
	seen := map[string]int{}
	for i, rule := range a.rules {
		key := rule.Name() + rule.Labels().String()
		keys[i] = key + strconv.Itoa(seen[key])
		seen[key]++
	}
	return keys
}

// save writes the firing alerts when one has started, ended or begun to be held.
func (a *Alerter) save() {
	if !a.cfg.DB.Folder().Held() {
		return
	}
	state := map[string][]savedAlert{}
	var digest strings.Builder
	for i, key := range a.ruleKeys() {
		for _, alert := range activeOf(a.rules[i]) {
			if alert.State != rules.StateFiring {
				continue
			}
			state[key] = append(state[key], savedAlert{
				alert.Labels, alert.Annotations, strconv.FormatFloat(alert.Value, 'g', -1, 64),
				alert.ActiveAt, alert.FiredAt, alert.KeepFiringSince,
			})
			fmt.Fprintln(&digest, alert.Labels.Hash(), alert.FiredAt.UnixMilli(), alert.KeepFiringSince.UnixMilli())
		}
	}
	fmt.Fprintln(&digest, len(state))
	if digest.String() == a.saved {
		return
	}
	data, err := json.Marshal(state)
	if err == nil {
		err = maybe.WriteFile(a.cfg.DB.Folder().Join(alertsFile), data, 0o600)
	}
	if err != nil {
		a.cfg.Logger.Warn().Err(err).Msg("cannot save the firing alerts, so a restart may announce them again")
		return
	}
	a.saved = digest.String()
}

// restore brings back the firing alerts, their episodes and the record of notifications, once the folder is ours.
func (a *Alerter) restore() {
	if a.restored || !a.cfg.DB.Folder().Held() {
		return
	}
	a.restored = true
	a.notifier.Resume(a.cfg.DB.Folder().Path())
	a.tracker.restore(time.Now())
	if err := a.applyUserPolicy(); err != nil {
		a.cfg.Logger.Warn().Err(err).Msg("earlier alerts may still name users, against --calls.user")
	}
	var state map[string][]savedAlert
	data, err := os.ReadFile(a.cfg.DB.Folder().Join(alertsFile))
	if err == nil {
		err = json.Unmarshal(data, &state)
	}
	for i, key := range a.ruleKeys() {
		if err == nil && len(state[key]) > 0 {
			err = revive(a.rules[i], state[key])
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		a.cfg.DB.FaultBoard().Note(fault.Rules, fmt.Sprintf("The alerts that were firing could not be read from %s: %v. They start afresh.", alertsFile, err))
	}
}

// revive evaluates the rule on a made-up result, the only way to give it alerts, and then sets their state.
func revive(rule *rules.AlertingRule, saved []savedAlert) error {
	results := make(promql.Vector, len(saved))
	byLabels := make(map[uint64]savedAlert, len(saved))
	for i, alert := range saved {
		value, _ := strconv.ParseFloat(alert.Value, 64)
		results[i] = promql.Sample{Metric: alert.Labels, F: value}
		byLabels[alert.Labels.Hash()] = alert
	}
	query := func(context.Context, string, time.Time) (promql.Vector, error) { return results, nil }
	if _, err := rule.Eval(context.Background(), 0, time.Now(), query, &url.URL{}, 0); err != nil {
		return err
	}
	rule.ForEachActiveAlert(func(alert *rules.Alert) {
		if was, ok := byLabels[alert.Labels.Hash()]; ok {
			alert.State, alert.Annotations = rules.StateFiring, was.Annotations
			alert.ActiveAt, alert.FiredAt, alert.KeepFiringSince = was.ActiveAt, was.FiredAt, was.KeepFiringSince
		}
	})
	return nil
}
