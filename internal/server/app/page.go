package app

import (
	"context"

	"github.com/stopscope/stopscope/internal/server/web"
)

// describeTo tells the UI what this exporter keeps, and how it fares. It comes after the stores are opened.
func (b *backend) describeTo(page *web.Config) {
	page.History, page.Calls, page.RunbookURL = b.store != nil, b.calls.reader != nil, b.Alerts.RunbookURL
	page.Halted = b.halted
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
