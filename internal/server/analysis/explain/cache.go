package explain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

// A CacheBreak says why calls have stopped reading the cache.
type CacheBreak struct {
	// Reason is a value of the field cache_miss.
	Reason string `json:"reason"`
	// EveryCall is set if the sign is a system prompt or tool list that is new on nearly every call.
	// Single-turn calls have no other, since they follow no call whose cache they could miss.
	EveryCall  bool      `json:"every_call,omitempty"`
	USDPerHour float64   `json:"usd_per_hour"`
	Since      time.Time `json:"since"`
	// Version is the release that pays most for it. NewVersion is set if the two began together.
	Version    string `json:"version,omitempty"`
	NewVersion bool   `json:"new_version,omitempty"`
}

const (
	// paceWindow is the time over which dollars an hour are measured. It is short, to leave out the time before the break.
	paceWindow = 5 * time.Minute
	// usualWindow is the time before the question from which the usual price of a token is taken.
	usualWindow = time.Hour
	// A hash is new on nearly every call if churnShare of the calls, and at least fewestEvents, have one of their own.
	churnShare = 0.5
	// newVersionWithin is how long before the break a release may have begun, and still be named as its start.
	newVersionWithin = 10 * time.Minute
)

// DiagnoseCache gives the most expensive reason for which the calls at the end of the question's window miss the cache.
func DiagnoseCache(ctx context.Context, log calllog.Reader, q Question) (Diagnosis, error) {
	r := cacheReading{log: log, Selection: q.Selection, paceFrom: later(q.From, q.To.Add(-paceWindow))}
	found := slices.DeleteFunc([]*CacheBreak{
		r.misses(ctx), r.churn(ctx, "tools", call.MissToolsChanged), r.churn(ctx, "prompt", call.MissSystemChanged),
	}, func(b *CacheBreak) bool { return b == nil })
	if r.err != nil || len(found) == 0 {
		return Diagnosis{}, r.err
	}
	worst := slices.MaxFunc(found, func(a, b *CacheBreak) int { return cmp.Compare(a.USDPerHour, b.USDPerHour) })
	if worst.Version != "" {
		begun := r.totals(ctx, r.From.Add(-usualWindow), r.To, nil, "version")
		own := slices.IndexFunc(begun.Rows, func(row calllog.Row) bool { return row.Values[0] == worst.Version })
		if own >= 0 && len(begun.Rows) > 1 && begun.Rows[own].First.After(worst.Since.Add(-newVersionWithin)) {
			worst.NewVersion, worst.Since = true, begun.Rows[own].First.UTC()
		}
	}
	return Diagnosis{Cache: worst}, r.err
}

// A cacheReading keeps the first error of the log, and reads nothing after it.
type cacheReading struct {
	log calllog.Reader
	calllog.Selection
	paceFrom time.Time
	err      error
}

func (r *cacheReading) totals(ctx context.Context, from, to time.Time, filters map[string][]string, by ...string) (table calllog.Table) {
	if r.err == nil {
		table, r.err = r.log.Totals(ctx, calllog.Selection{From: from, To: to, Filters: merged(r.Filters, filters), Except: r.Except}, by)
	}
	return table
}

// misses is the reason that the log gives for most of the waste, or nil.
func (r *cacheReading) misses(ctx context.Context) *CacheBreak {
	byWaste := func(a, b calllog.Row) int { return cmp.Compare(a.WastedUSD, b.WastedUSD) }
	reasons := r.totals(ctx, r.paceFrom, r.To, nil, "cache_miss")
	if reasons.Total().WastedUSD <= 0 {
		return nil
	}
	worst := slices.MaxFunc(reasons.Rows, byWaste)
	versions := r.totals(ctx, r.From, r.To, map[string][]string{"cache_miss": worst.Values}, "version")
	if len(versions.Rows) == 0 {
		return nil
	}
	version := slices.MaxFunc(versions.Rows, byWaste)
	return r.paced(worst.WastedUSD, CacheBreak{Reason: worst.Values[0], Version: version.Values[0], Since: version.First})
}

// churn is nil unless the field's hash is new on nearly every call, and those calls pay more for a token than is usual.
func (r *cacheReading) churn(ctx context.Context, field, reason string) *CacheBreak {
	var all, unique calllog.Row
	since, costOf := r.To, map[string]float64{}
	for _, row := range r.totals(ctx, r.paceFrom, r.To, nil, field, "version").Rows {
		if all.Add(&row); row.Calls == 1 && row.Values[0] != "" {
			unique.Add(&row)
			costOf[row.Values[1]] += row.CostUSD
		}
	}
	if unique.Calls < fewestEvents || float64(unique.Calls) < churnShare*float64(all.Calls) {
		return nil
	}
	before := r.totals(ctx, r.From.Add(-usualWindow), r.From, nil)
	usual := before.Total()
	extra := unique.CostUSD - tokensOf(unique)*ratio(usual.CostUSD, tokensOf(usual))
	if usual.Calls == 0 || extra <= 0 {
		return nil
	}
	var version string
	for name, usd := range costOf {
		if usd > costOf[version] {
			version = name
		}
	}
	for _, row := range r.totals(ctx, r.From, r.To, map[string][]string{"version": {version}}, field).Rows {
		if row.Calls == 1 && row.First.Before(since) {
			since = row.First
		}
	}
	return r.paced(extra, CacheBreak{Reason: reason, EveryCall: true, Version: version, Since: since})
}

// paced fills in the dollars an hour, from those wasted in the pace window.
func (r *cacheReading) paced(usd float64, b CacheBreak) *CacheBreak {
	b.Since, b.USDPerHour = b.Since.UTC(), usd/max(r.To.Sub(later(r.paceFrom, b.Since)), time.Minute).Hours()
	return &b
}

func tokensOf(row calllog.Row) float64 { return float64(row.Tokens.Prompt() + row.Tokens[call.Output]) }

var missWords = map[string]string{
	call.MissModelChanged:    "the model changes between turns",
	call.MissToolsChanged:    "the tool definitions change between turns",
	call.MissSystemChanged:   "the system prompt changes between turns",
	call.MissSettingsChanged: "tool_choice, thinking, effort or speed changes between turns",
	call.MissMessagesChanged: "earlier messages are edited between turns",
	call.MissExpired:         "it expires between turns",
	call.MissNotCached:       "no breakpoint is set",
}

func (b *CacheBreak) sentence() string {
	why := " because " + missWords[b.Reason]
	switch {
	case b.EveryCall && b.Reason == call.MissToolsChanged:
		why = " because the tool definitions are new on nearly every call"
	case b.EveryCall:
		why = " because the system prompt is new on nearly every call"
	case missWords[b.Reason] == "":
		why = " for no reason that the requests show"
	}
	since := "It began at " + b.Since.Format(timeLayout)
	if b.NewVersion {
		since = fmt.Sprintf("It began with version %s, first seen at %s", b.Version, b.Since.Format(timeLayout))
	} else if b.Version != "" {
		since += fmt.Sprintf(", in version %s, which was already running", b.Version)
	}
	return fmt.Sprintf("Calls miss the cache%s. %s. It wastes about %s.", why, since, Cost.format(b.USDPerHour))
}
