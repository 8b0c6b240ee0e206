// Package calllog says what can be asked of the call log, whichever store holds it.
package calllog

import (
	"context"
	"fmt"
	"time"

	"github.com/stopscope/stopscope/internal/call"
)

// A Reader answers questions about past calls.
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
	// LabelNames has those of the selected calls, and may have others of the same days.
	LabelNames(context.Context, Selection) (map[string]bool, error)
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

// Other stands for values that were folded together.
const Other = "other"

// QueryTimeout bounds each question.
const QueryTimeout = time.Minute

// A Selection picks the calls from From up to, and not including, To. A zero time leaves that end open.
type Selection struct {
	From, To time.Time
	// Filters holds, by field, the values of which a call must have one. "" stands for no value.
	Filters map[string][]string
	// Except holds, by field, the values of which a call must have none.
	Except map[string][]string
	// OneIn, if above 1, has Totals add up only about one call in so many: the same ones each time.
	OneIn int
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
	// By names the rows' values. It is what was asked for, with [EveryLabel] spelt out.
	By       []string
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
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// Partial is set when that is less than was asked for.
	Partial bool `json:"partial"`
	// Dropped counts the calls of about that time that were never stored, whether or not the filters would match them.
	Dropped int64 `json:"dropped"`
	// Waiting counts the calls that are held up because the store cannot be written.
	Waiting int64 `json:"waiting,omitempty"`
	// Folded is set when some values were merged into "other".
	Folded bool `json:"folded"`
}

// Caveats says in sentences what keeps the answer from being whole.
func (c Coverage) Caveats() (sentences []string) {
	if c.Partial && c.From.Before(c.To) {
		sentences = append(sentences, fmt.Sprintf("The log covers only %s to %s of this range.", c.From.Format(time.RFC3339), c.To.Format(time.RFC3339)))
	} else if c.Partial {
		sentences = append(sentences, "The log covers none of this range.")
	}
	if c.Dropped > 0 {
		sentences = append(sentences, fmt.Sprintf("%d calls of this time were dropped, and are left out.", c.Dropped))
	}
	if c.Waiting > 0 {
		sentences = append(sentences, fmt.Sprintf("%d calls are waiting to be written, and are left out.", c.Waiting))
	}
	if c.Folded {
		sentences = append(sentences, `Some values were folded into "other".`)
	}
	return sentences
}
