package app

import (
	"context"
	"net/http"

	"github.com/stopscope/stopscope/internal/server/access"
	"github.com/stopscope/stopscope/internal/server/web"
)

// describeTo tells the UI what this exporter keeps, and how it fares. It comes after the stores are opened.
func (b *backend) describeTo(page *web.Config) {
	page.History, page.Calls, page.RunbookURL = b.store != nil, b.calls.reader != nil, b.Alerts.RunbookURL
	page.Halted, page.TraceURL = b.halted, b.Web.TraceURL
	page.MayAdminister = func(r *http.Request) bool { return access.Of(r).Role == access.Admin }
}

func (b *backend) halted(ctx context.Context) string {
	switch {
	case !b.ready.Load():
		return "the exporter is starting or stopping, and takes no new calls"
	case b.store != nil && b.store.Paused(ctx):
		return "history and alerts are paused"
	}
	return ""
}
