package app

import (
	"net/http"

	"github.com/stopscope/stopscope/internal/server/analysis/explain"
)

func (b *backend) watchCauses(pageURL string) *explain.Watcher {
	b.causes = explain.NewWatcher(explain.WatcherConfig{PageURL: pageURL, GroupBy: b.Alerts.GroupBy, Logger: b.Logger})
	return b.causes
}

// explainCalls comes after openCalls.
func (b *backend) explainCalls(mux *http.ServeMux) {
	if b.calls.reader == nil {
		return
	}
	mux.Handle("GET /api/v1/calls/explain", explain.Handler(b.calls.reader))
	if b.causes != nil {
		b.causes.Use(b.calls.reader)
	}
}
