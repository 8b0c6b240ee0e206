package victoria

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

// LogsQL's strings are Go's, so %q keeps any name or value from being read as syntax.

// alwaysText is a field that is the same in every call. With a single field to group by, VictoriaLogs takes 1_000 for 1000.
const alwaysText = "_msg"

func stamp(nanoseconds int64) string {
	return time.Unix(0, nanoseconds).UTC().Format("2006-01-02T15:04:05.000000000Z")
}

func events(name string, from, to int64) string {
	return fmt.Sprintf("_time:[%s, %s) _msg:=%q", stamp(from), stamp(to), name)
}

// A filter picks calls, at any time.
type filter string

func (f filter) between(from, to int64) string { return events(call.CallEvent, from, to) + string(f) }

// maxFilterBytes lets a filter stand four times in the 16 KiB that VictoriaLogs allows a query by default.
const maxFilterBytes = 3 << 10

// filtersOf returns filters that share the selected calls between them, each call to one. There is usually one.
func filtersOf(sel calllog.Selection) ([]filter, error) {
	conditions, err := sel.Conditions()
	if err != nil {
		return nil, err
	}
	var wanted []oneOf
	common := " id:*"
	for _, c := range conditions {
		values := c.Texts
		if c.Default != "" && slices.Contains(values, c.Default) {
			values = append(values, "") // A default is not sent.
		}
		for _, n := range c.Numbers {
			if values = append(values, c.FormatNumber(n)); n == 0 {
				values = append(values, "") // A zero is not sent.
			}
		}
		slices.Sort(values)
		if list := (oneOf{c.Name, slices.Compact(values)}); c.Negated {
			common += " NOT" + list.String()
		} else {
			wanted = append(wanted, list)
		}
	}
	return split(common, wanted), nil
}

type oneOf struct {
	field  string
	values []string
}

func (o oneOf) String() string { return fmt.Sprintf(" %q:in(%s)", o.field, quoted(o.values)) }

// split halves the longest list until the filter is short enough.
func split(common string, lists []oneOf) []filter {
	var text strings.Builder
	longest, most := -1, 0
	for i, list := range lists {
		n, _ := text.WriteString(list.String())
		if len(list.values) > 1 && n > most {
			longest, most = i, n
		}
	}
	if text.Len() <= maxFilterBytes || longest < 0 {
		return []filter{filter(common + text.String())}
	}
	lower, upper, values := slices.Clone(lists), slices.Clone(lists), lists[longest].values
	lower[longest].values, upper[longest].values = values[:len(values)/2], values[len(values)/2:]
	return append(split(common, lower), split(common, upper)...)
}

func quoted(texts []string) string {
	list := make([]string, len(texts))
	for i, text := range texts {
		list[i] = strconv.Quote(text)
	}
	return strings.Join(list, ", ")
}

// cover takes the log to begin with its oldest call, since VictoriaLogs does not say what it has deleted.
func (s *Store) cover(ctx context.Context, sel calllog.Selection) (c calllog.Coverage, err error) {
	from, to := sel.Bounds()
	first := int64(math.MaxInt64)
	if err := s.each(ctx, events(call.CallEvent, 0, from+1)+" | fields _time | limit 1", func(line) { first = from }); err != nil {
		return c, err
	}
	if first != from {
		err = s.each(ctx, events(call.CallEvent, from, to)+" | stats min(_time) first", func(l line) {
			if at := l.time("first"); !at.IsZero() {
				first = at.UnixNano()
			}
		})
		if err != nil {
			return c, err
		}
	}
	c = sel.Cover(first, to, time.Now())
	_, end := calllog.Selection{}.Bounds()
	drops := map[string]int64{}
	err = s.each(ctx, events(call.DropEvent, from, end)+" | fields _time, id, calls, span_ms", func(l line) {
		if d, err := call.ParseDrop(l.time("_time"), maps.All(l)); err == nil && d.First.UnixNano() < to {
			drops[d.ID] = max(drops[d.ID], d.Calls)
		}
	})
	for _, calls := range drops {
		c.Dropped += calls
	}
	return c, err
}
