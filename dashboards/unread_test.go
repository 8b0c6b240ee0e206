package dashboards_test

import (
	"strings"
	"testing"

	"github.com/stopscope/stopscope/dashboards"
)

func TestUnreadTrafficShows(t *testing.T) {
	b := generate(t, dashboards.Config{Labels: []string{"team"}})["overview"]
	lost := strings.Replace(pushed, "app", "lost", 1)
	unread := func(process, reason string) string {
		return "stopscope_unread_requests_total{" + process + `, reason="` + reason + `"}`
	}
	db := load(t, history{
		"claude_requests_total{" + pushed + ", " + call + `, team="chat"}`: grows(50),
		unread(pushed, "route"): grows(2), unread(pushed, "model"): grows(400), unread(pushed, "method"): grows(900),
		unread(lost, "route"): grows(7),
	})
	db.expectFigure(b, "Passed unread", 409)
	db.expect(b, "Passed unread by job and reason", nil, map[string]float64{"app · route": 2, "app · model": 400, "lost · route": 7})
	db.expectFigure(b, "Unread", 100)
	// Neither an odd upload nor another vendor's models raise the notification, though a filter hides the job's calls.
	db.expect(b, "Unread", map[string]string{"job": "app", "team": "search", "model": "claude-haiku-4-5"}, nil)
}
