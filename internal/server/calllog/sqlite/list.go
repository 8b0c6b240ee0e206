package sqlite

import (
	"context"
	"database/sql"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

// fewUsers is a user's name and its hash. More would have all their calls sorted for one page.
const fewUsers = 2

// List implements calllog.Reader.
func (s *Store) List(ctx context.Context, sel calllog.Selection, limit int, cursor string) (page calllog.Page, err error) {
	conditions, err := sel.Conditions()
	if err != nil {
		return page, err
	}
	after, err := calllog.ParseCursor(cursor)
	if err != nil {
		return page, err
	}
	err = s.read(ctx, func(snap snapshot) error {
		tx, m := snap.Tx, snap.marks
		from, to := sel.Bounds()
		clause, args := snap.matching(calls, max(from, m[calls.table]), min(to, after.Time+1), conditions)
		query := "SELECT time, " + strings.Join(callColumns, ", ") + clause + " AND (time < ? OR id < ?) ORDER BY time DESC, id DESC LIMIT ?"
		var at int64
		texts, targets := make([]string, len(callColumns)), []any{&at}
		for i := range texts {
			targets = append(targets, &texts[i])
		}
		var found []call.Record
		err := each(ctx, tx, query, append(args, after.Time, after.ID, limit+1), targets, func() error {
			r, err := call.Parse(time.Unix(0, at).UTC(), flat(texts))
			if err != nil {
				return fmt.Errorf("the call %s: %w", texts[0], err)
			}
			found = append(found, *r)
			return nil
		})
		if err != nil {
			return err
		}
		page = calllog.NewPage(found, limit)
		page.Coverage, err = s.cover(tx, sel, max(m[markBegan], m[calls.table]), math.MaxInt64)
		return err
	})
	return page, err
}

func flat(texts []string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for i, name := range callColumns {
			if name != "labels" && !yield(name, texts[i]) {
				return
			}
		}
		for name, value := range labelsIn(texts[slices.Index(callColumns, "labels")]) {
			if !yield(call.LabelPrefix+name, value) {
				return
			}
		}
	}
}

func (s *Store) cover(tx *sql.Tx, sel calllog.Selection, first, end int64) (calllog.Coverage, error) {
	c := sel.Cover(first, end, s.Now())
	from, to := sel.Bounds()
	err := tx.QueryRow("SELECT coalesce(sum(calls), 0) FROM drops WHERE last >= ? AND first < ?", from, to).Scan(&c.Dropped)
	return c, err
}

// matching returns FROM and WHERE. Only the names of known fields enter the text; all else is an argument.
func (snap snapshot) matching(s source, from, to int64, conditions []calllog.Condition) (clause string, args []any) {
	index, where := "by_time", "time >= ? AND time < ?"
	args = []any{from, to}
	if slices.ContainsFunc(conditions, onlyTroubled) {
		index, where = "troubled", where+" AND healthy = 0"
	}
	for _, c := range conditions {
		column, test := c.Name, " IN ("
		if label, ok := strings.CutPrefix(c.Name, call.LabelPrefix); ok {
			column, args = "coalesce(labels ->> ?, '')", append(args, `$."`+label+`"`)
		}
		if c.Negated {
			test = " NOT IN ("
		} else if (c.Name == "id" || slices.Contains(indexedFields, c.Name)) && !slices.Contains(c.Texts, "") {
			index, where = "by_"+c.Name, where+" AND "+c.Name+" <> ''"
		} else if c.Name == "user" && len(c.Texts) <= fewUsers && !slices.Contains(c.Texts, "") && index == "by_time" {
			index, where = "by_user", where+" AND user <> ''"
		}
		where += " AND " + column + test + placeholders(len(c.Texts)+len(c.Numbers)) + ")"
		for _, text := range c.Texts {
			args = append(args, text)
		}
		for _, n := range c.Numbers {
			args = append(args, n)
		}
	}
	if s.table == calls.table { // The planner has no statistics, and would take the index that gives the order.
		return " FROM (SELECT rowid, *" + snap.zeros() + " FROM calls INDEXED BY " + index + ") WHERE " + where, args
	}
	return " FROM " + s.table + " WHERE " + where, args
}

// onlyTroubled reports whether no healthy call can meet a condition, so that the small index of the others will do.
func onlyTroubled(c calllog.Condition) bool {
	switch c.Name {
	case "outcome":
		return slices.Contains(c.Texts, call.Completed) == c.Negated
	case "anomaly", "category", "error_class", "error_type", "cause":
		return slices.Contains(c.Texts, "") == c.Negated
	case "declines", "refused", "truncated", "status":
		return slices.Contains(c.Numbers, 0) == c.Negated
	}
	return false
}
