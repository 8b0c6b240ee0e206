package sqlite

import (
	"slices"
	"strings"
	"time"

	"github.com/stopscope/stopscope/internal/call"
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
	// coarse is set if it leaves out a field that has more than a few values.
	coarse bool
}

var (
	accountFields = []string{"job", "provider", "model", "workspace", "key"}

	// There can be a thousand times more users or customers than teams, so only questions about them read their rows.
	days     = source{"days", day, accountFields, true}
	userDays = source{"user_days", day, append(slices.Clip(accountFields), "user"), false}
	hours    = source{"hours", hour, accountFields, true}
	calls    = source{table: "calls", span: 1}

	// rollups is in order of preference.
	rollups = []source{days, userDays, hours}
)

// usageColumns are in the calls and in the rollups alike.
var usageColumns = append(call.TokenFields[:], "unpriced_tokens", "cost_usd", "refused_cost_usd")

var sumColumns = slices.Concat([]string{"calls", "completed", "errors", "refusals", "truncated"}, usageColumns)

// callColumns follow time and healthy.
var callColumns = func() (names []string) {
	for _, f := range call.Fields {
		names = append(names, f.Name)
	}
	return append(names, "labels", "attempts")
}()

// indexedFields are looked up one value at a time, over all that is kept.
var indexedFields = []string{"request_id", "trace_id"}

func placeholders(n int) string { return strings.TrimSuffix(strings.Repeat("?,", n), ",") }

func floor(t, span int64) int64 { return t - t%span }
func ceil(t, span int64) int64  { return floor(t+span-1, span) }
