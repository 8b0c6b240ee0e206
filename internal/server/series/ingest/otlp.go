package ingest

import (
	"context"
	"fmt"
	"net/http"

	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/server/host/fault"
	"github.com/stopscope/stopscope/internal/server/intake/otlphttp"
)

// Handler takes OTLP/HTTP metrics from other processes.
func (w *Writer) Handler() http.Handler {
	return otlphttp.Signal[pmetricotlp.ExportRequest]{
		Layout: &metricspb.MetricsData{}, NewRequest: pmetricotlp.NewExportRequest, Store: w.receive,
		OnRefusal: func(err error) {
			w.faults.Note(fault.Rejected, fmt.Sprintf("An OTLP request was refused: %.200s.", err))
		},
	}.Handler()
}

func (w *Writer) receive(ctx context.Context, req pmetricotlp.ExportRequest) (otlphttp.Message, error) {
	got, err := w.write(ctx, fromSender, req.Metrics())
	resp := pmetricotlp.NewExportResponse()
	if got.why != nil {
		resp.PartialSuccess().SetRejectedDataPoints(int64(got.rejected))
		resp.PartialSuccess().SetErrorMessage(got.why.Error())
	} else if got.countersNotNeeded {
		resp.PartialSuccess().SetErrorMessage(catalog.CountersNotNeeded)
	}
	return resp, err
}
