package explain

import (
	"slices"
	"strings"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

// A point is one sampled call. Hits are sampled apart from all calls, so a point may add to only calls or only amount.
type point struct {
	at time.Time
	// calls is above 1 where the log was sampled, and amount is in hits, dollars or seconds.
	calls, amount float64
	// usual is the amount that the time before predicts for such calls.
	usual float64
	// slice is the part of the window that the point lies in, or -1 if it came before.
	slice int
	// cluster numbers the session, whose calls share their fate. It is 0 for a call on its own.
	cluster int32
	retry   bool
}

// A column holds one field of every point, as an index into values. 0 stands for no value.
type column struct {
	field  string
	values []string
	index  map[string]int32
	of     []int32
}

func newColumn(field string, points int) *column {
	return &column{field: field, values: []string{""}, index: map[string]int32{"": 0}, of: make([]int32, points)}
}

func (c *column) add(value string) {
	i, known := c.index[value]
	if !known {
		i = int32(len(c.values))
		c.values, c.index[value] = append(c.values, value), i
	}
	c.of = append(c.of, i)
}

// byPrecedence orders the fields that go together: a change that can be undone comes first, and a conversation says least.
var byPrecedence = []string{
	"version", "prompt", "tools", "model", "provider", "user", "job", "key", "workspace", call.LabelPrefix, "client", "session", "conversation",
}

func (c *column) precedence() int {
	return slices.IndexFunc(byPrecedence, func(field string) bool { return strings.HasPrefix(c.field, field) })
}

// replaceable reports whether the field's values succeed one another, so that a new one inherits the calls of an old one.
func (c *column) replaceable() bool {
	return slices.Contains([]string{"version", "prompt", "tools", "model", "provider", "client"}, c.field)
}

const (
	timeSlices = 12
	// maxColumns bounds the work when callers make up label names.
	maxColumns = 3 * call.MaxLabels
)

// A caller tells clusters apart. Where no session is named, a user's calls within visitLength stand in for one,
// and where no user is, a conversation does.
type caller struct {
	user, session string
	visit         int64
}

const visitLength = 5 * time.Minute

// A table holds the calls of a window and of the time before it.
type table struct {
	of Measure
	// The time before lasts from start to from, and the window from there to to.
	start, from, to time.Time
	points          []point
	// columns hold the fields that can be a cause, and symptoms those of symptom.go.
	columns, symptoms []*column
	errorClass        *column
	clusters          map[caller]int32
}

func newTable(of Measure, from, to time.Time) *table {
	t := &table{of: of, start: from, from: from, to: to, clusters: map[caller]int32{{}: 0}, errorClass: newColumn("error_class", 0)}
	for _, field := range causeFields {
		t.columns = append(t.columns, newColumn(field, 0))
	}
	for _, field := range of.symptomFields() {
		t.symptoms = append(t.symptoms, newColumn(field, 0))
	}
	return t
}

// add makes a point of each row, which stands for weight of them.
func (t *table) add(rows calllog.Table, weight float64, weigh func(calllog.Row) (calls, amount float64)) {
	for _, field := range rows.By {
		if strings.HasPrefix(field, call.LabelPrefix) && t.column(field) == nil && len(t.columns) < maxColumns {
			t.columns = append(t.columns, newColumn(field, len(t.points)))
		}
	}
	reader := func(field string) func(calllog.Row) string {
		if i := slices.Index(rows.By, field); i >= 0 {
			return func(row calllog.Row) string { return row.Values[i] }
		}
		return func(calllog.Row) string { return "" }
	}
	for _, c := range slices.Concat(t.columns, t.symptoms, []*column{t.errorClass}) {
		value := reader(c.field)
		c.of = slices.Grow(c.of, len(rows.Rows))
		for _, row := range rows.Rows {
			c.add(value(row))
		}
	}
	user, session, conversation, retry := reader("user"), reader("session"), reader("conversation"), reader("retry")
	t.points = slices.Grow(t.points, len(rows.Rows))
	for _, row := range rows.Rows {
		who := caller{user: user(row), session: session(row)}
		if who.user != "" && who.session == "" {
			who.visit = row.First.Truncate(visitLength).Unix()
		} else if who.session == "" {
			who.session = conversation(row)
		}
		cluster, known := t.clusters[who]
		if !known {
			cluster = int32(len(t.clusters))
			t.clusters[who] = cluster
		}
		calls, amount := weigh(row)
		t.points = append(t.points, point{at: row.First, calls: weight * calls, amount: weight * amount, cluster: cluster, retry: retry(row) == "true"})
	}
}

// column returns nil for a label that no call has.
func (t *table) column(field string) *column {
	if i := slices.IndexFunc(t.columns, func(c *column) bool { return c.field == field }); i >= 0 {
		return t.columns[i]
	}
	return nil
}

// cut sets the window. What comes after it no longer counts.
func (t *table) cut(from, to time.Time) {
	t.from, t.to = from, to
	for i := range t.points {
		p := &t.points[i]
		if p.slice = -1; !p.at.Before(to) {
			*p = point{at: p.at, slice: -1}
		} else if !p.at.Before(from) {
			p.slice = partOf(p.at, from, to, timeSlices)
		}
	}
}

// partOf says in which of n equal parts of a span a time lies.
func partOf(at, from, to time.Time, n int) int {
	return min(n-1, int(float64(n)*float64(at.Sub(from))/float64(to.Sub(from))))
}

// A sum adds up points.
type sum struct{ calls, amount, usual float64 }

func (s *sum) add(p *point) {
	s.calls, s.amount, s.usual = s.calls+p.calls, s.amount+p.amount, s.usual+p.usual
}

// A history holds the sums of the time before, of the window, and of each of its slices.
type history struct {
	before, now sum
	slices      [timeSlices]sum
}

func (h *history) add(p *point) {
	if p.slice < 0 {
		h.before.add(p)
		return
	}
	h.now.add(p)
	h.slices[p.slice].add(p)
}

// ratio is 0 where there is nothing to divide by.
func ratio(part, whole float64) float64 {
	if whole <= 0 {
		return 0
	}
	return part / whole
}
