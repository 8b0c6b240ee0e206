package sqlite

import (
	"context"
	"database/sql"
	"hash/maphash"
	"iter"
	"maps"
	"slices"
	"strconv"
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

// An account is a call's place in the rollups. Its values are those of rolledUpFields.
type account struct {
	values []string
	labels string
}

var (
	rolledUpFields = slices.Compact(slices.Sorted(slices.Values(slices.Concat(userFields, turnFields))))
	ranModelColumn = slices.Index(rolledUpFields, calllog.RanModel)
	// accountReaders are those fields, and the zero value for the model that ran.
	accountReaders = func() []call.Field {
		readers := make([]call.Field, len(rolledUpFields))
		for i, name := range rolledUpFields {
			if f, known := call.FieldNamed(name); known {
				readers[i] = f
			}
		}
		return readers
	}()
	// accountColumns says, for each of the rollups, where an account has its fields.
	accountColumns = func() (columns [][]int) {
		for _, rollup := range rollups {
			var of []int
			for _, name := range rollup.fields {
				of = append(of, slices.Index(rolledUpFields, name))
			}
			columns = append(columns, of)
		}
		return columns
	}()
)

// dayValues holds, by day, the values that its totals have.
type dayValues map[int64]*values

type values struct {
	start int64
	// byField has hashes, since a million values of 256 bytes would fit the limits.
	byField    map[string]map[uint64]bool
	seed       maphash.Seed
	labelNames int
	// folds says of each whether the file has it yet.
	folds map[fold]bool
}

// A fold says that the coarse rollups, or all of them, cannot answer for a field.
type fold struct {
	field  string
	coarse bool
}

// admit returns the value under which a call is counted: "" if there is no room even for the field.
func (v *values) admit(field, value string) string {
	if value == "" {
		return ""
	}
	seen, hash, limit := v.byField[field], maphash.String(v.seed, value), maxValues
	if field == "user" {
		limit = maxUsers
	}
	switch {
	case seen[hash]:
	case seen == nil && isLabel(field) && v.labelNames >= maxLabelNames:
		return ""
	case seen == nil:
		if v.byField[field] = map[uint64]bool{hash: true}; isLabel(field) {
			v.labelNames++
		}
	case len(seen) < limit:
		seen[hash] = true
	default:
		return calllog.Other
	}
	return value
}

// fold returns a value as the fine and the coarse rollups keep it.
func (v *values) fold(field, value string) (fine, coarse string) {
	if value == "" {
		return "", ""
	}
	note := func(f fold) {
		if !v.folds[f] {
			v.folds[f] = false
		}
	}
	switch fine = v.admit(field, value); {
	case fine == "":
		note(fold{calllog.EveryLabel, false})
	case fine != value:
		note(fold{field, false})
	}
	if len(v.byField[field]) <= maxCoarseValues || !isLabel(field) && !slices.Contains(accountFields, field) {
		return fine, fine
	}
	note(fold{field, true})
	return fine, ""
}

func (v *values) noteFolds(tx *sql.Tx) error {
	for f, noted := range v.folds {
		if !noted {
			if _, err := tx.Exec("INSERT OR IGNORE INTO folds VALUES (?, ?, ?)", v.start, f.field, f.coarse); err != nil {
				return err
			}
			v.folds[f] = true
		}
	}
	return nil
}

// accountsOf folds only the fields that have too many values. It leaves out the model that ran.
func (v *values) accountsOf(r *call.Record) (fine, coarse account) {
	fine.values, coarse.values = make([]string, len(rolledUpFields)), make([]string, len(rolledUpFields))
	for i := range accountReaders {
		if f := &accountReaders[i]; f.Text != nil {
			fine.values[i], coarse.values[i] = v.fold(f.Name, f.Text(r))
		} else if f.Number != nil {
			fine.values[i] = strconv.Itoa(int(f.Number(r)))
		}
	}
	all, few := slices.Clone(r.Labels), slices.Clone(r.Labels)
	for i, l := range r.Labels {
		all[i].Value, few[i].Value = v.fold(call.LabelPrefix+l.Name, l.Value)
	}
	fine.labels = labelsJSON(all)
	if coarse.labels = fine.labels; !slices.Equal(all, few) {
		coarse.labels = labelsJSON(few)
	}
	return fine, coarse
}

func (s *Store) valuesOf(ctx context.Context, tx *sql.Tx, start int64) (*values, error) {
	if v := s.values[start]; v != nil {
		return v, nil
	}
	if s.values == nil {
		s.values = dayValues{}
	}
	v := &values{start: start, byField: map[string]map[uint64]bool{}, seed: maphash.MakeSeed(), folds: map[fold]bool{}}
	s.values[start] = v
	remember := func(field, value string) {
		if value != calllog.Other {
			v.admit(field, value)
		}
	}
	for _, rollup := range []source{userDays, turnDays} {
		columns := rollup.keyColumns()
		texts, targets := make([]string, len(columns)), []any{}
		for i := range texts {
			targets = append(targets, &texts[i])
		}
		err := each(ctx, tx, "SELECT "+strings.Join(columns, ", ")+" FROM "+rollup.table+" WHERE time = ?", []any{start}, targets, func() error {
			for i, field := range rollup.fields {
				remember(field, texts[i])
			}
			for name, value := range labelsIn(strings.Join(texts[len(rollup.fields):], "")) {
				remember(call.LabelPrefix+name, value)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return v, nil
}

// forget keeps the latest days. The others are read again if a late call needs them.
func (d dayValues) forget() {
	for starts := slices.Sorted(maps.Keys(d)); len(starts) > maxDaysInMemory; starts = starts[1:] {
		delete(d, starts[0])
	}
}

func labelsIn(object string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		gjson.Parse(object).ForEach(func(name, value gjson.Result) bool { return name.Str == "" || yield(name.Str, value.Str) })
	}
}
