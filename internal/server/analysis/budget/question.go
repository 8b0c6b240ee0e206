package budget

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/config"
)

// A question reads the log for all the budgets that match on the same fields, so that
// a budget for each of hundreds of customers costs about as much as one.
type question struct {
	period period
	// filters takes in the calls of every member, and by has the fields that tell them apart.
	filters map[string][]string
	by      []string
	// except leaves out the calls that a subscription paid for, unless the members match on billing.
	except  map[string][]string
	members []member
	values  int

	// due has the time of each day's next reading, by the Unix time of its start.
	due     map[int64]time.Time
	fault   error
	retryAt time.Time
}

type member struct {
	config.Budget
	// place is the budget's index in the file.
	place   int
	account *account
	// wanted has the values for each field of by, as the log keeps them.
	wanted [][]string
}

func questionsFor(members []member, users call.UserPolicy) (questions []*question) {
	open := map[string]*question{}
	for _, m := range members {
		b, by, shared := m.Budget, []string{}, map[string][]string{}
		for _, name := range slices.Sorted(maps.Keys(b.Match)) {
			values := slices.Clone(b.Match[name])
			if field, _ := call.FieldNamed(name); field.Kind != call.Text {
				shared[name] = values
				continue
			}
			if name == "user" && users.Mode == call.HashUser {
				for _, user := range b.Match[name] {
					values = append(values, users.Apply(user))
				}
			}
			by, m.wanted = append(by, name), append(m.wanted, values)
		}
		shape := fmt.Sprintf("%s %q %q", b.Period, by, shared)
		q := open[shape]
		if q == nil || q.values+b.Values() > config.MaxMatchValues {
			q = &question{period: period(b.Period), filters: shared, by: by, due: map[int64]time.Time{}, fault: errNotYet}
			if b.Match["billing"] == nil {
				q.except = map[string][]string{"billing": {call.BillingSubscription}}
			}
			open[shape], questions = q, append(questions, q)
		}
		for _, name := range by {
			q.filters[name] = append(q.filters[name], b.Match[name]...)
		}
		q.members, q.values = append(q.members, m), q.values+b.Values()
	}
	return questions
}

// read notes one day's spending in each member's account.
func (q *question) read(ctx context.Context, log calllog.Reader, start time.Time) error {
	slotField, slotLength := q.period.slot()
	table, err := log.Totals(ctx, calllog.Selection{From: start, To: start.Add(oneDay), Filters: q.filters, Except: q.except}, append(slices.Clip(q.by), slotField))
	if err != nil {
		return err
	}
	c := table.Coverage
	common := when(c.Short, uncovered) | when(c.Dropped+c.Waiting > 0 || len(c.Gaps) > 0, dropped) | when(c.Folded, folded)
	for _, m := range q.members {
		d := &day{USD: make([]float64, oneDay/slotLength), From: c.From, To: c.To, Gaps: common}
		for i := range table.Rows {
			if row := &table.Rows[i]; m.wants(row.Values) {
				d.USD[row.First.Sub(start)/slotLength] += row.CostUSD
				if row.CostUSD > 0 {
					d.noteFirst(row.First)
				}
				d.Gaps |= when(row.UnpricedTokens > 0, unpriced)
			}
		}
		m.account.note(start, d)
	}
	return nil
}

// finish follows a reading of today, and lets go of the days that are no longer needed.
func (q *question) finish(now, oldest time.Time) {
	maps.DeleteFunc(q.due, func(start int64, _ time.Time) bool { return start < oldest.Unix() })
	for _, m := range q.members {
		m.account.ReadAt = now
		maps.DeleteFunc(m.account.Days, func(start int64, _ *day) bool { return start < oldest.Unix() })
	}
}

func (m *member) wants(values []string) bool {
	for i, wanted := range m.wanted {
		if !slices.Contains(wanted, values[i]) {
			return false
		}
	}
	return true
}

func when(set bool, g gaps) gaps {
	if set {
		return g
	}
	return 0
}
