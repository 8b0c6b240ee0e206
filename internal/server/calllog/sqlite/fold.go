package sqlite

import (
	"context"
	"database/sql"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

// What one day's totals tell apart. A label that is new with each call would make them as large as the calls.
// The calls themselves keep every value, and answer for the folded fields as long as they last.
const (
	maxUsers  = 100_000
	maxValues = 10_000
	// maxCoarseValues is where the coarse rollups leave a field out for the rest of the day.
	maxCoarseValues = 200
	maxLabelNames   = 100
	// maxDaysInMemory is enough for calls around midnight and a late batch.
	maxDaysInMemory = 3
)

// dayValues holds, by day, the values that its totals have.
type dayValues map[int64]*values

type values struct {
	byField map[string]map[string]bool
	noted   map[fold]bool
}

// A fold says that the coarse rollups, or all of them, cannot answer for a field.
type fold struct {
	field  string
	coarse bool
}

// admit returns the value under which a call is counted: "" if there is no room even for the field.
func (v *values) admit(field, value string) string {
	seen, limit := v.byField[field], maxValues
	if field == "user" {
		limit = maxUsers
	}
	switch {
	case seen[value] || value == "":
	case seen == nil && strings.HasPrefix(field, call.LabelPrefix) && len(v.byField) >= maxLabelNames+len(userDays.fields):
		return ""
	case seen == nil:
		v.byField[field] = map[string]bool{strings.Clone(value): true}
	case len(seen) < limit:
		seen[strings.Clone(value)] = true
	default:
		return calllog.Other
	}
	return value
}

// accountsOf folds only the fields that have too many values, and notes that it did.
func (s *Store) accountsOf(ctx context.Context, tx *sql.Tx, r *call.Record) (fine, coarse account, err error) {
	start := floor(r.Time.UnixNano(), day)
	v, err := s.valuesOf(ctx, tx, start)
	if err != nil {
		return fine, coarse, err
	}
	note := func(f fold) {
		if !v.noted[f] && err == nil {
			v.noted[f] = true
			_, err = tx.Exec("INSERT OR IGNORE INTO folds VALUES (?, ?, ?)", start, f.field, f.coarse)
		}
	}
	admit := func(field, value string) (fine, coarse string) {
		switch fine = v.admit(field, value); {
		case fine == "" && value != "":
			note(fold{calllog.EveryLabel, false})
		case fine != value:
			note(fold{field, false})
		}
		if len(v.byField[field]) <= maxCoarseValues || field == "user" {
			return fine, fine
		}
		note(fold{field, true})
		return fine, ""
	}
	for i, field := range userDays.fields {
		fine.values[i], coarse.values[i] = admit(field, r.Text(field))
	}
	clear(coarse.values[len(days.fields):])
	all, few := slices.Clone(r.Labels), slices.Clone(r.Labels)
	for i, l := range r.Labels {
		all[i].Value, few[i].Value = admit(call.LabelPrefix+l.Name, l.Value)
	}
	fine.labels = labelsJSON(all)
	if coarse.labels = fine.labels; !slices.Equal(all, few) {
		coarse.labels = labelsJSON(few)
	}
	return fine, coarse, err
}

func (s *Store) valuesOf(ctx context.Context, tx *sql.Tx, start int64) (*values, error) {
	if v := s.values[start]; v != nil {
		return v, nil
	}
	if s.values == nil {
		s.values = dayValues{}
	}
	v := &values{byField: map[string]map[string]bool{}, noted: map[fold]bool{}}
	s.values[start] = v
	var texts account
	targets := []any{&texts.labels}
	for i := range texts.values {
		targets = append(targets, &texts.values[i])
	}
	return v, each(ctx, tx, "SELECT labels, "+strings.Join(userDays.fields, ", ")+" FROM user_days WHERE time = ?", []any{start}, targets, func() error {
		remember := func(field, value string) {
			if value != calllog.Other {
				v.admit(field, value)
			}
		}
		for i, field := range userDays.fields {
			remember(field, texts.values[i])
		}
		for name, value := range labelsIn(texts.labels) {
			remember(call.LabelPrefix+name, value)
		}
		return nil
	})
}

// forget keeps the latest days. The others are read again if a late call needs them.
func (d dayValues) forget() {
	for starts := slices.Sorted(maps.Keys(d)); len(starts) > maxDaysInMemory; starts = starts[1:] {
		delete(d, starts[0])
	}
}

func labelsIn(object string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		gjson.Parse(object).ForEach(func(name, value gjson.Result) bool { return yield(name.Str, value.Str) })
	}
}
