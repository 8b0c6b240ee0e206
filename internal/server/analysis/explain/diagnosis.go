package explain

import (
	"context"
	"slices"
	"time"

	"github.com/stopscope/stopscope/internal/server/calllog"
)

// A Diagnosis is what the log says of the cause of an alert. At most one field is set, and none if the log
// has no such calls. It is kept with the alert's episode, so its JSON must stay readable.
type Diagnosis struct {
	Rise  *Answer     `json:"rise,omitempty"`
	Cache *CacheBreak `json:"cache,omitempty"`
	Loop  *ToolLoop   `json:"loop,omitempty"`
}

// DiagnoseRise looks for the cause of a rise in the question's measure.
func DiagnoseRise(ctx context.Context, log calllog.Reader, q Question) (Diagnosis, error) {
	answer, err := Explain(ctx, log, q)
	if err != nil || answer.Verdict == NoCalls {
		return Diagnosis{}, err
	}
	return Diagnosis{Rise: answer}, nil
}

// Found reports whether it names a cause.
func (d Diagnosis) Found() bool {
	return d.Cache != nil || d.Loop != nil || d.Rise != nil && d.Rise.Verdict == Explained
}

// Replaces reports whether it says more than an earlier diagnosis of the same alert, which a recovery must not undo.
func (d Diagnosis) Replaces(earlier Diagnosis) bool {
	switch {
	case d.Cache != nil && earlier.Cache != nil:
		return d.Cache.USDPerHour >= earlier.Cache.USDPerHour
	case earlier.Found():
		return d.Found() && (d.Rise == nil || earlier.Rise != nil)
	default:
		return d.Sentence() != "" || d.Rise != nil && earlier.Sentence() == ""
	}
}

// Sentence is empty if there is nothing worth telling whoever is on call.
func (d Diagnosis) Sentence() string {
	switch {
	case d.Cache != nil:
		return d.Cache.sentence()
	case d.Loop != nil:
		return d.Loop.sentence()
	case d.Rise != nil && (d.Rise.Verdict == Explained || d.Rise.Verdict == Even):
		return d.Rise.Summary
	}
	return ""
}

// Onset is when the fault began, or zero if that is not known.
func (d Diagnosis) Onset() time.Time {
	switch {
	case d.Cache != nil:
		return d.Cache.Since
	case d.Rise != nil && d.Rise.Rose():
		return d.Rise.From
	}
	return time.Time{}
}

// Filters pick the calls of the cause from among those of the alert.
func (d Diagnosis) Filters() map[string][]string {
	var values []Value
	switch {
	case d.Cache != nil && !d.Cache.EveryCall:
		values = []Value{{"cache_miss", d.Cache.Reason}}
	case d.Loop != nil:
		values = []Value{{"conversation", d.Loop.Conversation}}
	case d.Rise != nil && d.Rise.Verdict == Explained:
		if values = []Value{d.Rise.Causes[0].Value}; d.Rise.Causes[0].And != nil {
			values = append(values, *d.Rise.Causes[0].And)
		}
	}
	filters := map[string][]string{}
	for _, v := range values {
		if v.Value != Erased {
			filters[v.Field] = []string{v.Value}
		}
	}
	return filters
}

// Erased stands for a user or session that may no longer be named.
const Erased = "(erased)"

// Rename puts what rename returns in place of each value that it names, and reports whether any changed.
func (d Diagnosis) Rename(rename func(Value) string) (changed bool) {
	apply := func(field string, value *string) {
		if *value != "" && *value != Erased {
			was := *value
			*value = rename(Value{field, was})
			changed = changed || *value != was
		}
	}
	if d.Loop != nil {
		apply("user", &d.Loop.User)
	}
	if d.Rise == nil {
		return changed
	}
	for i := range d.Rise.Causes {
		c := &d.Rise.Causes[i]
		if apply(c.Field, &c.Value.Value); c.And != nil {
			apply(c.And.Field, &c.And.Value)
		}
		for j := range c.With {
			apply(c.With[j].Field, &c.With[j].Value)
		}
		for field, values := range c.Filters {
			c.Filters[field] = slices.Clone(values) // They may be shared with the question.
			for j := range values {
				apply(field, &c.Filters[field][j])
			}
		}
	}
	d.Rise.compose()
	return changed
}
