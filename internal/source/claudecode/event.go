package claudecode

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/modelname"
	"github.com/stopscope/stopscope/internal/outcome"
	"github.com/stopscope/stopscope/internal/source/otelattr"
	"github.com/stopscope/stopscope/internal/wire"
)

// The events that describe a call. The others, which may hold prompts and tool input, are not read at all.
const (
	eventRequest = "api_request"
	eventRefusal = "api_refusal"
	eventError   = "api_error"
)

// An event is what is kept of one log record.
type event struct {
	name string
	// record has the fields that need no judging.
	record call.Record
	// conversation names a prompt and the part of Claude Code that is working on it.
	conversation string
	sequence     int64
	model        string

	usage wire.Usage
	// costUSD is Claude Code's own estimate, or 0.
	costUSD float64
	trigger wire.Trigger
	// handover is set on a refusal after which the API itself went on to another model.
	handover bool
	failure  outcome.Exchange
}

var providers = map[string]string{
	"firstParty": call.ProviderAnthropic, "bedrock": call.ProviderBedrock, "mantle": call.ProviderBedrock,
	"vertex": call.ProviderVertex, "foundry": call.ProviderFoundry,
}

// providerOf goes by the model's id where the event does not say.
func providerOf(named, model string) string {
	switch {
	case providers[named] != "":
		return providers[named]
	case strings.Contains(model, "anthropic.") || strings.Contains(model, ":bedrock:"):
		return call.ProviderBedrock
	case strings.Contains(model, "@"):
		return call.ProviderVertex
	default:
		return call.ProviderAnthropic
	}
}

// isSubscription takes a signed-in Claude account for one. A Console account looks the same, and is billed
// as the API is, so the resource attribute billing has the last word.
func isSubscription(process, a otelattr.Map, provider string) bool {
	if billing := process.Text("billing"); billing == call.BillingAPI || billing == call.BillingSubscription {
		return billing == call.BillingSubscription
	}
	return provider == call.ProviderAnthropic && a.Raw("identity.source") == "" && cmp.Or(a.Raw("user.account_uuid"), a.Raw("user.account_id")) != ""
}

// nameOf returns the event's name without its prefix, or "" if it is not Claude Code's.
func nameOf(service string, log plog.LogRecord) string {
	for _, full := range []string{log.EventName(), log.Body().Str()} {
		if name, ok := strings.CutPrefix(full, "claude_code."); ok {
			return name
		}
	}
	if strings.HasPrefix(service, "claude-code") {
		return otelattr.Map(log.Attributes()).Text("event.name")
	}
	return ""
}

// readEvent returns nil for a record that describes no call.
func readEvent(resource pcommon.Resource, log plog.LogRecord, labels []string, now time.Time) *event {
	process, a := otelattr.Map(resource.Attributes()), otelattr.Map(log.Attributes())
	name := nameOf(process.Text("service.name"), log)
	if name != eventRequest && name != eventRefusal && name != eventError {
		return nil
	}
	e := &event{name: name, model: a.Text("model"), sequence: a.Count("event.sequence")}
	version := cmp.Or(process.Text("service.version"), a.Text("app.version"))
	e.record = call.Record{
		Source: call.FromClaudeCode, Provider: providerOf(a.Text("anthropic.provider"), e.model),
		Time: cmp.Or(log.Timestamp(), log.ObservedTimestamp()).AsTime(), RequestID: a.Text("request_id"), Retry: a.Count("attempt") > 1,
		Duration: time.Duration(a.Count("duration_ms")) * time.Millisecond, FirstChunk: time.Duration(a.Count("ttft_ms")) * time.Millisecond,
		Caller: call.Caller{
			Job: cmp.Or(process.Text("service.name"), "claude-code"), Version: version, Client: strings.TrimSuffix("claude-cli/"+version, "/"),
			User:    cmp.Or(a.Text("enduser.id"), process.Text("enduser.id"), a.Text("user.email"), a.Text("user.account_uuid"), a.Text("user.id")),
			Session: a.Text("session.id"),
		},
	}
	e.record.Subscription = isSubscription(process, a, e.record.Provider)
	if modelname.Family(e.model) == "" { // A Bedrock application profile does not name its model.
		e.model = cmp.Or(a.Text("canonical_model"), e.model)
	}
	// A resent event must have the same id, whatever the clock says here.
	e.record.ID = call.IDOf(call.FromClaudeCode, e.record.Session,
		cmp.Or(e.record.RequestID, strconv.FormatInt(e.sequence, 10)+"@"+strconv.FormatInt(e.record.Time.UnixNano(), 10)))
	if at := e.record.Time; at.After(now) || at.Unix() <= 0 {
		e.record.Time = now
	}
	if !log.TraceID().IsEmpty() {
		e.record.TraceID = log.TraceID().String()
	}
	for _, label := range labels {
		if value := process.Text(label); value != "" {
			e.record.Labels = append(e.record.Labels, call.Label{Name: label, Value: value})
		}
	}
	if prompt := a.Text("prompt.id"); prompt != "" {
		e.conversation = prompt + "\n" + a.Text("query_source")
	}

	switch name {
	case eventRequest:
		e.usage, e.costUSD = usageOf(a), cmp.Or(a.Number("cost_usd"), a.Number("cost_usd_micros")/1e6)
		explainCost(&e.usage, e.record.Provider, e.model, e.costUSD)
	case eventRefusal:
		e.handover = a.Text("server_fallback_hop") == "true"
		e.trigger.Category = a.Text("category")
		// A category that the API gave may be left out of the event.
		e.trigger.Present = e.trigger.Category != "" || a.Text("has_category") == "false" && !e.handover
	case eventError:
		e.failure = failureOf(int(a.Count("status_code")), a.Raw("error"))
	}
	return e
}

func usageOf(a otelattr.Map) wire.Usage {
	u := wire.Usage{Speed: a.Text("speed")}
	u.Input, u.Output, u.CacheRead = a.Count("input_tokens"), a.Count("output_tokens"), a.Count("cache_read_tokens")
	u.CacheWrite5m, u.CacheWrite1h = a.Count("cache_creation_5m_tokens"), a.Count("cache_creation_1h_tokens")
	u.CacheWrite, u.HasCacheWrite = a.Count("cache_creation_tokens"), a.Raw("cache_creation_tokens") != ""
	u.Counted = a.Raw("input_tokens")+a.Raw("output_tokens") != ""
	return u
}
