//go:build e2e

package rig

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// An Alert is one firing alert that reached the webhook.
type Alert struct {
	Receiver, Status    string
	Labels, Annotations map[string]string
}

// A SlackMessage is one attachment that was posted to Slack.
type SlackMessage struct{ Title, Text, Fallback string }

// An Inbox stands in for a webhook and for Slack.
type Inbox struct {
	webhookURL, slackURL string

	mu       sync.Mutex
	alerts   []Alert
	messages []SlackMessage
}

func startInbox(t testing.TB) *Inbox {
	in := &Inbox{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var notification struct {
			Receiver    string
			Alerts      []Alert
			Attachments []SlackMessage
		}
		if err := json.NewDecoder(r.Body).Decode(&notification); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		in.mu.Lock()
		defer in.mu.Unlock()
		for _, alert := range notification.Alerts {
			if alert.Receiver = notification.Receiver; alert.Status == "firing" {
				in.alerts = append(in.alerts, alert)
			}
		}
		in.messages = append(in.messages, notification.Attachments...)
		_, _ = io.WriteString(w, "ok")
	}))
	t.Cleanup(server.Close)
	in.webhookURL, in.slackURL = server.URL+"/webhook", server.URL+"/slack"
	return in
}

// Alerts returns what has reached the webhook so far.
func (in *Inbox) Alerts() []Alert {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.alerts)
}

// SlackMessages returns what has reached Slack so far.
func (in *Inbox) SlackMessages() []SlackMessage {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.messages)
}
