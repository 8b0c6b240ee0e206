//go:build e2e && linux

package resilience

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stopscope/stopscope/e2e/internal/rig"
)

// BenchmarkStreamDelay reports how long an event takes through the proxy: with no store, and
// while eight clients keep the store busy with heavy queries.
func BenchmarkStreamDelay(b *testing.B) {
	for b.Loop() {
		b.ReportMetric(start(b, options{flags: []string{"--storage.disabled"}}).streamDelay(), "no-store-p99-ms")

		e, now := start(b, options{}), time.Now()
		e.store(batch{name: "m", series: 360, at: now})
		ctx, stop := context.WithCancel(b.Context())
		var askers sync.WaitGroup
		for _, query := range slices.Repeat([]string{"m", "quantile(0.5, m)", "m + m", "max_over_time(m[50ms:10ms])"}, 2) {
			askers.Go(func() {
				form := url.Values{"query": {query}, "step": {"0.02"}, "start": {fmt.Sprint(now.Unix() + 1)}, "end": {fmt.Sprint(now.Unix() + 21)}}
				for ctx.Err() == nil {
					resp, err := http.PostForm(e.webURL+"/api/v1/query_range", form)
					if err != nil || resp.StatusCode != http.StatusOK {
						b.Errorf("%s: %v, %v", query, resp, err)
						return
					}
					_, _ = io.Copy(io.Discard, resp.Body)
					resp.Body.Close()
				}
			})
		}
		b.ReportMetric(e.streamDelay(), "queried-p99-ms")
		stop()
		askers.Wait()
	}
	b.ReportMetric(0, "ns/op")
}

// streamDelay is the 99th percentile, in milliseconds, of the time from the API's sending an event to its arrival.
func (e *exporter) streamDelay() float64 {
	e.api.events <- streamStart
	body := e.request("stream").Body
	defer body.Close()
	defer close(e.api.events)
	in := bufio.NewReader(body)
	await := func() {
		for line, err := "", error(nil); strings.TrimSpace(line) != "" || line == ""; {
			line, err = in.ReadString('\n')
			rig.Check(e.t, err)
		}
	}
	await()
	delays := make([]time.Duration, 600)
	for i := range delays {
		time.Sleep(10 * time.Millisecond)
		sent := time.Now()
		e.api.events <- fmt.Sprintf(streamDelta, i)
		await()
		delays[i] = time.Since(sent)
	}
	slices.Sort(delays)
	return delays[len(delays)*99/100].Seconds() * 1000
}
