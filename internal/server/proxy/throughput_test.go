//go:build unix

package proxy

import (
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// BenchmarkThroughput takes the two proxies in turn. The plain one gets pools of
// connections and buffers, without which it would lose by default. Callers and upstream share the process.
func BenchmarkThroughput(b *testing.B) {
	const callers, callsPerTurn = 16, 25
	request := strings.Replace(question, "Hi", strings.Repeat("words ", 330), 1)
	whole := strings.Replace(answer, "Hi", strings.Repeat("words ", 140), 1)
	for _, c := range []struct {
		name   string
		answer http.HandlerFunc
	}{
		{"json", func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, whole)
		}},
		{"stream", func(w http.ResponseWriter, r *http.Request) {
			startStream(w, r)
			for range 100 {
				flush(w, streamDelta)
			}
			flush(w, streamEnd)
		}},
	} {
		b.Run(c.name, func(b *testing.B) {
			r := newRig(b, c.answer)
			plain := httputil.NewSingleHostReverseProxy(must(url.Parse(r.upstream.URL)))
			plain.Transport = &http.Transport{MaxIdleConnsPerHost: callers * 2, DisableCompression: true}
			plain.BufferPool = &blockPool{}
			fronts := [2]string{r.front.URL, listen(b, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_ = http.NewResponseController(w).EnableFullDuplex() // Else it breaks a stream now and then.
				plain.ServeHTTP(w, r)
			})).URL}
			var spent, worked [2]time.Duration
			for b.Loop() {
				for i, front := range fronts {
					start, before := time.Now(), processorTime()
					var calling sync.WaitGroup
					for range callers {
						calling.Go(func() {
							for range callsPerTurn {
								resp := must(r.client.Post(front+"/v1/messages", "application/json", strings.NewReader(request)))
								must(io.Copy(io.Discard, resp.Body))
								_ = resp.Body.Close()
							}
						})
					}
					calling.Wait()
					spent[i] += time.Since(start)
					worked[i] += processorTime() - before
				}
			}
			calls := float64(b.N * callers * callsPerTurn)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(calls/spent[0].Seconds(), "ours-calls/s")
			b.ReportMetric(calls/spent[1].Seconds(), "plain-calls/s")
			b.ReportMetric(100*spent[1].Seconds()/spent[0].Seconds(), "%-of-plain")
			b.ReportMetric(100*worked[1].Seconds()/worked[0].Seconds(), "%-of-plain-by-CPU") // Steadier on a busy machine.
		})
	}
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
