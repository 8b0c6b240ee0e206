package app

import (
	"context"
	"net/http"

	"github.com/stopscope/stopscope/internal/assess"
	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/analysis/findings"
	"github.com/stopscope/stopscope/internal/server/intake"
	"github.com/stopscope/stopscope/internal/server/intake/link"
)

// linking is the intake's stage that links calls. It also serves the findings that are drawn from them.
func (b *backend) linking(mux *http.ServeMux, rules assess.Rules) func(next func(*call.Record)) intake.Stage {
	if b.calls.reader != nil {
		mux.Handle("GET /api/v1/findings", findings.Handler(b.calls.reader, rules.PriceTable))
	}
	config := link.Config{Prices: rules.PriceTable, Logger: b.Logger, OnFault: func(r *call.Record) {
		// Whoever made the record has counted the rest of it, before this was known.
		b.meters.CountTurn(context.Background(), r)
	}}
	if b.store != nil {
		config.Path, config.Held = b.store.Folder().Join(link.FileName), b.store.Folder().Intact
	}
	return func(next func(*call.Record)) intake.Stage {
		config.Next = next
		return link.New(config)
	}
}
