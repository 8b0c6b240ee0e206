// Package catalog names every metric and label once. Instruments, dashboards,
// alert rules and the metric reference are all built from it.
package catalog

import (
	"slices"
	"strings"
)

// Scope is the OpenTelemetry instrumentation scope of every metric.
const Scope = "github.com/stopscope/stopscope"

// Kind is a metric's type, as Prometheus calls it.
type Kind string

// The kinds of metric.
const (
	Counter   Kind = "counter"
	Gauge     Kind = "gauge"
	Histogram Kind = "histogram"
)

// A Metric describes one instrument.
type Metric struct {
	// Name is the OpenTelemetry name.
	Name    string
	Kind    Kind
	Unit    string
	Help    string
	Labels  []*Label
	Buckets []float64
	// UserLabels is set when the metric also carries the labels that the user declared.
	UserLabels bool
}

// Prom is the metric's name in Prometheus. A histogram's series add _bucket, _sum or _count.
func (m *Metric) Prom() string {
	name := strings.ReplaceAll(m.Name, ".", "_")
	if m.Unit == "s" {
		name += "_seconds"
	}
	if m.Kind == Counter {
		name += "_total"
	}
	return name
}

// CountsCalls reports whether the metric is made of the calls' records.
func (m *Metric) CountsCalls() bool { return m.UserLabels || m.Kind == Histogram }

// CountersNotNeeded is the warning with which an exporter answers the metrics of a process whose records it gets.
// For as long as it does, the process leaves out the metrics that are [MadeOfRecords]. A Collector never passes it on.
const CountersNotNeeded = "this exporter counts the sender's calls from its records"

// MadeOfRecords says whether a process's records stand for the metric of this name. Its overflows concern those metrics alone.
func MadeOfRecords(name string) bool {
	return name == LabelOverflow.Name || slices.ContainsFunc(Metrics, func(m *Metric) bool { return m.Name == name && m.CountsCalls() })
}

// Label finds one of the metric's labels by its name in Prometheus, or returns nil.
func (m *Metric) Label(prom string) *Label {
	for _, l := range m.Labels {
		if l.Prom() == prom {
			return l
		}
	}
	return nil
}

func callCounter(name, unit, help string, own ...*Label) *Metric {
	labels := slices.Concat([]*Label{Provider, Operation, Model}, own)
	return &Metric{Name: name, Kind: Counter, Unit: unit, Help: help, Labels: labels, UserLabels: true}
}

func genAIHistogram(name, unit, help string, buckets []float64, own ...*Label) *Metric {
	labels := slices.Concat([]*Label{GenAIOperation, GenAIProvider, GenAIRequestModel, GenAIResponseModel}, own)
	return &Metric{Name: name, Kind: Histogram, Unit: unit, Help: help, Labels: labels, Buckets: buckets}
}

var (
	secondBuckets = []float64{0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60, 120, 300, 600, 1200}
	tokenBuckets  = []float64{1, 4, 16, 64, 256, 1024, 4096, 16384, 65536, 262144, 1048576, 4194304}
)

// What happened to calls.
var (
	Requests = callCounter("claude.requests", "{request}",
		"HTTP requests and batch items, by how they ended.", Workspace, Outcome)
	Errors = callCounter("claude.errors", "{error}",
		"Requests that failed. A refusal is never an error.", Workspace, Class, ErrorType, Status, Cause)
	StopReasons = callCounter("claude.stop_reasons", "{response}",
		"Requests that succeeded, by why the model stopped.", StopReason, Resumable)
	Refusals = callCounter("claude.refusals", "{refusal}",
		"Models that refused, whether or not a fallback then answered.", Category, Phase, Billed, FallbackIteration, RefusalResult)
	Fallbacks = callCounter("claude.fallbacks", "{request}",
		"Requests on which a fallback model ran.", ToModel, Via, FallbackResult)
	Tokens = callCounter("claude.tokens", "{token}",
		"Tokens of every attempt, under the model that ran it. Category is set on refused tokens only.", TokenType, TokenKind, Billed, Category)
	Anomalies = callCounter("claude.anomalies", "{response}",
		"Successful responses that a caller probably cannot use.", AnomalyKind)
	Retries = callCounter("claude.retries", "{request}",
		"Requests that an official SDK marked as a retry.")
	Stalls = callCounter("claude.stalls", "{request}",
		"Cancelled requests whose caller was waiting: no byte of the answer had come, or none for 5 seconds.")
	AnswerTime = callCounter("claude.answer.time", "s",
		"Time that completed messages requests took, under the model that answered.")
	Cost = callCounter("claude.cost.usd", "{USD}",
		"List-price estimate of all usage that is not known to be free.", CostType, TokenKind, Billed, Category)
	UnpricedTokens = callCounter("claude.unpriced_tokens", "{token}",
		"Tokens that the price table cannot price, and that the cost therefore leaves out.")
	ServerToolRequests = callCounter("claude.server_tool.requests", "{request}",
		"Calls that the API made to its own tools.", Tool)

	Mistakes = callCounter("claude.mistakes", "{request}",
		"Requests made in a way that is known to fail. The exporter that links calls counts them.", Mistake)
	MistakeCost = callCounter("claude.mistake.cost.usd", "{USD}",
		"What those requests cost.", Mistake)
	CacheMisses = callCounter("claude.cache_misses", "{request}",
		"Requests that did not read what their conversation had cached. The exporter that links calls counts them.", CacheMiss)
	Wasted = callCounter("claude.wasted.usd", "{USD}",
		"What those requests cost over reading the cache.", CacheMiss)

	ActiveRequests = &Metric{Name: "claude.requests.active", Kind: Gauge, Unit: "{request}",
		Help: "Requests in flight.", Labels: []*Label{Provider, Operation}}
	RateLimit = &Metric{Name: "claude.ratelimit.limit", Kind: Gauge, Unit: "{unit}",
		Help:   "A rate limit, from the latest response headers. It disappears two minutes after the last one.",
		Labels: []*Label{Provider, Model, Workspace, Resource}}
	RateLimitRemaining = &Metric{Name: "claude.ratelimit.remaining", Kind: Gauge, Unit: "{unit}",
		Help: "What is left of that rate limit.", Labels: RateLimit.Labels}

	Duration = genAIHistogram("gen_ai.client.operation.duration", "s",
		"Time from the start of a messages request to the end of its body.", secondBuckets, GenAIErrorType)
	TimeToFirstChunk = genAIHistogram("gen_ai.client.operation.time_to_first_chunk", "s",
		"Time from the start of a streamed messages request to the first bytes of its body.", secondBuckets)
	TokenUsage = genAIHistogram("gen_ai.client.token.usage", "{token}",
		"Tokens per messages request, leaving out those known to be free.", tokenBuckets, GenAITokenType)
)

// Stopscope's own health.
var (
	BuildInfo = &Metric{Name: "stopscope.build.info", Kind: Gauge,
		Help: "Always 1, from every process that runs the transport.", Labels: []*Label{Version, GoVersion}}
	LabelOverflow = &Metric{Name: "stopscope.label.overflow", Kind: Counter, Unit: "{value}",
		Help: "Label values recorded as other because a cap was reached.", Labels: []*Label{Overflowed}}
	ReadLimits = &Metric{Name: "stopscope.read.limits", Kind: Counter, Unit: "{body}",
		Help: "Bodies that passed through intact but were not read in full.", Labels: []*Label{ReadLimit}}
	UnreadRequests = &Metric{Name: "stopscope.unread.requests", Kind: Counter, Unit: "{request}",
		Help: "Requests that passed through the proxy uncounted, as no Claude call.", Labels: []*Label{UnreadReason}}
	ExportFailures = &Metric{Name: "stopscope.export.failures", Kind: Counter, Unit: "{export}",
		Help: "OTLP exports that failed. Counters are cumulative, so the next export makes up for them."}
	NotificationFailures = &Metric{Name: "stopscope.notification.failures", Kind: Counter, Unit: "{attempt}",
		Help: "Attempts to deliver an alert notification that failed.", Labels: []*Label{Receiver}}
	StorageFailures = &Metric{Name: "stopscope.storage.failures", Kind: Counter, Unit: "{failure}",
		Help: "Times that the embedded store lost data or could not evaluate a rule.", Labels: []*Label{StorageFault}}
	DroppedRecords = &Metric{Name: "stopscope.records.dropped", Kind: Counter, Unit: "{call}",
		Help: "Calls whose record was dropped because it could not be written or sent in time.", Labels: []*Label{RecordSink}}
	ConfigReloaded = &Metric{Name: "stopscope.config.last_reload_successful", Kind: Gauge,
		Help: "1 if the configuration and the prices are in force as they were last read, and 0 if earlier ones still are. Absent without --config or --prices."}
)

// Metrics lists every metric, in the order of the reference.
var Metrics = []*Metric{
	Requests, Errors, StopReasons, Refusals, Fallbacks, Tokens, Anomalies, Retries, Stalls, AnswerTime, Cost, UnpricedTokens, ServerToolRequests,
	Mistakes, MistakeCost, CacheMisses, Wasted,
	ActiveRequests, RateLimit, RateLimitRemaining, Duration, TimeToFirstChunk, TokenUsage,
	BudgetLimit, BudgetSpent, BudgetForecast, BudgetRunsOut, BudgetPartial,
	BuildInfo, LabelOverflow, ReadLimits, UnreadRequests, ExportFailures, NotificationFailures, StorageFailures, DroppedRecords, ConfigReloaded,
}
