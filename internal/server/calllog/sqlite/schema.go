package sqlite

import (
	"slices"
	"strings"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

const (
	hour = int64(time.Hour)
	day  = 24 * hour
)

// A source is a table that totals can be taken from. Its column "time" holds the start of each span.
type source struct {
	table string
	span  int64
	// fields are those that it keeps, beside the labels.
	fields []string
	// unlabelled is set if it keeps no label, and coarse if it leaves out a field that has more than a few values.
	unlabelled, coarse bool
}

var (
	// detailFields came with format 2.
	detailFields  = []string{calllog.RanModel, "operation", "billing", "mistake", "cache_miss"}
	accountFields = slices.Concat([]string{"job", "provider", "model", "workspace", "key"}, detailFields)
	userFields    = append(slices.Clip(accountFields), "user")
	// turnFields say how the calls of each release ended, and what they followed.
	turnFields = slices.Concat([]string{"job", "version", "provider", "model"}, detailFields,
		[]string{"linked", "stop_reason", "anomaly", "fallback", "fallback_via", "link", "after", "parent_model"})

	// There can be a thousand times more users or customers than teams, so only queries about them read their rows.
	days      = source{table: "days", span: day, fields: accountFields, coarse: true}
	userDays  = source{table: "user_days", span: day, fields: userFields}
	hours     = source{table: "hours", span: hour, fields: accountFields, coarse: true}
	turnDays  = source{table: "turn_days", span: day, fields: turnFields, unlabelled: true}
	turnHours = source{table: "turn_hours", span: hour, fields: turnFields, unlabelled: true}
	calls     = source{table: "calls", span: 1}

	// rollups is in order of preference.
	rollups = []source{days, turnDays, userDays, hours, turnHours}
)

const isCompleted = "outcome = '" + call.Completed + "'"

// isIncomplete is [call.Record.UsageIncomplete], which earlier releases did not store.
const isIncomplete = "(anomaly = 'no_usage' OR operation = 'messages' AND iif(outcome = 'error', status = 200 OR error_type = 'timeout', outcome <> 'completed'))"

// callSums works out one call's part of each of [calllog.Sums] that is not a column of the calls. It follows [calllog.RowOf].
var callSums = map[string]string{
	"calls":                 "1",
	"completed":             isCompleted,
	"answers":               isCompleted + " AND operation IN ('" + call.OpMessages + "', '" + call.OpBatchItem + "')",
	"errors":                "outcome = '" + call.Errored + "'",
	"refusals":              "refused",
	"model_refusals":        "declines",
	"incomplete":            isIncomplete,
	"subscription_cost_usd": "iif(billing = '" + call.BillingSubscription + "', cost_usd, 0.0)",
}

const callLatency = "iif(" + isCompleted + " AND operation = '" + call.OpMessages + "', duration_ms, 0.0)"

// callColumns are those that make a record, beside its time.
var callColumns = func() (names []string) {
	for _, f := range call.Fields {
		names = append(names, f.Name)
	}
	return append(names, "labels", "attempts")
}()

func placeholders(n int) string { return strings.TrimSuffix(strings.Repeat("?,", n), ",") }

func floor(t, span int64) int64 { return t - t%span }
func ceil(t, span int64) int64  { return floor(t+span-1, span) }
