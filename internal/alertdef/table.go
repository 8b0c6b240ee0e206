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
		For: 30 * time.Second, KeepFiringFor: 10 * time.Minute,
		Events:  "infrastructure_errors",
		Summary: "Infrastructure errors reached <value> of the requests of <subject>.",
	})
	ErrorBudgetBurn = define(Alert{
		Name: InfrastructureErrors.Name, Layer: Infrastructure, Severity: Warning, Dashboard: "errors",
		Calls: InfrastructureErrors.Calls, Measure: Errors, Lead: time.Hour,
		Unit: Share, Setting: threshold.Objective,
		Lasts: 15 * time.Minute, For: time.Minute, KeepFiringFor: 45 * time.Minute,
		Events:  "infrastructure_errors",
		Summary: "Infrastructure errors reached <value> of an hour's requests of <subject>, over twice what the objective allows.",
	})
	CallsStalled = define(Alert{
		Name: "ClaudeCallsStalled", Layer: Infrastructure, Severity: Critical, Dashboard: "errors", By: byModel,
		Calls: Calls{Only: live("stalled", "true")}, Measure: Matching, Lead: 15 * time.Minute,
		Unit: Count,
		For:  30 * time.Second, KeepFiringFor: 5 * time.Minute,
		Events:  "stalls",
		Summary: "Calls of <subject>{{ with $labels.model }} to {{ . }}{{ end }} stalled: <value> hung or were given up, and next to none completed.",
	})
	// The threshold is below 3 so that threefold fires, whatever the noise.
	SlowResponses = define(Alert{
		Name: "ClaudeSlowResponses", Layer: Infrastructure, Severity: Warning, Dashboard: "errors", By: byModel,
		Calls: Calls{Only: live("outcome", call.Completed)}, Measure: Latency, Lead: 20 * time.Minute,
		Unit: Factor, Threshold: 2.5,
		For: 6 * time.Minute, KeepFiringFor: 10 * time.Minute,
		Summary: "{{ $labels.model }} took <value> as long as usual for each token of its answers to <subject>.",
	})
)

// The spend layer.
var (
	SpendLimitReached = define(Alert{
		Name: "ClaudeSpendLimitReached", Layer: Spend, Severity: Critical, Dashboard: "errors", By: byWorkspace,
		Calls: Calls{Only: Filters{"error_class": {call.SpendLimit}}, Except: batchItems}, Measure: Errors, Lead: 20 * time.Minute,
		Unit: Count,
		Form: OneEvent, Events: "spend_limit_errors",
		Summary: "A spend limit rejected <value> of the requests of <subject><inWorkspace> within 20 minutes.",
	})
	SpendLimitSuspected = define(Alert{
		Name: "ClaudeSpendLimitSuspected", Layer: Spend, Severity: Warning, Dashboard: "errors", By: byWorkspace,
		Calls: Calls{Only: live("cause", "no_retry_after")}, Measure: Errors, Lead: 30 * time.Minute,
		Unit: Share,
		For:  30 * time.Second, KeepFiringFor: 5 * time.Minute,
		Events:  "no_retry_after_errors",
		Summary: "429s with no retry-after reached <value> of the requests of <subject><inWorkspace> while next to none completed, which may be a spend limit.",
	})
	BudgetAtRisk = define(Alert{
		Name: "ClaudeBudgetAtRisk", Layer: Spend, Severity: Warning, Dashboard: "cost", ProcessWide: true,
		Unit:    Share,
		Summary: "Budget {{ $labels.budget }} is at risk, with <value> of its limit spent.",
	})
	BudgetExceeded = define(Alert{
		Name: "ClaudeBudgetExceeded", Layer: Spend, Severity: Critical, Dashboard: "cost", ProcessWide: true,
		Unit:    Share,
		Summary: "Budget {{ $labels.budget }} reached <value> of its limit, which blocks no call.",
	})
	SpendSurge = define(Alert{
		Name: "ClaudeSpendSurge", Layer: Spend, Severity: Warning, Dashboard: "cost",
		Calls: allLive, Measure: Cost, Lead: time.Hour,
		Unit: USDPerHour, Setting: threshold.SurgeUSD,
		KeepFiringFor: 15 * time.Minute,
		Summary:       "The spending of <subject> reached <value>, far above its usual.",
	})
	CacheBroken = define(Alert{
		Name: "ClaudeCacheBroken", Layer: Spend, Severity: Warning, Dashboard: "cost",
		Calls: allLive, Measure: Cost, Lead: 20 * time.Minute,
		Unit: USDPerHour, Threshold: 2,
		For: 10 * time.Minute, KeepFiringFor: 15 * time.Minute,
		Summary: "The prompt cache of <subject> was hit far less than usual, at an extra cost of about <value>.",
	})
)

// The client layer.
var (
	PlanLimitReached = define(Alert{
		Name: "ClaudePlanLimitReached", Layer: Client, Severity: Warning, Dashboard: "errors", By: byWorkspace,
		Calls: Calls{Only: Filters{"cause": {"plan_limit"}}, Except: batchItems}, Measure: Errors, Lead: 30 * time.Minute,
		Unit: Count,
		Form: OneEvent, Events: "plan_limit_errors",
		Summary: "A subscription's 5-hour or weekly limit rejected <value> of the requests of <subject><inWorkspace> within 20 minutes.",
	})
	RateLimited = define(Alert{
		Name: "ClaudeRateLimited", Layer: Client, Severity: Warning, Dashboard: "errors", By: byWorkspace,
		Calls: Calls{Only: live("error_class", call.RateLimit), Except: Filters{"cause": {"plan_limit"}}}, Measure: Errors, Lead: 30 * time.Minute,
		Unit: Share, Setting: threshold.ClientErrorShare,
		Lasts: 10 * time.Minute, For: time.Minute, KeepFiringFor: 10 * time.Minute,
		Events:  "rate_limit_errors",
		Summary: "Rate limits reached <value> of the requests of <subject><inWorkspace>.",
	})
	HeadroomLow = define(Alert{
		Name: "ClaudeRateLimitHeadroomLow", Layer: Client, Severity: Warning, Dashboard: "errors", By: []string{"workspace", "model"},
		Unit: Share, LowIsBad: true, Setting: threshold.Headroom,
		For: 5 * time.Minute, KeepFiringFor: 10 * time.Minute,
		Summary: "<subject> was down to <value> of its {{ $labels.resource }} limit for {{ $labels.model }}<inWorkspace>.",
	})
	AuthFailing = define(Alert{
		Name: "ClaudeAuthFailing", Layer: Client, Severity: Critical, Dashboard: "errors",
		Calls: Calls{Only: live("error_class", call.Auth)}, Measure: Errors, Lead: 30 * time.Minute,
		Unit: Share, Setting: threshold.ClientErrorShare,
		Lasts: 2 * time.Minute, For: time.Minute, KeepFiringFor: 10 * time.Minute,
		Form: ShareOfRequests, Events: "auth_errors",
		Summary: "Failures of authentication or permission reached <value> of the requests of <subject>.",
	})
	BadRequests = define(Alert{
		Name: "ClaudeBadRequests", Layer: Client, Severity: Warning, Dashboard: "errors",
		Calls: Calls{Only: live("error_class", call.Request)}, Measure: Errors, Lead: 30 * time.Minute,
		Unit: Share, Setting: threshold.ClientErrorShare,
		Lasts: 5 * time.Minute, For: time.Minute, KeepFiringFor: 10 * time.Minute,
		Form: ShareOfRequests, Events: "request_errors",
		Summary: "Bad requests reached <value> of the requests of <subject>.",
	})
	ToolLoop = define(Alert{
		Name: "ClaudeToolLoop", Layer: Client, Severity: Warning, Dashboard: "cost",
		Calls: Calls{Only: live("mistake", call.MistakeToolLoop)}, Measure: Matching, Lead: time.Hour,
		Unit: USD, Threshold: 1,
		For: time.Minute, KeepFiringFor: 10 * time.Minute,
		Summary: "Conversations of <subject> kept repeating one turn, which cost <value> within an hour.",
	})
)

// The model layer.
var (
	RefusalSpike = define(Alert{
		Name: "ClaudeRefusalSpike", Layer: Model, Severity: Warning, Dashboard: "refusals",
		Calls: Calls{Only: live("refused", "true"), Except: Filters{"fallback_via": {"client"}}}, Measure: Refusals, Lead: 20 * time.Minute,
		Unit: Share, Setting: threshold.RefusalSpikeFactor,
		KeepFiringFor: 15 * time.Minute,
		Events:        "refusals",
		Summary:       "Refusals reached <value> of the calls of <subject>, several times its baseline.",
	})
	RefusalsUnrescued = define(Alert{
		Name: "ClaudeRefusalsUnrescued", Layer: Model, Severity: Warning, Dashboard: "refusals",
		// A client's rescue is a later call, and the refused one's record is not changed for it.
		Calls: Calls{
			Only:   RefusalSpike.Calls.Only,
			Except: Filters{"fallback_via": {"client"}, "fallback": {"rescued"}},
			Less:   Filters{"operation": {call.OpMessages}, "fallback_via": {"client"}, "fallback": {"rescued"}},
			Left:   Filters{"client_rescued": {"false"}},
		},
		Measure: Refusals, Lead: 30 * time.Minute,
		Unit: Share, Setting: threshold.UnrescuedShare,
		Lasts: 5 * time.Minute, For: time.Minute, KeepFiringFor: 20 * time.Minute,
		Form: ShareOfAnswers, Events: "unrescued",
		Summary: "Refusals that no fallback rescued reached <value> of the calls of <subject>.",
	})
	// No field of the record says that a fallback could not start.
	FallbackUnavailable = define(Alert{
		Name: "ClaudeFallbackUnavailable", Layer: Model, Severity: Warning, Dashboard: "refusals",
		Unit: Share, Threshold: 0.1,
		KeepFiringFor: 10 * time.Minute,
		Events:        "fallbacks_unavailable",
		Summary:       "For <value> of the refusals of <subject> the fallback model could not start.",
	})
	BatchRefusals = define(Alert{
		Name: "ClaudeBatchRefusals", Layer: Model, Severity: Warning, Dashboard: "refusals",
		Calls: Calls{Only: Filters{"operation": {call.OpBatchItem}, "stop_reason": {"refusal"}}}, Measure: Refusals, Lead: 30 * time.Minute,
		Unit: Share, Setting: threshold.BatchRefusalShare,
		Events:  "batch_refusals",
		Summary: "<value> of the batch items that <subject> read within 30 minutes were refused, though the batch counts them as succeeded.",
	})
	TruncationHigh = define(Alert{
		Name: "ClaudeTruncationHigh", Layer: Model, Severity: Warning, Dashboard: "refusals",
		Calls:   Calls{Only: live("stop_reason", call.StopMaxTokens, call.StopContextWindow), Except: Filters{"resumable": {"true"}}},
		Measure: Truncation, Lead: 30 * time.Minute,
		Unit: Share, Setting: threshold.TruncationShare,
		Lasts: 5 * time.Minute, For: time.Minute, KeepFiringFor: 20 * time.Minute,
		Form: ShareOfAnswers, Events: "truncated",
		Summary: "Answers cut off by max_tokens or the context window reached <value> of those to <subject>.",
	})
	UnusableAnswers = define(Alert{
		Name: "ClaudeUnusableAnswers", Layer: Model, Severity: Warning, Dashboard: "refusals",
		Calls: Calls{Only: live("anomaly", "empty_end_turn", "failed_answer")}, Measure: Matching, Lead: 30 * time.Minute,
		Unit: Share, Threshold: 0.1,
		Lasts: 5 * time.Minute, For: time.Minute, KeepFiringFor: 20 * time.Minute,
		Form: ShareOfAnswers, Events: "unusable",
		Summary: "Empty or failed answers reached <value> of those to <subject>.",
	})
)

func blind(spot string, wait, keep time.Duration, summary string) *Alert {
	return define(Alert{
		Name: "StopscopeBlind", Layer: Self, Severity: Warning, BlindSpot: spot, Dashboard: "overview",
		Unit: Count, For: wait, KeepFiringFor: keep, Summary: summary,
	})
}

// Stopscope's own health.
var (
	Unreadable = define(Alert{
		Name: "StopscopeBlind", Layer: Self, Severity: Warning, BlindSpot: "unreadable", Dashboard: "overview",
		Calls: Calls{Only: live("outcome", call.Unreadable)}, Measure: Matching, Lead: 30 * time.Minute,
		Unit: Share, Threshold: 0.01,
		Lasts: 5 * time.Minute, For: time.Minute, KeepFiringFor: 20 * time.Minute,
		Form: ShareOfRequests, Events: "unreadable",
		Summary: "Stopscope could not read <value> of the responses to <subject>, and missed their refusals and tokens.",
	})
	Unpriced = blind("unpriced", 0, 40*time.Minute,
		"The cost of <subject> came out too low: <value> tokens of {{ $labels.model }} had no price within 20 minutes.")
	LabelOverflow = blind("label_overflow", 0, 0,
		`<subject> reached its cap on {{ $labels.label }}, and recorded <value> of its values as "other" within 20 minutes.`)
	ExportFailing = blind("export", 0, 10*time.Minute,
		"<subject> failed <value> times in 5 minutes to export its metrics.")
	StorageFailing = blind("storage", 0, 0,
		"The store of <subject> lost data or could not evaluate a rule ({{ $labels.reason }}: <value> within 20 minutes).")
	RecordsDropped = blind("records", 0, 0,
		"<subject> dropped the records of <value> of its calls within 20 minutes (sink {{ $labels.sink }}), so searches, causes and budgets lack them.")
	NotificationFailing = blind("notification", 6*time.Minute, 10*time.Minute,
		"<subject> failed <value> times in 5 minutes to deliver notifications to its {{ $labels.receiver }} receiver.")
	BudgetsUnreadable = blind("budgets", 10*time.Minute, 0,
		"<subject> could not read the call log, so <value> of its budgets stood still.")
	CollectorDown = blind("collector_down", 2*time.Minute, 10*time.Minute,
		"<value> of the instances of <subject> could not be scraped, and may not have passed metrics on.")
	CollectorLoss = blind("collector_loss", 0, 10*time.Minute,
		"<subject> dropped or refused about <value> metric points in 5 minutes.")

	Down = define(Alert{
		Name: "StopscopeDown", Layer: Self, Severity: Critical, Dashboard: "overview",
		Unit: Count, For: time.Minute,
		Summary: "No instance of <subject> reported for 3 minutes or more; it had <value>.",
	})
	Watchdog = define(Alert{
		Name: "StopscopeWatchdog", Layer: Self, Severity: None, Dashboard: "overview", ProcessWide: true,
		Unit:    Count,
		Summary: "This alert always fires, to show that Stopscope's rules are being evaluated.",
	})
)
