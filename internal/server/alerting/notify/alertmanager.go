package notify

import (
	"encoding/json"
	"fmt"
	"maps"
	"time"

	"github.com/prometheus/common/model"
)

// webhookMessage is version 4 of the payload that Alertmanager posts to a webhook.
type webhookMessage struct {
	Version           string            `json:"version"`
	GroupKey          string            `json:"groupKey"`
	TruncatedAlerts   int               `json:"truncatedAlerts"`
	Status            string            `json:"status"`
	Receiver          string            `json:"receiver"`
	GroupLabels       map[string]string `json:"groupLabels"`
	CommonLabels      map[string]string `json:"commonLabels"`
	CommonAnnotations map[string]string `json:"commonAnnotations"`
	ExternalURL       string            `json:"externalURL"`
	Alerts            []webhookAlert    `json:"alerts"`
}

type webhookAlert struct {
	postableAlert
	Status      string `json:"status"`
	Fingerprint string `json:"fingerprint"`
}

// postableAlert is an alert as Alertmanager's v2 API takes it.
type postableAlert struct {
	Labels       map[string]string `json:"labels"`
	Annotations  map[string]string `json:"annotations"`
	StartsAt     time.Time         `json:"startsAt"`
	EndsAt       time.Time         `json:"endsAt"`
	GeneratorURL string            `json:"generatorURL"`
}

func postable(a Alert, externalURL string) postableAlert {
	annotations := map[string]string{} // Never null.
	maps.Copy(annotations, a.Annotations)
	return postableAlert{a.Labels, annotations, a.StartsAt.UTC(), a.EndsAt.UTC(), externalURL}
}

// webhookBody makes each alert a group of its own. Receivers close an incident when its
// groupKey is resolved, which must not happen while another alert of that group still fires.
func webhookBody(batch []Alert, externalURL string) ([]byte, error) {
	a := batch[0]
	group := make(model.LabelSet, len(a.Labels))
	for name, value := range a.Labels {
		group[model.LabelName(name)] = model.LabelValue(value)
	}
	alert := webhookAlert{postable(a, externalURL), a.status(), a.fingerprint()}
	return json.Marshal(webhookMessage{
		Version: "4", GroupKey: fmt.Sprintf("{}:%s", group), Status: a.status(), Receiver: "stopscope",
		GroupLabels: a.Labels, CommonLabels: a.Labels, CommonAnnotations: alert.Annotations,
		ExternalURL: externalURL, Alerts: []webhookAlert{alert},
	})
}

func alertmanagerBody(batch []Alert, externalURL string) ([]byte, error) {
	alerts := make([]postableAlert, len(batch))
	for i, a := range batch {
		if !a.resolved() {
			a.EndsAt = time.Now().Add(validFor)
		}
		alerts[i] = postable(a, externalURL)
	}
	return json.Marshal(alerts)
}
