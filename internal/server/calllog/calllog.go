// Package calllog says what can be asked of the call log, whichever store holds it.
package calllog

import (
	"context"
	"time"

	"github.com/stopscope/stopscope/internal/call"
)

// A Reader answers queries about past calls.
type Reader interface {
	// List returns up to limit calls, newest first, from where an earlier page's cursor left off.
	List(ctx context.Context, s Selection, limit int, cursor string) (Page, error)
	// Totals adds up the calls for each combination of the fields' values. [Day], [Hour] and [EveryLabel] are fields too.
	Totals(ctx context.Context, s Selection, by []string) (Table, error)
}

// A Store keeps calls. Its Reader is given only what [Log] has checked.
type Store interface {
	Reader
	// Write keeps a batch before it returns. A record whose id is known counts once.
	Write(context.Context, call.Batch) error
	// Known returns those of the records' ids that the store has counted.
	Known(context.Context, []*call.Record) (map[string]bool, error)
	// Scan shows each selected call to do, in any order, with at least its time, its attempts and the fields named.
	Scan(ctx context.Context, s Selection, fields []string, do func(*call.Record) error) (Coverage, error)
	// LabelNames has those of the selected calls, and may have others of the same days.
	LabelNames(context.Context, Selection) (map[string]bool, error)
	// Erase takes users and their sessions out of all that it keeps. It calls found with the sessions before it changes anything.
	Erase(ctx context.Context, users []string, found func(sessions []string)) (Erasure, error)
	Close() error
}

// What totals can be grouped by, beside the record's fields. Days and hours are those of UTC.
const (
	// Day has values such as 2026-11-30.
	Day = "day"
	// Hour has values such as 2026-11-30T14:00:00Z.
	Hour = "hour"
	// EveryLabel stands for each label that the selected calls have.
	EveryLabel = call.LabelPrefix + "*"
)

// Fields that follow from a call's attempts.
const (
	// RanModel counts as the dashboards do: tokens, cost and refusals under the model that ran, and the rest under
	// the model asked for. So a filter on it keeps a part of some calls' totals. A list has each call that has such a part.
	RanModel = "ran_model"
	// RefusingModel selects the calls that a model refused. It is only a filter.
	RefusingModel = "refusing_model"
)

// Other stands for values that were folded together.
const Other = "other"

// QueryTimeout bounds each query.
const QueryTimeout = time.Minute

// A Selection picks the calls from From up to, and not including, To. A zero time leaves that end open.
type Selection struct {
	From, To time.Time
	// Filters holds, by field, the values of which a call must have one. "" stands for no value.
	Filters map[string][]string
	// Except holds, by field, the values of which a call must have none.
	Except map[string][]string
	// MinDuration selects the calls that took at least so long.
	MinDuration time.Duration
	// OneIn, if above 1, has Totals add up only about one call in so many: the same ones each time.
	OneIn int
	// Latency has Totals fill in each [Row.Latency].
	Latency bool
	// Order says which rows Totals is to keep if there are too many.
	Order Order
	// addedValues are those of the filters that the log has put there, which their limit leaves out.
	addedValues int
}

// MaxPageBytes ends a page early, if its calls are unusually large.
const MaxPageBytes = 32 << 20

// A Page is a part of a list.
type Page struct {
	Calls []call.Record
	// Next is the cursor of the following page, or "".
	Next     string
	Coverage Coverage
}
