package catalog

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A Label is one dimension of a metric.
type Label struct {
	// Name is the OpenTelemetry attribute key.
	Name string
	Help string
	// Values lists what is known today.
	Values []string
	// Open labels also carry values that are not listed, up to a cap.
	Open bool
}

// Prom is the label's name in Prometheus.
func (l *Label) Prom() string { return strings.ReplaceAll(l.Name, ".", "_") }

// Values that stand in for another.
const (
	// Other replaces a value that was dropped to bound the number of series.
	Other = "other"
	// Unknown means that the exchange did not say.
	Unknown = "unknown"
)

// RandomInstance starts the instance ids that Stopscope draws. The counters under one never reset,
// which cannot be said of any UUID: a pod's outlives its containers.
const RandomInstance = "stopscope-run-"

// CallerSeparator follows a process's random instance id in the ids of the other jobs that it counts.
const CallerSeparator = "."

// The labels of the claude.* metrics.
var (
	Provider = &Label{Name: "provider", Open: true, Help: "Who serves the call.",
		Values: []string{"anthropic", "aws.bedrock", "gcp.vertex_ai", "azure.ai.inference"}}
	Operation = &Label{Name: "operation", Help: "The kind of call. A batch item is one line of a results download.",
		Values: []string{"messages", "cache_warm", "batch_item", "batches", "count_tokens", Other}}
	Model = &Label{Name: "model", Open: true,
		Help: "The model's family name: the one that ran on refusals, tokens, cost and server tools, else the one asked for."}
	Workspace = &Label{Name: "workspace", Open: true, Help: "The anthropic-workspace-id response header, when it is sent."}
	Outcome   = &Label{Name: "outcome", Help: "How the request ended.",
		Values: []string{"completed", "error", "canceled", "expired", "unreadable"}}
	Class = &Label{Name: "class", Help: "Whose problem the error is.",
		Values: []string{"infrastructure", "spend_limit", "rate_limit", "auth", "request"}}
	ErrorType = &Label{Name: "type", Open: true, Help: "The API's error type, an AWS exception name, a Google status, or one of ours.",
		Values: []string{
			"invalid_request_error", "authentication_error", "billing_error", "permission_error", "not_found_error",
			"conflict_error", "request_too_large", "rate_limit_error", "api_error", "timeout_error", "overloaded_error",
			"connection_error", "timeout", "truncated", "malformed_request", Unknown,
		}}
	Status = &Label{Name: "status", Open: true, Help: "The HTTP status: 0 when no response came, 200 inside a stream or a batch.",
		Values: []string{"0", "200", "400", "401", "402", "403", "404", "408", "409", "413", "429", "500", "502", "503", "504", "529"}}
	Cause = &Label{Name: "cause", Help: "What is behind the error, where that decides what to do. Absent otherwise.",
		Values: []string{
			"tier_cap", "contract", "org_limit", "workspace_limit", "credit_balance", "extra_usage", "gateway_budget", "billing",
			"plan_limit", "no_retry_after", "edge_challenge", "org_disabled",
		}}
	StopReason = &Label{Name: "stop_reason", Open: true, Help: "Why the model stopped.",
		Values: []string{"end_turn", "max_tokens", "stop_sequence", "tool_use", "pause_turn", "refusal", "model_context_window_exceeded", "compaction", "guardrail_intervened"}}
	Resumable = &Label{Name: "resumable", Help: "Set when the answer came with a token to continue it, and so is not cut off.", Values: []string{"true"}}
	Category  = &Label{Name: "category", Open: true, Help: "The refusal's category: none for null, unknown when the details are missing.",
		Values: []string{"cyber", "cryptanalysis", "bio", "frontier_llm", "reasoning_extraction", "general_harms", "none", Unknown}}
	Phase = &Label{Name: "phase", Help: "Whether the refusing model had produced output.",
		Values: []string{"before_output", "mid_output"}}
	Billed = &Label{Name: "billed", Help: "Whether the tokens are charged.",
		Values: []string{"true", "false", Unknown}}
	FallbackIteration = &Label{Name: "fallback_iteration", Help: "How many refusals came before this one in the call.",
		Values: []string{"0", "1", "2", "3"}}
	RefusalResult = &Label{Name: "result", Help: "What followed the refusal.",
		Values: []string{"handed_over", "fallback_unavailable", "returned"}}
	ToModel = &Label{Name: "to_model", Open: true, Help: "The last fallback model that ran."}
	Via     = &Label{Name: "via", Help: "Who started the fallback.",
		Values: []string{"server", "client"}}
	FallbackResult = &Label{Name: "result", Help: "How the fallback ended. Sticky: it answered and nobody refused in this request.",
		Values: []string{"rescued", "refused", "sticky", "interrupted"}}
	TokenType = &Label{Name: "type", Help: "The types do not overlap.",
		Values: []string{"input", "output", "cache_read", "cache_write_5m", "cache_write_1h"}}
	CostType = &Label{Name: "type", Help: "A token type, or web searches.",
		Values: slices.Concat(TokenType.Values, []string{"web_search"})}
	TokenKind = &Label{Name: "kind", Help: "What the tokens were spent on. Interrupted counts are a lower bound.",
		Values: []string{"answer", "refused", "compaction", "advisor", "interrupted"}}
	AnomalyKind = &Label{Name: "kind", Help: "An end_turn with no content, a cut-off answer that ends in a tool call, an answer that the API calls unusable, a Bedrock guardrail's block, or no token counts.",
		Values: []string{"empty_end_turn", "truncated_tool_use", "failed_answer", "guardrail_intervened", "no_usage"}}
	Mistake = &Label{Name: "mistake", Help: "What the caller did.",
		Values: []string{"refusal_resent", "spend_limit_resent", "text_after_tool_result", "tool_loop"}}
	CacheMiss = &Label{Name: "cache_miss", Help: "Why the cache was not read.",
		Values: []string{"model_changed", "tools_changed", "system_changed", "settings_changed", "messages_changed", "expired", "not_cached", Unknown}}
	Tool = &Label{Name: "tool", Open: true, Help: "The server tool.",
		Values: []string{"web_search", "web_fetch"}}
	Resource = &Label{Name: "resource", Help: "What the rate limit counts. A subscription's quotas are in percent.",
		Values: []string{
			"requests", "tokens", "input_tokens", "output_tokens",
			"priority_input_tokens", "priority_output_tokens", "fast_input_tokens", "fast_output_tokens",
			"plan_5h", "plan_7d", "plan_7d_sonnet", "plan_7d_opus",
		}}
)

// The labels of the gen_ai.* histograms, as in version 1.41.0 of the semantic conventions.
var (
	GenAIOperation     = &Label{Name: "gen_ai.operation.name", Help: "The kind of call.", Values: []string{"chat"}}
	GenAIProvider      = &Label{Name: "gen_ai.provider.name", Open: true, Help: "Who serves the call.", Values: Provider.Values}
	GenAIRequestModel  = &Label{Name: "gen_ai.request.model", Open: true, Help: "The model id as it was sent."}
	GenAIResponseModel = &Label{Name: "gen_ai.response.model", Open: true, Help: "The model id that the response names."}
	GenAITokenType     = &Label{Name: "gen_ai.token.type", Help: "Input includes cache reads and writes.", Values: []string{"input", "output"}}
	GenAIErrorType     = &Label{Name: "error.type", Open: true, Help: "The error's type, or canceled or unreadable. Absent on success.",
		Values: slices.Concat(ErrorType.Values, []string{"canceled", "unreadable"})}
)

// The labels of the stopscope.* metrics.
var (
	Version    = &Label{Name: "version", Open: true, Help: "Stopscope's version."}
	GoVersion  = &Label{Name: "go_version", Open: true, Help: "The Go release that built it."}
	Overflowed = &Label{Name: "label", Open: true, Help: "The label that was full or was given up, or series when a whole metric was full."}
	ReadLimit  = &Label{Name: "reason", Help: "Why reading stopped.",
		Values: []string{"coding", "expansion", "entries", "error_body", "batch_memory", "range", "labels", "panic"}}
	UnreadReason = &Label{Name: "reason", Help: "A POST to a route that Stopscope does not read, another vendor's model, or a request that is no POST and so runs no model.",
		Values: []string{"route", "model", "method"}}
	Receiver = &Label{Name: "receiver", Help: "Where the notification was going.",
		Values: []string{"webhook", "slack", "alertmanager", "heartbeat"}}
	RecordSink   = &Label{Name: "sink", Help: "Where the record was going.", Values: []string{"log", "otlp"}}
	StorageFault = &Label{Name: "reason", Help: "What went wrong in the embedded store.",
		Values: []string{"open", "write", "disk_full", "series_limit", "rejected", "rules"}}
)

var userLabelName = regexp.MustCompile(`^[a-z][a-z0-9]*(_[a-z0-9]+)*$`)

// takenElsewhere holds the labels that Prometheus, alerts and the OTel exporters add.
var takenElsewhere = []string{"job", "instance", "le", "quantile", "alertname", "alertstate", "severity", "layer"}

// CheckUserLabels says why names cannot be declared as the user's own labels.
func CheckUserLabels(names []string) error {
	if len(names) > MaxUserLabels {
		return fmt.Errorf("%d labels are declared; the limit is %d", len(names), MaxUserLabels)
	}
	for i, name := range names {
		switch {
		case len(name) > MaxValueLength || !userLabelName.MatchString(name):
			return fmt.Errorf("label %q: use up to %d lower-case letters, digits and single underscores, starting with a letter", name, MaxValueLength)
		case isReserved(name):
			return fmt.Errorf("label %q is reserved; choose another name", name)
		case slices.Contains(names[:i], name):
			return fmt.Errorf("label %q is declared twice", name)
		}
	}
	return nil
}

func isReserved(name string) bool {
	if slices.Contains(takenElsewhere, name) || strings.HasPrefix(name, "otel_") {
		return true
	}
	return slices.ContainsFunc(Metrics, func(m *Metric) bool {
		return !strings.HasPrefix(m.Name, "stopscope.") && !strings.HasPrefix(m.Name, budgetPrefix) && m.Label(name) != nil
	})
}
