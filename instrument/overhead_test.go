package instrument_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/stopscope/stopscope/instrument"
	"github.com/stopscope/stopscope/internal/wire/wiretest"
)

// A workload is a call that is played from memory. Each piece of the answer is one Read.
type workload struct {
	name    string
	url     string
	request []byte
	answer  [][]byte
	header  http.Header
}

// prose has the quotes and line breaks of real text, about one of each in 100 bytes.
func prose(size int) string {
	const line = `The quick brown fox said \"hello\" and jumped over the lazy dog, who had been asleep all day.\n` +
		`Nothing else happened that afternoon, and so the two of them went home for tea and some cake.\n`
	return strings.Repeat(line, size/len(line)+1)
}

func questionOf(size int) []byte { return []byte(strings.Replace(question, "Hi", prose(size), 1)) }

func answerOf(size int) []byte {
	return []byte(`{"model":"claude-opus-5","id":"msg_01XFDUDYJgAACzvnptvVoYEL","type":"message","role":"assistant","content":[{"type":"text","text":"` +
		prose(size) + `"}],"stop_reason":"end_turn","stop_sequence":null,"stop_details":null,"usage":{"input_tokens":512,"cache_creation_input_tokens":0,` +
		`"cache_read_input_tokens":0,"cache_creation":{"ephemeral_5m_input_tokens":0,"ephemeral_1h_input_tokens":0},"output_tokens":180,` +
		`"service_tier":"standard","inference_geo":"global"}}`)
}

// apiHeader has what the API sends with each answer.
func apiHeader(pairs ...string) http.Header {
	h := http.Header{"Request-Id": {"req_011CSHoEeqs5C35K2UUqR7Fy"}, "Anthropic-Workspace-Id": {"wrkspc_01JwQvzr7rXLA5AGx3HKfFUJ"}}
	for _, resource := range []string{"requests", "tokens", "input-tokens", "output-tokens"} {
		h.Set("anthropic-ratelimit-"+resource+"-limit", "2000000")
		h.Set("anthropic-ratelimit-"+resource+"-remaining", "1999000")
	}
	for i := 0; i < len(pairs); i += 2 {
		h.Set(pairs[i], pairs[i+1])
	}
	return h
}

func converseEvents(deltas int) [][]byte {
	event := func(name, payload string) [][]byte {
		return [][]byte{wiretest.Frame(payload, ":event-type", name, ":content-type", "application/json", ":message-type", "event")}
	}
	return slices.Concat(
		event("messageStart", `{"role":"assistant","p":"abcdefgh"}`),
		slices.Repeat(event("contentBlockDelta", `{"contentBlockIndex":0,"delta":{"text":" a few more words"},"p":"abcdefgh"}`), deltas),
		event("contentBlockStop", `{"contentBlockIndex":0}`), event("messageStop", `{"stopReason":"end_turn"}`),
		event("metadata", `{"usage":{"inputTokens":512,"outputTokens":180,"totalTokens":692},"metrics":{"latencyMs":900}}`))
}

// chatEvents are a gateway's, with text that differs each time and a timestamp that moves every 50 events.
func chatEvents(deltas int) (events [][]byte) {
	add := func(text, rest string) {
		events = append(events, fmt.Appendf(nil, `data: {"id":"gen-1798290000-0123456789abcdefghij","object":"chat.completion.chunk","created":%d,`+
			`"model":"anthropic/claude-opus-5","provider":"Anthropic","choices":[{"index":0,"delta":{"content":"%s","role":"assistant"},%s}`+"\n\n",
			1798290000+len(events)/50, text, rest))
	}
	for words := strings.Fields(prose(8 * deltas)); len(events) < deltas; words = words[1:] {
		add(" "+words[0]+" "+words[1], `"finish_reason":null,"native_finish_reason":null}]`)
	}
	add("", `"finish_reason":"stop","native_finish_reason":"end_turn"}],"usage":{"prompt_tokens":512,"completion_tokens":180}`)
	return append(events, []byte("data: [DONE]\n\n"))
}

// workloads has the four calls with a target for allocations first.
func workloads() []workload {
	stream := streamStart + strings.Repeat(streamDelta, 1000) + streamEnd
	events := bytes.SplitAfter([]byte(stream), []byte("\n\n"))
	events = events[:len(events)-1]
	var zipped [][]byte
	var out bytes.Buffer
	zipper := newCompressor("gzip", &out)
	for _, e := range events {
		must(zipper.Write(e))
		_ = zipper.Flush()
		zipped = append(zipped, bytes.Clone(out.Next(out.Len())))
	}
	json, sse := apiHeader("Content-Type", "application/json"), apiHeader("Content-Type", "text/event-stream")
	return []workload{
		{"json", messagesURL, questionOf(2 << 10), [][]byte{answerOf(500)}, json},
		{"stream", messagesURL, questionOf(2 << 10), events, sse},
		{"1MB-request", messagesURL, questionOf(1 << 20), events, sse},
		{"1MB-answer", messagesURL, questionOf(2 << 10), slices.Collect(slices.Chunk(answerOf(1<<20), 32<<10)), json},
		{"gzip-stream", messagesURL, questionOf(2 << 10), zipped, apiHeader("Content-Type", "text/event-stream", "Content-Encoding", "gzip")},
		{"bedrock-stream", "http://api.invalid/model/us.anthropic.claude-opus-5-v1:0/invoke-with-response-stream", questionOf(2 << 10),
			wiretest.BedrockFrames([]byte(stream)), http.Header{"Content-Type": {"application/vnd.amazon.eventstream"}}},
		{"converse-stream", "http://api.invalid/model/us.anthropic.claude-opus-5-v1:0/converse-stream", questionOf(2 << 10),
			converseEvents(1000), http.Header{"Content-Type": {"application/vnd.amazon.eventstream"}}},
		{"chat-stream", chatURL, questionOf(2 << 10), chatEvents(1000), http.Header{"Content-Type": {"text/event-stream"}}},
	}
}

// A player is the bare transport, and also the body of its one answer at a time.
type player struct {
	workload
	ctx    context.Context
	next   int
	buffer [32 << 10]byte
}

func (p *player) RoundTrip(r *http.Request) (*http.Response, error) {
	p.drain(r.Body)
	p.next = 0
	return &http.Response{StatusCode: http.StatusOK, Header: p.header, Body: p, Request: r}, nil
}

func (p *player) Read(b []byte) (int, error) {
	if p.next == len(p.answer) {
		return 0, io.EOF
	}
	p.next++
	return copy(b, p.answer[p.next-1]), nil
}

func (p *player) Close() error { return nil }

func (p *player) drain(body io.ReadCloser) {
	for err := error(nil); err == nil; {
		_, err = body.Read(p.buffer[:])
	}
	_ = body.Close()
}

func (p *player) call(through http.RoundTripper) {
	req := must(http.NewRequestWithContext(p.ctx, http.MethodPost, p.url, bytes.NewReader(p.request)))
	p.drain(must(through.RoundTrip(req)).Body)
}

// contenders returns a function that makes the bare, otelhttp and Stopscope transports for a player.
func contenders() func(*player) [3]http.RoundTripper {
	theirs := sdkmetric.NewMeterProvider(sdkmetric.WithReader(sdkmetric.NewManualReader()))
	ours := sdkmetric.NewMeterProvider(sdkmetric.WithReader(sdkmetric.NewManualReader()))
	tracers := sdktrace.NewTracerProvider()
	return func(p *player) [3]http.RoundTripper {
		return [...]http.RoundTripper{
			p,
			otelhttp.NewTransport(p, otelhttp.WithMeterProvider(theirs), otelhttp.WithTracerProvider(tracers)),
			instrument.NewTransport(p, instrument.WithMeterProvider(ours)),
		}
	}
}

func addedAllocations(p *player, transports [3]http.RoundTripper) float64 {
	return testing.AllocsPerRun(50, func() { p.call(transports[2]) }) - testing.AllocsPerRun(50, func() { p.call(transports[0]) })
}

func TestAllocationsPerCall(t *testing.T) {
	for _, w := range workloads()[:4] {
		p := &player{workload: w, ctx: t.Context()}
		if added := addedAllocations(p, contenders()(p)); added > 15 {
			t.Errorf("%s: %v allocations are added, want at most 15", w.name, added)
		}
	}
}

func TestWorkloadsAreCounted(t *testing.T) {
	for _, w := range workloads() {
		p := &player{workload: w, ctx: t.Context()}
		client, meters := observed(t, p)
		p.call(client.Transport)
		meters.Want(`claude_stop_reasons_total{model="claude-opus-5",stop_reason="end_turn"} 1`)
	}
}

// BenchmarkOverhead takes the three transports in turn, so that a noisy machine slows them alike.
func BenchmarkOverhead(b *testing.B) {
	for _, w := range workloads() {
		b.Run(w.name, func(b *testing.B) {
			p := &player{workload: w, ctx: b.Context()}
			transports := contenders()(p)
			const callsPerTurn = 100
			var spent [3]time.Duration
			for b.Loop() {
				for i, through := range transports {
					start := time.Now()
					for range callsPerTurn {
						p.call(through)
					}
					spent[i] += time.Since(start)
				}
			}
			perCall := func(d time.Duration) float64 { return d.Seconds() * 1e6 / float64(b.N*callsPerTurn) }
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(perCall(spent[0]), "bare-µs")
			b.ReportMetric(perCall(spent[1]-spent[0]), "otelhttp-adds-µs")
			b.ReportMetric(perCall(spent[2]-spent[0]), "we-add-µs")
			b.ReportMetric(float64(spent[2]-spent[0])/float64(spent[1]-spent[0]), "x-otelhttp")
			b.ReportMetric(addedAllocations(p, transports), "added-allocs")
		})
	}
}

func BenchmarkParallelCallers(b *testing.B) {
	json := workloads()[0]
	for i, name := range []string{"bare", "otelhttp", "stopscope"} {
		b.Run(name, func(b *testing.B) {
			transportsFor := contenders()
			b.SetParallelism(8)
			b.RunParallel(func(pb *testing.PB) {
				p := &player{workload: json, ctx: b.Context()}
				for through := transportsFor(p)[i]; pb.Next(); {
					p.call(through)
				}
			})
		})
	}
}
