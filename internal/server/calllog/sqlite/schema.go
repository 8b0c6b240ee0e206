package sqlite

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stopscope/stopscope/internal/call"
)

// format is the file's user_version.
const format = 1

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

func schema() string {
	var b strings.Builder
	b.WriteString("CREATE TABLE calls (time INTEGER NOT NULL, healthy INTEGER NOT NULL")
	types := map[call.Kind]string{call.Text: "TEXT", call.Integer: "INTEGER", call.Boolean: "INTEGER", call.Decimal: "REAL"}
	for _, f := range call.Fields {
		zero := "0"
		if f.Kind == call.Text {
			zero = "''"
		}
		fmt.Fprintf(&b, ", %s %s NOT NULL DEFAULT %s", f.Name, types[f.Kind], zero)
	}
	b.WriteString(`, labels TEXT NOT NULL, attempts TEXT NOT NULL);
CREATE UNIQUE INDEX by_id ON calls (id);
CREATE INDEX by_time ON calls (time);
CREATE INDEX by_user ON calls (user, time) WHERE user <> '';
CREATE INDEX troubled ON calls (time) WHERE healthy = 0;
CREATE TABLE marks (name TEXT PRIMARY KEY, time INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE drops (id TEXT PRIMARY KEY, first INTEGER NOT NULL, last INTEGER NOT NULL, calls INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE late (id TEXT PRIMARY KEY, time INTEGER NOT NULL) WITHOUT ROWID;
CREATE INDEX late_by_time ON late (time);
CREATE TABLE folds (time INTEGER, field TEXT, coarse INTEGER, PRIMARY KEY (time, field, coarse)) WITHOUT ROWID;
`)
	for _, name := range indexedFields {
		fmt.Fprintf(&b, "CREATE INDEX by_%[1]s ON calls (%[1]s) WHERE %[1]s <> '';\n", name)
	}
	for _, s := range rollups {
		fmt.Fprintf(&b, "CREATE TABLE %s (time INTEGER, %s TEXT, labels TEXT, first INTEGER", s.table, strings.Join(s.fields, " TEXT, "))
		for _, name := range sumColumns {
			kind := call.Integer
			if strings.HasSuffix(name, "_usd") {
				kind = call.Decimal
			}
			fmt.Fprintf(&b, ", %s %s", name, types[kind])
		}
		fmt.Fprintf(&b, ", PRIMARY KEY (time, %s, labels)) WITHOUT ROWID;\n", strings.Join(s.fields, ", "))
	}
	fmt.Fprintf(&b, "PRAGMA user_version = %d;", format)
	return b.String()
}

// indexedFields are looked up one value at a time, over all that is kept.
var indexedFields = []string{"request_id", "trace_id"}

func placeholders(n int) string { return strings.TrimSuffix(strings.Repeat("?,", n), ",") }

func floor(t, span int64) int64 { return t - t%span }
func ceil(t, span int64) int64  { return floor(t+span-1, span) }
