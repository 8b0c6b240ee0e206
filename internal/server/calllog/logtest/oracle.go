package logtest

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

// Selected is what a list should hold, worked out the slow way.
func Selected(calls []*call.Record, s calllog.Selection) (selected []call.Record) {
	for _, r := range calls {
		matches := !r.Time.Before(s.From) && (s.To.IsZero() || r.Time.Before(s.To)) && r.Duration >= s.MinDuration
		for field, values := range s.Filters {
			matches = matches && has(r, field, values)
		}
		for field, values := range s.Except {
			matches = matches && !has(r, field, values)
		}
		if matches {
			selected = append(selected, *r)
		}
	}
	slices.SortFunc(selected, func(a, b call.Record) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(b.ID, a.ID)) })
	return selected
}

func has(r *call.Record, field string, values []string) bool {
	if field != calllog.RanModel && field != calllog.RefusingModel {
		return slices.Contains(values, r.Text(field))
	}
	return field == calllog.RanModel && slices.Contains(values, r.Model.Name) || slices.ContainsFunc(r.Attempts, func(a call.Attempt) bool {
		return slices.Contains(values, a.Model.Name) && (field == calllog.RanModel || a.Refused())
	})
}

// totals works a table's rows out call by call.
func totals(calls []*call.Record, s calllog.Selection, by []string) map[string]calllog.Row {
	rows, whole := map[string]calllog.Row{}, s
	whole.Except = maps.Clone(s.Except)
	delete(whole.Except, calllog.RanModel)
	for _, r := range Selected(calls, whole) {
		one := calllog.RowOf(&r)
		if !s.Latency {
			one.Latency = nil
		}
		one.ShareOut(r.Model.Name, r.Attempts, func(model string, share *calllog.Row) {
			if wanted, filtered := s.Filters[calllog.RanModel]; filtered && !slices.Contains(wanted, model) || slices.Contains(s.Except[calllog.RanModel], model) {
				return
			}
			var values []string
			for _, field := range by {
				switch field {
				case calllog.Day, calllog.Hour:
					values = append(values, calllog.Period(field, r.Time))
				case calllog.RanModel:
					values = append(values, model)
				default:
					values = append(values, r.Text(field))
				}
			}
			row := rows[strings.Join(values, "|")]
			row.Add(share)
			rows[strings.Join(values, "|")] = row
		})
	}
	return rows
}

var nearly = gocmp.Options{cmpopts.EquateApprox(1e-9, 1e-12), cmpopts.EquateEmpty(), gocmp.Exporter(func(reflect.Type) bool { return true })}

// CheckTotals holds a reader's totals against those of the calls, and returns them.
func CheckTotals(t testing.TB, reader calllog.Reader, calls []*call.Record, s calllog.Selection, by ...string) calllog.Table {
	t.Helper()
	table, err := reader.Totals(t.Context(), s, by)
	if err != nil {
		t.Fatalf("%+v by %v: %v", s, by, err)
	}
	got, want := map[string]calllog.Row{}, totals(calls, s, table.By)
	for _, row := range table.Rows {
		key := strings.Join(row.Values, "|")
		row.Values = nil
		got[key] = row
	}
	if len(table.Rows) != len(want) {
		t.Fatalf("%+v by %v: %d rows, want %d", s, by, len(table.Rows), len(want))
	}
	for key, row := range want {
		if !reflect.DeepEqual(row, got[key]) && !gocmp.Equal(row, got[key], nearly) {
			t.Fatalf("%+v by %v: %q (-want +got):\n%s", s, by, key, gocmp.Diff(row, got[key], nearly))
		}
	}
	return table
}

// CheckList holds every page of a reader's list against the calls.
func CheckList(t testing.TB, reader calllog.Reader, calls []*call.Record, s calllog.Selection, limit int) {
	t.Helper()
	want := Selected(calls, s)
	for cursor := ""; ; {
		page, err := reader.List(t.Context(), s, limit, cursor)
		if err != nil {
			t.Fatalf("%+v: %v", s, err)
		}
		n := min(limit, len(want))
		if !reflect.DeepEqual(want[:n], page.Calls) && !gocmp.Equal(want[:n], page.Calls, nearly) {
			t.Fatalf("%+v, %d from the end (-want +got):\n%.3000s", s, len(want), gocmp.Diff(want[:n], page.Calls, nearly))
		}
		if want, cursor = want[n:], page.Next; (cursor == "") != (len(want) == 0) {
			t.Fatalf("%+v: the next cursor is %q with %d calls left", s, cursor, len(want))
		}
		if cursor == "" {
			return
		}
	}
}
