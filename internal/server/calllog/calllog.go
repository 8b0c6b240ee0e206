// Package calllog says what can be asked of the call log, whichever store holds it.
package calllog

import (
	"context"
	"time"

	"github.com/stopscope/stopscope/internal/call"
)

// A Reader answers questions about past calls.
type Reader interface {
	// List returns up to limit calls, newest first, from where an earlier page's cursor left off.
	List(ctx context.Context, s Selection, limit int, cursor string) (Page, error)
	// Totals adds up the calls for each combination of the fields' values. "day" is a field too, in UTC.
	Totals(ctx context.Context, s Selection, by []string) (Table, error)
}

// A Selection picks the calls from From up to, and not including, To.
type Selection struct {
	From, To time.Time
	// Filters holds, by field, the values of which a call must have one. "" stands for no value.
	Filters map[string][]string
}

// A Page is a part of a list.
type Page struct {
	Calls []call.Record
	// Next is the cursor of the following page, or "".
	Next     string
	Coverage Coverage
}

// A Table has a row for each combination of values.
type Table struct {
	Rows     []Row
	Coverage Coverage
}

// A Row is the totals of the calls that share some values.
type Row struct {
	// Values has one for each field that was asked for, in that order.
	Values []string
	// Completed leaves out errors and cancelled calls. Refusals counts calls in which any model declined.
	Calls, Completed, Errors, Refusals, Truncated int64
	call.Usage
	// First is the time of the earliest call.
	First time.Time
}

// Coverage says how far an answer can be trusted to be whole.
type Coverage struct {
	// From and To are the part of the range that the store could answer for.
	From, To time.Time
	// Dropped counts the calls in the range that were never stored.
	Dropped int64
	// Folded is set when some values were merged into "other".
	Folded bool
}
