// Package spans makes records of the spans that Anthropic's official SDKs emit.
// It reads attributes by name, so the prompts and answers that a span may carry are never touched.
package spans

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stopscope/stopscope/internal/assess"
	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/source/otelattr"
	"github.com/stopscope/stopscope/internal/wire"
)

// Other instrumentation wraps the same call in a span of its own, so both the scope and the name must fit.
const scopePrefix = "com.anthropic.sdk."

// A Reader says how spans are judged.
type Reader struct {
	Rules assess.Rules
	// Labels names the attributes, of the span or else of its resource, to take as labels.
	Labels []string
}

// Read returns a record for each Claude call, and keeps no reference to the traces.
func (rd Reader) Read(traces ptrace.Traces, now time.Time) (records []*call.Record) {
	for _, process := range traces.ResourceSpans().All() {
		for _, scope := range process.ScopeSpans().All() {
			if !strings.HasPrefix(scope.Scope().Name(), scopePrefix) {
				continue
			}
			for _, span := range scope.Spans().All() {
				if _, counted := span.Attributes().Get(call.CountedAttribute); span.Name() == call.SDKSpan && !counted {
					records = append(records, rd.record(otelattr.Map(process.Resource().Attributes()), scope.Scope(), span, now))
				}
			}
		}
	}
	return records
}

func (rd Reader) record(process otelattr.Map, scope pcommon.InstrumentationScope, span ptrace.Span, now time.Time) *call.Record {
	a := otelattr.Map(span.Attributes())
	route := wire.RouteOf(http.MethodPost, &url.URL{Host: a.Raw("server.address"), Path: a.Raw("url.path")})
	x := exchangeOf(a, span.Status().Code())
	x.Regional = route.Regional

	r := &call.Record{
		// A span that is sent again must have the same id, whatever the clock says here.
		ID:     call.IDOf(call.FromSpans, span.TraceID().String(), span.SpanID().String(), x.Head.RequestID, strconv.FormatUint(uint64(span.StartTimestamp()), 10)),
		Source: call.FromSpans, Time: span.EndTimestamp().AsTime(), TraceID: span.TraceID().String(),
		Provider:   cmp.Or(cloudOf(a.Raw("gen_ai.provider.name")), route.Provider, call.ProviderAnthropic),
		Retry:      a.Count("http.request.resend_count") > 0,
		FirstChunk: time.Duration(min(a.Number("gen_ai.response.time_to_first_chunk"), maxDuration.Seconds()) * float64(time.Second)),
		Caller: call.Caller{
			Job: jobOf(process), Version: process.Text("service.version"), Client: clientOf(scope), Session: a.Text("gen_ai.conversation.id"),
		},
	}
	if took := r.Time.Sub(span.StartTimestamp().AsTime()); 0 < took && took < maxDuration {
		r.Duration = took
	}
	if r.Time.After(now) || r.Time.Unix() <= 0 {
		r.Time = now
	}
	for _, name := range rd.Labels {
		if value := cmp.Or(a.Text(name), process.Text(name)); value != "" {
			r.Labels = append(r.Labels, call.Label{Name: name, Value: value})
		}
	}
	rd.Rules.Exchange(r, x)
	return r
}

// maxDuration is longer than any call. A span that lasts longer has lost its start.
const maxDuration = 24 * time.Hour

func cloudOf(provider string) string {
	clouds := []string{call.ProviderBedrock, call.ProviderVertex, call.ProviderFoundry}
	if i := slices.Index(clouds, provider); i >= 0 {
		return clouds[i]
	}
	return ""
}

// jobOf names a service as Prometheus does when it takes OTLP.
func jobOf(process otelattr.Map) string {
	job := cmp.Or(process.Text("service.name"), "unknown_service")
	if namespace := process.Text("service.namespace"); namespace != "" {
		return call.CleanText(namespace + "/" + job)
	}
	return job
}

// userAgents spells each language as its SDK's User-Agent does, so that a client has one name by every route.
var userAgents = map[string]string{"typescript": "JS", "python": "Python", "go": "Go", "java": "Java"}

func clientOf(scope pcommon.InstrumentationScope) string {
	language, _, _ := strings.Cut(strings.TrimPrefix(scope.Name(), scopePrefix), ".")
	return call.CleanText(strings.TrimSpace("Anthropic/" + cmp.Or(userAgents[language], language) + " " + scope.Version()))
}
