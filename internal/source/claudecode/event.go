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
func isSubscription(process, a attributes, provider string) bool {
	if billing := process.text("billing"); billing == call.BillingAPI || billing == call.BillingSubscription {
		return billing == call.BillingSubscription
	}
	return provider == call.ProviderAnthropic && a.raw("identity.source") == "" && cmp.Or(a.raw("user.account_uuid"), a.raw("user.account_id")) != ""
}

// nameOf returns the event's name without its prefix, or "" if it is not Claude Code's.
func nameOf(service string, log plog.LogRecord) string {
	for _, full := range []string{log.EventName(), log.Body().Str()} {
		if name, ok := strings.CutPrefix(full, "claude_code."); ok {
			return name
		}
	}
	if strings.HasPrefix(service, "claude-code") {
		return attributes(log.Attributes()).text("event.name")
	}
	return ""
}

// readEvent returns nil for a record that describes no call.
func readEvent(resource pcommon.Resource, log plog.LogRecord, labels []string, now time.Time) *event {
	process, a := attributes(resource.Attributes()), attributes(log.Attributes())
	name := nameOf(process.text("service.name"), log)
	if name != eventRequest && name != eventRefusal && name != eventError {
		return nil
	}
	e := &event{name: name, model: a.text("model"), sequence: a.count("event.sequence")}
	version := cmp.Or(process.text("service.version"), a.text("app.version"))
	e.record = call.Record{
		Source: call.FromClaudeCode, Provider: providerOf(a.text("anthropic.provider"), e.model),
		Time: cmp.Or(log.Timestamp(), log.ObservedTimestamp()).AsTime(), RequestID: a.text("request_id"), Retry: a.count("attempt") > 1,
		Duration: time.Duration(a.count("duration_ms")) * time.Millisecond, FirstChunk: time.Duration(a.count("ttft_ms")) * time.Millisecond,
		Caller: call.Caller{
			Job: cmp.Or(process.text("service.name"), "claude-code"), Version: version, Client: strings.TrimSuffix("claude-cli/"+version, "/"),
			User:    cmp.Or(a.text("enduser.id"), process.text("enduser.id"), a.text("user.email"), a.text("user.account_uuid"), a.text("user.id")),
			Session: a.text("session.id"),
		},
	}
	e.record.Subscription = isSubscription(process, a, e.record.Provider)
	if modelname.Family(e.model) == "" { // A Bedrock application profile does not name its model.
		e.model = cmp.Or(a.text("canonical_model"), e.model)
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
		if value := process.text(label); value != "" {
			e.record.Labels = append(e.record.Labels, call.Label{Name: label, Value: value})
		}
	}
	if prompt := a.text("prompt.id"); prompt != "" {
		e.conversation = prompt + "\n" + a.text("query_source")
	}

	switch name {
	case eventRequest:
		e.usage, e.costUSD = a.usage(), cmp.Or(a.number("cost_usd"), a.number("cost_usd_micros")/1e6)
		explainCost(&e.usage, e.record.Provider, e.model, e.costUSD)
	case eventRefusal:
		e.handover = a.text("server_fallback_hop") == "true"
		e.trigger.Category = a.text("category")
		// A category that the API gave may be left out of the event.
		e.trigger.Present = e.trigger.Category != "" || a.text("has_category") == "false" && !e.handover
	case eventError:
		e.failure = failureOf(int(a.count("status_code")), a.raw("error"))
	}
	return e
}

type attributes pcommon.Map

func (a attributes) raw(name string) string {
	if value, ok := pcommon.Map(a).Get(name); ok {
		return value.AsString()
	}
	return ""
}

// text is a copy, so that it does not keep the whole export in memory.
func (a attributes) text(name string) string { return strings.Clone(call.CleanText(a.raw(name))) }

// maxCount keeps a nonsensical number from overflowing a counter or a duration.
const maxCount = 1 << 40

// number takes one of any type, since some versions send them as text.
func (a attributes) number(name string) float64 {
	n, _ := strconv.ParseFloat(a.raw(name), 64)
	if !(0 <= n && n <= maxCount) {
		return 0
	}
	return n
}

func (a attributes) count(name string) int64 { return int64(a.number(name)) }

func (a attributes) usage() wire.Usage {
	u := wire.Usage{Speed: a.text("speed")}
	u.Input, u.Output, u.CacheRead = a.count("input_tokens"), a.count("output_tokens"), a.count("cache_read_tokens")
	u.CacheWrite5m, u.CacheWrite1h = a.count("cache_creation_5m_tokens"), a.count("cache_creation_1h_tokens")
	u.CacheWrite, u.HasCacheWrite = a.count("cache_creation_tokens"), a.raw("cache_creation_tokens") != ""
	u.Counted = a.raw("input_tokens")+a.raw("output_tokens") != ""
	return u
}
