package calllog

import (
	"slices"
	"strings"
)

// These bound the memory of one answer. Further combinations are folded into a row of [Other].
const (
	MaxRows       = 100_000
	maxTableBytes = 48 << 20
	// rowBytes and valueBytes are what a row and each of its values take, beside their text.
	rowBytes, valueBytes = 320, 16
	// textWeight allows for the copies of each key that reading it leaves to the garbage collector.
	textWeight = 3
)

// Separator goes before each value in a key of a [Tally]. It is a control character, which no value holds.
const Separator = "\x1f"

// A Tally adds up, for a store, the rows that have the same values.
type Tally struct {
	// Fields are those whose values make a key. [RanModel] is given apart.
	Fields []string
	// Conditions are those that the store is to apply.
	Conditions []Condition
	// ByModel is set if the store is to use AddShare or AddCalls, and not Add.
	ByModel bool

	table    Table
	ranModel []Condition
	// modelColumn is where the table has [RanModel], or -1.
	modelColumn int
	rows        map[string]*Row
	bytes       int
	rest        Row
	// evicted is set once a row had to go, and closed when no key is admitted any more.
	evicted, closed bool
}

// NewTally checks the selection's filters.
func NewTally(s Selection, by []string) (*Tally, error) {
	conditions, err := s.Conditions()
	t := &Tally{table: Table{By: by, Order: s.Order, Latency: s.Latency}, modelColumn: slices.Index(by, RanModel), rows: map[string]*Row{}}
	t.Fields = slices.DeleteFunc(slices.Clone(by), func(name string) bool { return name == RanModel })
	for _, c := range conditions {
		if c.Name == RanModel {
			t.ranModel = append(t.ranModel, c)
		}
		// A call that an excluded model had a part in still has the other models' shares.
		if c.Name != RanModel || !c.Negated {
			t.Conditions = append(t.Conditions, c)
		}
	}
	t.ByModel = t.modelColumn >= 0 || len(t.ranModel) > 0
	return t, err
}

// Run calls scan, which adds every row, and returns the table. If the rows do not fit, the first scan only
// finds those that sort highest, and a second adds them up exactly.
func (t *Tally) Run(scan func() error) (Table, error) {
	err := scan()
	if err == nil && t.evicted {
		for _, row := range t.rows {
			*row = Row{}
		}
		t.closed = true
		err = scan()
	}
	if err != nil {
		return Table{}, err
	}
	t.table.Rows = make([]Row, 0, len(t.rows))
	for key, row := range t.rows {
		if !row.First.IsZero() {
			row.Values = t.values(key, row)
			t.table.Rows = append(t.table.Rows, *row)
		}
	}
	t.table.addOther(t.rest)
	return t.table, nil
}

func (t *Tally) values(key string, row *Row) []string {
	values := strings.Split(key, Separator)[1:]
	if last := len(values) - 1; t.modelColumn >= 0 {
		values = slices.Insert(values[:last], t.modelColumn, values[last])
	}
	for i, name := range t.table.By {
		if name == Day || name == Hour {
			values[i] = Period(name, row.First)
		}
	}
	return values
}

// Add adds a row to those with its key.
func (t *Tally) Add(key string, more *Row) {
	row := t.rows[key]
	switch {
	case row != nil:
	case t.closed:
		row = &t.rest
	default:
		if len(t.rows) == MaxRows || t.bytes > maxTableBytes {
			t.evict()
		}
		row = new(Row)
		t.rows[key] = row
		t.bytes += t.size(key, row)
	}
	buckets := cap(row.Latency)
	row.Add(more)
	if t.bytes += (cap(row.Latency) - buckets) * bucketBytes; t.bytes > 2*maxTableBytes && !t.closed {
		t.evict()
	}
}

// AddShare adds a row that is all one model's, if the filters want that model.
func (t *Tally) AddShare(key, model string, share *Row) {
	for _, c := range t.ranModel {
		if slices.Contains(c.Texts, model) == c.Negated {
			return
		}
	}
	if t.modelColumn >= 0 {
		key += Separator + model
	}
	t.Add(key, share)
}

// AddCalls adds the totals of calls that have the same model, served_model and stored attempts.
func (t *Tally) AddCalls(key, asked, served, attempts string, row *Row) error {
	return row.shareOutFlat(asked, served, attempts, func(model string, share *Row) { t.AddShare(key, model, share) })
}

func (t *Tally) size(key string, row *Row) int {
	return rowBytes + textWeight*len(key) + valueBytes*len(t.table.By) + bucketBytes*cap(row.Latency)
}

// evict lets go of the third of the rows that sorts last.
func (t *Tally) evict() {
	if slices.Contains(t.table.By, t.table.Order.By) {
		for key, row := range t.rows {
			row.Values = t.values(key, row)
		}
	}
	compare := t.table.Order.comparison(t.table.By)
	type entry struct {
		key string
		row *Row
	}
	entries := make([]entry, 0, len(t.rows))
	for key, row := range t.rows {
		entries = append(entries, entry{key, row})
	}
	slices.SortFunc(entries, func(a, b entry) int { return compare(a.row, b.row) })
	for _, e := range entries[len(entries)*2/3:] {
		t.bytes -= t.size(e.key, e.row)
		delete(t.rows, e.key)
	}
	t.evicted = true
}
