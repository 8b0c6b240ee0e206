package call

// Where a record was made.
const (
	FromProxy      = "proxy"
	FromLibrary    = "library"
	FromBatch      = "batch"
	FromClaudeCode = "claude_code"
	FromSpans      = "spans"
)

// The operations.
const (
	OpMessages    = "messages"
	OpCacheWarm   = "cache_warm"
	OpBatchItem   = "batch_item"
	OpBatches     = "batches"
	OpCountTokens = "count_tokens"
	OpOther       = "other"
)

// The providers.
const (
	ProviderAnthropic = "anthropic"
	ProviderBedrock   = "aws.bedrock"
	ProviderVertex    = "gcp.vertex_ai"
	ProviderFoundry   = "azure.ai.inference"
)

// The outcomes of a request.
const (
	Completed  = "completed"
	Errored    = "error"
	Canceled   = "canceled"
	Expired    = "expired"
	Unreadable = "unreadable"
)

// The classes of error.
const (
	Infrastructure = "infrastructure"
	SpendLimit     = "spend_limit"
	RateLimit      = "rate_limit"
	Auth           = "auth"
	Request        = "request"
)

// The stop reasons that rules and alerts select on.
const (
	StopRefusal       = "refusal"
	StopMaxTokens     = "max_tokens"
	StopContextWindow = "model_context_window_exceeded"
)

// The anomalies that other rules build on.
const (
	// AnomalyNoUsage is an answer with no token counts.
	AnomalyNoUsage          = "no_usage"
	AnomalyEmptyEndTurn     = "empty_end_turn"
	AnomalyTruncatedToolUse = "truncated_tool_use"
)

// Who took a refused call to another model.
const (
	ViaServer = "server"
	ViaClient = "client"
)

// What tokens were spent on.
const (
	KindAnswer      = "answer"
	KindRefused     = "refused"
	KindCompaction  = "compaction"
	KindAdvisor     = "advisor"
	KindInterrupted = "interrupted"
)

// Whether tokens are charged.
const (
	Billed        = "true"
	Free          = "false"
	BilledUnknown = "unknown"
)

// The phases of a refusal.
const (
	BeforeOutput = "before_output"
	MidOutput    = "mid_output"
)
