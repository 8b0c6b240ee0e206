package alertdef

import (
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/threshold"
)

// All lists every alert.
var All []*Alert

func define(a Alert) *Alert {
	All = append(All, &a)
	return &a
}

// live selects the live messages that have one of the values in a field.
func live(field string, values ...string) Filters {
	return Filters{"operation": {call.OpMessages}, field: values}
}

var (
	allLive = Calls{Only: Filters{"operation": {call.OpMessages}}}
	// A limit also stops the creation of batches, but a batch's items are old news.
	batchItems  = Filters{"operation": {call.OpBatchItem}}
	byWorkspace = []string{"workspace"}
	byModel     = []string{"model"}
)

// The infrastructure layer.
var (
	InfrastructureErrors = define(Alert{
		Name: "ClaudeInfrastructureErrors", Layer: Infrastructure, Severity: Critical, Dashboard: "errors",
		Calls: Calls{Only: live("error_class", call.Infrastructure)}, Measure: Errors, Lead: time.Hour,
		Unit: Share, Setting: threshold.Objective,
	})
	ErrorBudgetBurn = define(Alert{
		Name: InfrastructureErrors.Name, Layer: Infrastructure, Severity: Warning, Dashboard: "errors",
		Calls: InfrastructureErrors.Calls, Measure: Errors, Lead: time.Hour,
		Unit: Share, Setting: threshold.Objective,
	})
	CallsStalled = define(Alert{
		Name: "ClaudeCallsStalled", Layer: Infrastructure, Severity: Critical, Dashboard: "errors", By: byModel,
		Calls: Calls{Only: live("outcome", call.Canceled)}, Measure: Matching, Lead: 15 * time.Minute,
		Unit: Count,
	})
	SlowResponses = define(Alert{
		Name: "ClaudeSlowResponses", Layer: Infrastructure, Severity: Warning, Dashboard: "errors", By: byModel,
		Calls: Calls{Only: live("outcome", call.Completed)}, Measure: Latency, Lead: 20 * time.Minute,
		Unit: Factor,
	})
)

// The spend layer.
var (
	SpendLimitReached = define(Alert{
		Name: "ClaudeSpendLimitReached", Layer: Spend, Severity: Critical, Dashboard: "errors", By: byWorkspace,
		Calls: Calls{Only: Filters{"error_class": {call.SpendLimit}}, Except: batchItems}, Measure: Errors, Lead: 20 * time.Minute,
		Unit: Count,
	})
	SpendLimitSuspected = define(Alert{
		Name: "ClaudeSpendLimitSuspected", Layer: Spend, Severity: Warning, Dashboard: "errors", By: byWorkspace,
		Calls: Calls{Only: live("cause", "no_retry_after")}, Measure: Errors, Lead: 30 * time.Minute,
		Unit: Share,
	})
	BudgetAtRisk = define(Alert{
		Name: "ClaudeBudgetAtRisk", Layer: Spend, Severity: Warning, Dashboard: "cost", ProcessWide: true,
		Unit: Share,
	})
	BudgetExceeded = define(Alert{
		Name: "ClaudeBudgetExceeded", Layer: Spend, Severity: Critical, Dashboard: "cost", ProcessWide: true,
		Unit: Share,
	})
	SpendSurge = define(Alert{
		Name: "ClaudeSpendSurge", Layer: Spend, Severity: Warning, Dashboard: "cost",
		Calls: allLive, Measure: Cost, Lead: time.Hour,
		Unit: USDPerHour, Setting: threshold.SurgeUSD,
	})
	CacheBroken = define(Alert{
		Name: "ClaudeCacheBroken", Layer: Spend, Severity: Warning, Dashboard: "cost",
		Calls: allLive, Measure: Cost, Lead: 20 * time.Minute,
		Unit: USDPerHour,
	})
)

// The client layer.
var (
	PlanLimitReached = define(Alert{
		Name: "ClaudePlanLimitReached", Layer: Client, Severity: Warning, Dashboard: "errors", By: byWorkspace,
		Calls: Calls{Only: Filters{"cause": {"plan_limit"}}, Except: batchItems}, Measure: Errors, Lead: 30 * time.Minute,
		Unit: Count,
	})
	RateLimited = define(Alert{
		Name: "ClaudeRateLimited", Layer: Client, Severity: Warning, Dashboard: "errors", By: byWorkspace,
		Calls: Calls{Only: live("error_class", call.RateLimit), Except: Filters{"cause": {"plan_limit"}}}, Measure: Errors, Lead: 30 * time.Minute,
		Unit: Share, Setting: threshold.ClientErrorShare,
	})
	HeadroomLow = define(Alert{
		Name: "ClaudeRateLimitHeadroomLow", Layer: Client, Severity: Warning, Dashboard: "errors", By: []string{"workspace", "model"},
		Unit: Share, LowIsBad: true, Setting: threshold.Headroom,
	})
	AuthFailing = define(Alert{
		Name: "ClaudeAuthFailing", Layer: Client, Severity: Critical, Dashboard: "errors",
		Calls: Calls{Only: live("error_class", call.Auth)}, Measure: Errors, Lead: 30 * time.Minute,
		Unit: Share, Setting: threshold.ClientErrorShare,
	})
	BadRequests = define(Alert{
		Name: "ClaudeBadRequests", Layer: Client, Severity: Warning, Dashboard: "errors",
		Calls: Calls{Only: live("error_class", call.Request)}, Measure: Errors, Lead: 30 * time.Minute,
		Unit: Share, Setting: threshold.ClientErrorShare,
	})
	ToolLoop = define(Alert{
		Name: "ClaudeToolLoop", Layer: Client, Severity: Warning, Dashboard: "cost",
		Calls: Calls{Only: live("mistake", "tool_loop")}, Measure: Matching, Lead: time.Hour,
		Unit: USD,
	})
)

// The model layer.
var (
	RefusalSpike = define(Alert{
		Name: "ClaudeRefusalSpike", Layer: Model, Severity: Warning, Dashboard: "refusals",
		Calls: Calls{Only: live("refused", "true"), Except: Filters{"fallback_via": {"client"}}}, Measure: Refusals, Lead: 20 * time.Minute,
		Unit: Share, Setting: threshold.RefusalSpikeFactor,
	})
	RefusalsUnrescued = define(Alert{
		Name: "ClaudeRefusalsUnrescued", Layer: Model, Severity: Warning, Dashboard: "refusals",
		// A client's rescue is a later call, and the refused one's record is not changed for it.
		Calls: Calls{
			Only:   RefusalSpike.Calls.Only,
			Except: Filters{"fallback_via": {"client"}, "fallback": {"rescued"}},
			Less:   Filters{"operation": {call.OpMessages}, "fallback_via": {"client"}, "fallback": {"rescued"}},
		},
		Measure: Refusals, Lead: 30 * time.Minute,
		Unit: Share, Setting: threshold.UnrescuedShare,
	})
	// No field of the record says that a fallback could not start.
	FallbackUnavailable = define(Alert{
		Name: "ClaudeFallbackUnavailable", Layer: Model, Severity: Warning, Dashboard: "refusals",
		Unit: Share, Threshold: 0.1,
	})
	BatchRefusals = define(Alert{
		Name: "ClaudeBatchRefusals", Layer: Model, Severity: Warning, Dashboard: "refusals",
		Calls: Calls{Only: Filters{"operation": {call.OpBatchItem}, "stop_reason": {"refusal"}}}, Measure: Refusals, Lead: 30 * time.Minute,
		Unit: Share, Setting: threshold.BatchRefusalShare,
	})
	TruncationHigh = define(Alert{
		Name: "ClaudeTruncationHigh", Layer: Model, Severity: Warning, Dashboard: "refusals",
		Calls: Calls{Only: live("stop_reason", call.StopMaxTokens, call.StopContextWindow)}, Measure: Truncation, Lead: 30 * time.Minute,
		Unit: Share, Setting: threshold.TruncationShare,
	})
	UnusableAnswers = define(Alert{
		Name: "ClaudeUnusableAnswers", Layer: Model, Severity: Warning, Dashboard: "refusals",
		Calls: Calls{Only: live("anomaly", "empty_end_turn", "failed_answer")}, Measure: Matching, Lead: 30 * time.Minute,
		Unit: Share, Threshold: 0.1,
	})
)

func blind(spot string) *Alert {
	return define(Alert{Name: "StopscopeBlind", Layer: Self, Severity: Warning, BlindSpot: spot, Dashboard: "overview", Unit: Count})
}

// Stopscope's own health.
var (
	Unreadable = define(Alert{
		Name: "StopscopeBlind", Layer: Self, Severity: Warning, BlindSpot: "unreadable", Dashboard: "overview",
		Calls: Calls{Only: live("outcome", call.Unreadable)}, Measure: Matching, Lead: 30 * time.Minute,
		Unit: Share, Threshold: 0.01,
	})
	Unpriced            = blind("unpriced")
	LabelOverflow       = blind("label_overflow")
	ExportFailing       = blind("export")
	StorageFailing      = blind("storage")
	RecordsDropped      = blind("records")
	NotificationFailing = blind("notification")
	BudgetsUnreadable   = blind("budgets")
	CollectorDown       = blind("collector_down")
	CollectorLoss       = blind("collector_loss")

	Down     = define(Alert{Name: "StopscopeDown", Layer: Self, Severity: Critical, Dashboard: "overview", Unit: Count})
	Watchdog = define(Alert{Name: "StopscopeWatchdog", Layer: Self, Severity: None, Dashboard: "overview", ProcessWide: true, Unit: Count})
)
