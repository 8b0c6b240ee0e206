package instrument_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric/noop"

	"github.com/stopscope/stopscope/instrument"
	"github.com/stopscope/stopscope/internal/metrictest"
)

const resultsURL = "http://api.invalid/v1/messages/batches/msgbatch_1/results"

var results = `{"custom_id":"a","result":{"type":"succeeded","message":` + answer + "}}\r\n\n" +
	`{"result":{"message":` + refusal + `,"type":"succeeded"},"custom_id":"b"}` + "\n" +
	"not JSON\n" +
	`{"custom_id":"c","result":{"type":"expired"}}`

var resultsCounted = []string{
	`claude_requests_total{operation="batch_item"} 4`,
	`claude_requests_total{operation="batch_item",outcome="unreadable"} 1`,
	`claude_refusals_total{operation="batch_item",category="cyber"} 1`,
	`claude_cost_usd_total 0.0000575`,
	`gen_ai_client_operation_duration_seconds_count 0`,
	noneActive,
}

// rangeServer serves results, from the offset in the request's Range header if it has one.
func rangeServer(r *http.Request) (*http.Response, error) {
	var from int
	if _, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-", &from); err != nil {
		return respond(200, text(results))(r)
	}
	return respond(206, text(results[from:]), "Content-Range", fmt.Sprintf("bytes %d-%d/%d", from, len(results)-1, len(results)))(r)
}

func download(t *testing.T, client *http.Client, url string, from, size int) {
	req := must(http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil))
	if from > 0 {
		req.Header.Set("Range", fmt.Sprintf("bytes=%d-", from))
	}
	body := must(client.Do(req)).Body
	must(io.Copy(io.Discard, io.LimitReader(body, int64(size))))
	_ = body.Close()
}

func TestBrokenDownloadCountsEachItemOnce(t *testing.T) {
	for cut := 1; cut < len(results); cut++ {
		// A client starts over, resumes where it stopped, or resumes from what it had saved.
		for _, from := range []int{0, cut, max(0, cut-30)} {
			client, meters := observed(t, roundTripFunc(rangeServer))
			download(t, client, resultsURL, 0, cut)
			download(t, client, resultsURL, from, 1<<20)
			meters.Want(resultsCounted...)
			download(t, client, resultsURL, 0, 1<<20)
			meters.Want(append(resultsCounted, `claude_requests_total{operation="batches",outcome="completed"} 3`)...)
		}
	}
}

func TestRangeThatBeginsInsideALine(t *testing.T) {
	client, meters := observed(t, roundTripFunc(rangeServer))
	download(t, client, resultsURL, 5, 1<<20)
	meters.Want(`claude_requests_total{operation="batch_item"} 3`, `claude_requests_total{outcome="unreadable"} 1`,
		`stopscope_read_limits_total{reason="range"} 1`)
}

func TestTransportsMadeBeforeAndAfterTheGlobalProviderShareTheirState(t *testing.T) {
	before := &http.Client{Transport: instrument.NewTransport(roundTripFunc(rangeServer))}
	meters := metrictest.New(t)
	otel.SetMeterProvider(meters)
	defer otel.SetMeterProvider(noop.NewMeterProvider())
	download(t, before, resultsURL, 0, 1<<20)
	download(t, &http.Client{Transport: instrument.NewTransport(before.Transport)}, resultsURL, 0, 1<<20)
	download(t, &http.Client{Transport: instrument.NewTransport(roundTripFunc(rangeServer))}, resultsURL, 0, 1<<20)
	meters.Want(`claude_requests_total{operation="batch_item"} 4`, `claude_requests_total{operation="batches"} 3`)
}

func TestBatchesMayShareIDs(t *testing.T) {
	client, meters := observed(t, roundTripFunc(rangeServer))
	download(t, client, resultsURL, 0, 1<<20)
	download(t, client, strings.Replace(resultsURL, "_1", "_2", 1), 0, 1<<20)
	meters.Want(`claude_requests_total{operation="batch_item"} 8`)
}

func TestABatchIsChargedToItsCreator(t *testing.T) {
	client, meters := observed(t, roundTripFunc(func(r *http.Request) (*http.Response, error) {
		if r.Method == http.MethodPost {
			return respond(200, text(`{"request_counts":{"id":"no"},"id":"msgbatch_1","type":"message_batch"}`))(r)
		}
		return rangeServer(r)
	}), instrument.WithLabels("team"))
	exchange(t, client, post(instrument.ContextWithLabel(t.Context(), "team", "search"), "http://api.invalid/v1/messages/batches", "{}"))
	for _, url := range []string{resultsURL, "http://api.invalid/v1/messages/batches/msgbatch_of_another_process/results"} {
		exchange(t, client, must(http.NewRequestWithContext(instrument.ContextWithLabel(t.Context(), "team", "etl"), http.MethodGet, url, nil)))
	}
	meters.Want(`claude_cost_usd_total{team="search"} 0.0000575`, `claude_cost_usd_total{team="etl"} 0.0000575`,
		`claude_requests_total{operation="batches",team="search",outcome="completed"} 1`, `claude_requests_total{operation="batches",team="etl"} 2`, noneActive)
}

func TestABatchCountsOnceAfterTenThousandOthers(t *testing.T) {
	client, meters := observed(t, roundTripFunc(rangeServer))
	partial := strings.Replace(resultsURL, "_1", "_partial", 1)
	download(t, client, resultsURL, 0, 1<<20)
	download(t, client, partial, 0, strings.Index(results, "\n")+1)
	stalled, err := client.Get(resultsURL)
	if err != nil {
		t.Fatal(err)
	}
	defer stalled.Body.Close()
	for i := range 10_000 {
		download(t, client, fmt.Sprintf("http://api.invalid/v1/messages/batches/other_%d/results", i), 0, 1<<20)
	}
	if _, err := io.Copy(io.Discard, stalled.Body); err != nil {
		t.Fatal(err)
	}
	download(t, client, resultsURL, 0, 1<<20)
	download(t, client, partial, 0, 1<<20)
	meters.Want(`claude_requests_total{operation="batch_item"} 40005`, `stopscope_read_limits_total{reason="batch_memory"} 1`)
}
