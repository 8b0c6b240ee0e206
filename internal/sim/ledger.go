package sim

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A Ledger holds the value of each claude.* counter series.
type Ledger map[string]float64

// Add adds to a series. Each label is written name=value, and one with no value is absent.
func (l Ledger) Add(value float64, metric string, labels ...string) {
	if value == 0 {
		return
	}
	present := slices.DeleteFunc(slices.Clone(labels), func(label string) bool { return strings.HasSuffix(label, "=") })
	slices.Sort(present)
	l[metric+"{"+strings.Join(present, ",")+"}"] += value
}

// Merge adds all of another ledger.
func (l Ledger) Merge(other Ledger) {
	for series, value := range other {
		l[series] += value
	}
}

// Timed says whether a series depends on the clock, and so is in no ledger.
func Timed(series string) bool {
	return strings.HasPrefix(series, "claude.answer.time") || strings.HasPrefix(series, "claude.stalls")
}

// Diff describes each series whose value in got is not the ledger's. Counts must be equal, and
// dollars equal but for the rounding of sums that were taken in another order.
func (l Ledger) Diff(got Ledger) []string {
	all := maps.Clone(l)
	maps.Copy(all, got)
	var wrong []string
	for series := range all {
		tolerance := 0.0
		if strings.HasPrefix(series, "claude.cost.usd") {
			tolerance = 1e-9 * l[series]
		}
		if math.Abs(got[series]-l[series]) > tolerance && !Timed(series) {
			wrong = append(wrong, fmt.Sprintf("%s = %v, want %v", series, got[series], l[series]))
		}
	}
	slices.Sort(wrong)
	return wrong
}

// Ledger says what must be counted for the call. It is worked out from the script, never from the bytes.
func (c Call) Ledger() Ledger {
	l := Ledger{}
	operation := map[Route]string{Messages: "messages", CountTokens: "count_tokens", BatchResults: "batches"}[c.Route]
	if c.OtherVendor {
		return l
	} else if c.WarmsCache() {
		operation = "cache_warm"
	}
	entry{l, c, operation}.book()
	for _, item := range c.Items {
		if !item.finishes() {
			// The result line names no model and holds no usage.
			item.Model, item.Attempts = Model{}, nil
		}
		entry{l, item, "batch_item"}.book()
	}
	return l
}

// An entry books one call.
type entry struct {
	ledger Ledger
	Call
	operation string
}

func (e entry) batched() bool { return e.operation == "batch_item" }

func (e entry) add(value float64, metric string, model Model, labels ...string) {
	e.ledger.Add(value, "claude."+metric, append(labels, "provider="+e.provider(), "operation="+e.operation, "model="+cmp.Or(model.Family, "unknown"))...)
}

func (e entry) book() {
	if e.Retry > 0 {
		e.add(1, "retries", e.Model)
	}
	e.bookOutcome()
	switch {
	case e.Route != Messages || len(e.Attempts) == 0 || !e.Responds() || e.Break == LoginPage:
	case e.finishes():
		e.bookFinished()
	case e.Stream && e.Dialect == Native: // The others tell no usage until the end.
		e.bookInterrupted()
	}
}

func (e entry) bookOutcome() {
	workspace, status := "workspace=", "200"
	if e.Responds() && !e.fromGateway() {
		workspace += e.Workspace
	}
	if !e.Responds() {
		status = "0"
	} else if e.Rejected() && !e.batched() {
		status = strconv.Itoa(e.Failure.Status)
	}

	outcome, failure := "completed", e.Failure
	switch e.Break {
	case Unbroken:
	case Dropped:
		failure = &Failure{Class: "infrastructure", Type: "connection_error"}
	case TimedOut, TimedOutWaiting:
		failure = &Failure{Class: "infrastructure", Type: "timeout"}
	case Reset, EndedEarly:
		failure = &Failure{Class: "infrastructure", Type: "truncated"}
	case Canceled, CanceledWaiting:
		outcome = "canceled"
	case LoginPage:
		outcome = "unreadable"
	case Expired:
		outcome = "expired"
	}
	if failure != nil {
		outcome = "error"
		e.add(1, "errors", e.Model, workspace, "class="+failure.Class, "type="+cmp.Or(failure.Type, "unknown"), "status="+status, "cause="+failure.Cause)
	}
	e.add(1, "requests", e.Model, workspace, "outcome="+outcome)
}

// bookInterrupted books what a stream told before it broke: its first usage and its handovers.
func (e entry) bookInterrupted() {
	e.bookTokens(e.opening(), "interrupted", "unknown", "")
	for i, a := range e.handedOver() {
		e.bookRefusal(a, i, "handed_over")
	}
	if len(e.Attempts) > 1 {
		e.bookFallback("server", "interrupted")
	}
}

func (e entry) bookFinished() {
	e.add(1, "stop_reasons", e.Model, "stop_reason="+e.StopReason)
	refusals := 0
	if e.Redeems {
		refusals = 1
	}
	for i, a := range e.Attempts {
		if a.Category == "" {
			e.bookTokens(a, "answer", "true", "")
			continue
		}
		result := "returned"
		if i < len(e.Attempts)-1 {
			result = "handed_over"
		} else if e.FallbackUnavailable {
			result = "fallback_unavailable"
		}
		e.bookRefusal(a, refusals, result)
		e.bookTokens(a, "refused", a.billed(), a.Category)
		refusals++
	}

	result := "rescued"
	if e.Refused() {
		result = "refused"
	} else if refusals == 0 {
		result = "sticky"
	}
	if e.fellBack() {
		e.bookFallback("server", result)
	} else if e.Redeems {
		e.bookFallback("client", result)
	}
	e.bookExtras()
}

func (e entry) bookExtras() {
	model := e.last().Model
	if e.Compaction != nil {
		e.bookTokens(Attempt{Model: model, Usage: *e.Compaction}, "compaction", "true", "")
	}
	if e.Advisor != nil {
		e.bookTokens(*e.Advisor, "advisor", "true", "")
	}
	e.add(float64(e.Searches), "server_tool.requests", model, "tool=web_search")
	e.add(float64(e.Fetches), "server_tool.requests", model, "tool=web_fetch")
	e.add(float64(e.Searches)*searchPrice, "cost.usd", model, "type=web_search", "kind=answer", "billed=true")

	switch {
	case e.StopReason == "guardrail_intervened":
		e.add(1, "anomalies", e.Model, "kind=guardrail_intervened")
	case e.StopReason == "schema_enforcement_failed":
		e.add(1, "anomalies", e.Model, "kind=failed_answer")
	case e.StopReason == "end_turn" && e.Content == NoContent:
		e.add(1, "anomalies", e.Model, "kind=empty_end_turn")
	case e.StopReason == "max_tokens" && e.Content == ToolCall:
		e.add(1, "anomalies", e.Model, "kind=truncated_tool_use")
	case e.NoUsage:
		e.add(1, "anomalies", e.Model, "kind=no_usage")
	}
}

func (a Attempt) billed() string {
	if a.Usage.Output > 0 {
		return "true"
	}
	return cmp.Or(billedBeforeOutput[a.Category], "unknown")
}

func (e entry) bookRefusal(a Attempt, refusalsBefore int, result string) {
	phase := "before_output"
	if a.Usage.Output > 0 {
		phase = "mid_output"
	}
	e.add(1, "refusals", a.Model,
		"category="+a.Category, "phase="+phase, "billed="+a.billed(), "fallback_iteration="+strconv.Itoa(refusalsBefore), "result="+result)
}

func (e entry) bookFallback(via, result string) {
	e.add(1, "fallbacks", e.Model, "to_model="+e.last().Model.Family, "via="+via, "result="+result)
}

func (e entry) bookTokens(a Attempt, kind, billed, category string) {
	if e.NoUsage {
		return
	}
	book := func(tokenType string, tokens int, perMillion float64) {
		labels := []string{"type=" + tokenType, "kind=" + kind, "billed=" + billed, "category=" + category}
		e.add(float64(tokens), "tokens", a.Model, labels...)
		if e.batched() {
			perMillion *= batchDiscount
		}
		if e.Regional {
			perMillion *= regionalPremium
		}
		switch {
		case billed == "false":
		case perMillion == 0:
			e.add(float64(tokens), "unpriced_tokens", a.Model)
		default:
			e.add(float64(tokens)*perMillion/1e6, "cost.usd", a.Model, labels...)
		}
	}
	u, p := a.Usage, a.Model.price
	book("input", u.Input, p.input)
	book("output", u.Output, p.output)
	book("cache_read", u.CacheRead, p.cacheRead)
	book("cache_write_5m", u.CacheWrite5m, p.cacheWrite5m)
	book("cache_write_1h", u.CacheWrite1h, p.cacheWrite1h)
}
