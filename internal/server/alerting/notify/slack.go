package notify

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/prometheus/common/model"
)

// maxSlackText is in characters before escaping, which can make five of one. Slack takes 3,000.
const maxSlackText = 590

type slackMessage struct {
	// Text is what a push notification shows.
	Text   string       `json:"text"`
	Mrkdwn bool         `json:"mrkdwn"`
	Blocks []slackBlock `json:"blocks"`
}

type slackBlock struct {
	Type     string      `json:"type"`
	Text     *slackText  `json:"text,omitempty"`
	Elements []slackText `json:"elements,omitempty"`
}

type slackText struct {
	Type string `json:"type"`
	Text string `json:"text"`
	// Verbatim stops Slack from making mentions and links of bare words.
	Verbatim bool `json:"verbatim,omitempty"`
}

// slackBody puts all that came from labels or annotations in plain_text, where Slack formats nothing.
func slackBody(batch []Alert, _ string) ([]byte, error) {
	title := fmt.Sprintf("[%s] %s", strings.ToUpper(batch[0].status()), batch[0].name())
	msg := slackMessage{Text: plainText(title + ": " + batch[0].Annotations["summary"]).Text}
	for _, a := range batch {
		section := plainText(strings.TrimSpace(title + "\n" + a.Annotations["summary"]))
		details := slices.Concat([]slackText{plainText(labelLine(a))}, slackLink(a.Annotations[CallsAnnotation], "Calls"),
			slackLink(a.Annotations["dashboard_url"], "Dashboard"), slackLink(a.Annotations["runbook_url"], "Runbook"))
		msg.Blocks = append(msg.Blocks, slackBlock{Type: "section", Text: &section})
		if cause := a.cause(); cause != "" && !a.resolved() {
			msg.Blocks = append(msg.Blocks, slackBlock{Type: "section", Text: new(plainText(cause))})
		}
		msg.Blocks = append(msg.Blocks, slackBlock{Type: "context", Elements: details})
	}
	return json.Marshal(msg)
}

func labelLine(a Alert) string {
	parts := []string{"since " + a.StartsAt.UTC().Format("2006-01-02 15:04 MST")}
	for _, name := range slices.Sorted(maps.Keys(a.Labels)) {
		if name != model.AlertNameLabel {
			parts = append(parts, name+"="+a.Labels[name])
		}
	}
	return strings.Join(parts, " · ")
}

func plainText(s string) slackText {
	if runes := []rune(s); len(runes) > maxSlackText {
		s = string(runes[:maxSlackText]) + "…"
	}
	return slackText{Type: "plain_text", Text: strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(s)}
}

// slackLink returns nothing for an address that is not a web page's.
func slackLink(address, label string) []slackText {
	u, err := url.Parse(address)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || len(address) > maxSlackText {
		return nil
	}
	target := strings.NewReplacer("&", "&amp;", "<", "%3C", ">", "%3E", "|", "%7C", " ", "%20").Replace(address)
	return []slackText{{Type: "mrkdwn", Text: "<" + target + "|" + label + ">", Verbatim: true}}
}
