package batch

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/sink/metrics"
	"github.com/stopscope/stopscope/internal/sink/otlp"
	"github.com/stopscope/stopscope/internal/wire"
)

const (
	jobName       = "stopscope"
	exportTimeout = 10 * time.Second
)

// An Export gathers the metrics, and the records if they are asked for, that the transport would give for the same results.
// It sends them once, at the end: a run that fails sends nothing, so the next one counts nothing twice.
type Export struct {
	exporter sdkmetric.Exporter
	reader   *sdkmetric.ManualReader
	metrics  call.Sink
	// sender is nil unless records are asked for.
	sender  *otlp.Records
	records []*call.Record
	// unnamed are those of the batch that is being read.
	unnamed []item
}

type item struct {
	record              *call.Record
	customID, messageID string
}

// NewExport follows the standard OTEL_* variables, and fails if they name no receiver.
func NewExport(ctx context.Context) (*Export, error) {
	resource, err := otlp.Resource(ctx, jobName)
	if err != nil {
		return nil, err
	}
	exporter, err := otlp.Exporter(ctx)
	if err != nil {
		return nil, err
	}
	sender, err := otlp.NewRecords(ctx, otlp.RecordsConfig{Resource: resource})
	if err != nil {
		return nil, err
	}
	reader := sdkmetric.NewManualReader(sdkmetric.WithTemporalitySelector(exporter.Temporality))
	provider := sdkmetric.NewMeterProvider(sdkmetric.WithResource(resource), sdkmetric.WithReader(reader))
	return &Export{exporter: otlp.WithZeros(exporter), reader: reader, sender: sender, metrics: metrics.New(provider, metrics.Config{}).Declaring(nil)}, nil
}

func (e *Export) add(ctx context.Context, r *call.Record, result wire.Result) {
	e.metrics.Record(ctx, r)
	if e.sender == nil {
		return
	}
	e.unnamed = append(e.unnamed, item{r.Clone(), result.CustomID, result.MessageID})
}

// endBatch gives the batch's records the ids that they would get at any other reading. With no batch id,
// its lowest message id stands for it: that is the same in whatever order the results come.
func (e *Export) endBatch(batchID string) {
	lowest := ""
	for _, item := range e.unnamed {
		if item.messageID != "" && (lowest == "" || item.messageID < lowest) {
			lowest = item.messageID
		}
	}
	batchID = cmp.Or(batchID, lowest, rand.Text())
	for _, item := range e.unnamed {
		item.record.ID = call.IDOfItem(batchID, item.customID, item.messageID)
		e.records = append(e.records, item.record)
	}
	e.unnamed = nil
}

// Send exports what was gathered, and closes the connections.
func (e *Export) Send(ctx context.Context) error {
	return errors.Join(e.sendMetrics(ctx), e.sendRecords(ctx))
}

func (e *Export) sendRecords(ctx context.Context) error {
	if e.sender == nil {
		return nil
	}
	sink := e.sender.Blocking()
	for _, r := range e.records {
		sink.Record(ctx, r)
	}
	if err := errors.Join(e.sender.Flush(ctx), e.sender.Shutdown(ctx)); err != nil {
		return fmt.Errorf("the OTLP export of records failed: %w", err)
	}
	if losses := e.sender.Faults(); len(losses) > 0 {
		return errors.New(strings.Join(losses, " "))
	}
	return nil
}

func (e *Export) sendMetrics(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, exportTimeout)
	defer cancel()
	defer func() { _ = e.exporter.Shutdown(ctx) }() // The export's own result is what matters.
	var metrics metricdata.ResourceMetrics
	if err := e.reader.Collect(ctx, &metrics); err != nil {
		return err
	}
	if err := e.exporter.Export(ctx, &metrics); err != nil {
		return fmt.Errorf("the OTLP export failed: %w", err)
	}
	return nil
}
