package notify

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"
)

func slack(t *testing.T, a Alert) (msg slackMessage) {
	body, err := slackBody([]Alert{a}, "")
	check(t, err)
	check(t, json.Unmarshal(body, &msg))
	return msg
}

func TestSlackShowsLabelsAsText(t *testing.T) {
	const (
		markup  = "<!channel> *bold* <http://127.0.0.1|click> & @here"
		escaped = "&lt;!channel&gt; *bold* &lt;http://127.0.0.1|click&gt; &amp; @here"
	)
	got := slack(t, Alert{
		Labels: map[string]string{"alertname": "A", "job": markup},
		Annotations: map[string]string{
			"summary":       markup,
			"dashboard_url": "http://127.0.0.1/d?a=1&var-job=x|y> <!here", "runbook_url": "javascript:alert(1)",
		},
		StartsAt: time.Unix(60, 0),
	})
	equal(t, "the message", got, slackMessage{
		Text: "[FIRING] A: " + escaped,
		Blocks: []slackBlock{
			{Type: "section", Text: &slackText{Type: "plain_text", Text: "[FIRING] A\n" + escaped}},
			{Type: "context", Elements: []slackText{
				{Type: "plain_text", Text: "since 1970-01-01 00:01 UTC · job=" + escaped},
				{Type: "mrkdwn", Text: "<http://127.0.0.1/d?a=1&amp;var-job=x%7Cy%3E%20%3C!here|Dashboard>", Verbatim: true},
			}},
		},
	})
}

func TestSlackTextsStayWithinItsLimit(t *testing.T) {
	long := strings.Repeat("&", 5000)
	const base = "http://127.0.0.1/?"
	msg := slack(t, Alert{
		Labels:      map[string]string{"alertname": long, "job": long},
		Annotations: map[string]string{"dashboard_url": (base + long)[:maxSlackText], "runbook_url": base + long},
	})
	texts := append(msg.Blocks[1].Elements, *msg.Blocks[0].Text)
	equal(t, "texts", len(texts), 3)
	for _, text := range texts {
		if n := utf8.RuneCountInString(text.Text); n > 3000 {
			t.Errorf("%.30s… has %d characters", text.Text, n)
		}
	}
}

func TestSlackGetsOneMessageForManyOfAKind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var net network
		n := net.start(t, Config{SlackURL: slackURL})
		var alerts []Alert
		for i := range 12 {
			alerts = append(alerts, Alert{Labels: map[string]string{"alertname": "A", "job": fmt.Sprint(i)}})
		}
		n.Update(append(alerts, firing("B")...))
		n.Update(alerts)
		var got []string
		for _, body := range net.take("/slack") {
			var msg slackMessage
			check(t, json.Unmarshal(body, &msg))
			got = append(got, fmt.Sprint(strings.Split(msg.Text, ":")[0], " × ", len(msg.Blocks)/2))
		}
		equal(t, "messages", got, []string{"[FIRING] A × 10", "[FIRING] A × 2", "[FIRING] B × 1", "[RESOLVED] B × 1"})
	})
}
