package victoria

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stopscope/stopscope/internal/server/calllog"
)

// A filter picks calls, at any time.
type filter string

func (f filter) between(from, to int64) string { return callsIn(from, to) + string(f) }

// maxFilterBytes lets a filter stand four times, beside the pipes, in the 16 KiB that VictoriaLogs allows a query by default.
const maxFilterBytes = 2560

// isIncomplete is [call.Record.UsageIncomplete], which earlier releases did not send.
const isIncomplete = `(anomaly:=no_usage OR operation:=messages (outcome:=error (status:=200 OR error_type:=timeout) OR NOT outcome:in(completed, error)))`

func filtersOf(sel calllog.Selection) ([]filter, error) {
	conditions, err := sel.Conditions()
	return filtersFor(conditions), err
}

// filtersFor returns filters that share the selected calls between them, each call to one. There is usually one.
func filtersFor(conditions []calllog.Condition) []filter {
	var lists []oneOf
	common := " id:*"
	for _, c := range conditions {
		values := slices.Clone(c.Texts)
		if c.Default != "" && slices.Contains(values, c.Default) {
			values = append(values, "") // A default is not sent.
		}
		for _, n := range c.Numbers {
			if values = append(values, c.FormatNumber(n)); n == 0 {
				values = append(values, "") // A zero is not sent.
			}
		}
		slices.Sort(values)
		switch values = slices.Compact(values); {
		case c.AtLeast:
			common += fmt.Sprintf(" %s:>=%s", c.Name, c.FormatNumber(c.Numbers[0]))
		case c.Name == calllog.RanModel || c.Name == calllog.RefusingModel || c.Name == "incomplete_usage":
			common += not(c.Negated) + " " + derived(c.Name, values)
		default:
			lists = append(lists, oneOf{field: c.Name, values: values, negated: c.Negated})
		}
	}
	return split(common, lists)
}

func not(negated bool) string {
	if negated {
		return " NOT"
	}
	return ""
}

// derived selects by a field that is not stored. The attempts are JSON in which each starts with its model.
func derived(field string, values []string) string {
	if field == "incomplete_usage" {
		switch yes, no := slices.Contains(values, "true"), slices.Contains(values, "false"); {
		case yes && no:
			return "id:*"
		case no:
			return "(NOT " + isIncomplete + ")"
		}
		return isIncomplete
	}
	var starts []string
	for _, model := range values {
		name, _ := json.Marshal(model)
		starts = append(starts, regexp.QuoteMeta(string(name)))
	}
	attempt := `\{"model":(` + strings.Join(starts, "|") + `)`
	if field == calllog.RefusingModel {
		return fmt.Sprintf(`(refused:="true" attempts:~%q)`, attempt+`[^{}]*"result":"`)
	}
	return fmt.Sprintf(`(model:in(%[1]s) OR attempts:"" served_model:in(%[1]s) OR attempts:~%q)`, quoted(values), attempt)
}

// A oneOf is a sorted list of the values that a field must have, or must not.
type oneOf struct {
	field   string
	values  []string
	negated bool
	// A part of a negated list answers for the values from least on, and below limit. Either may be "" for no bound.
	least, limit string
}

func (o oneOf) String() string {
	text := fmt.Sprintf("%s %q:in(%s)", not(o.negated), o.field, quoted(o.values))
	if o.least != "" {
		text += fmt.Sprintf(` NOT %q:string_range("", %q)`, o.field, o.least)
	}
	if o.limit != "" {
		text += fmt.Sprintf(` %q:string_range("", %q)`, o.field, o.limit)
	}
	return text
}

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
	if len(common)+text.Len() <= maxFilterBytes || longest < 0 || most < maxFilterBytes/8 {
		return []filter{filter(common + text.String())}
	}
	lower, upper, values := slices.Clone(lists), slices.Clone(lists), lists[longest].values
	middle := len(values) / 2
	lower[longest].values, upper[longest].values = values[:middle], values[middle:]
	if lists[longest].negated {
		lower[longest].limit, upper[longest].least = values[middle], values[middle]
	}
	return append(split(common, lower), split(common, upper)...)
}

func quoted(texts []string) string {
	list := make([]string, len(texts))
	for i, text := range texts {
		list[i] = strconv.Quote(text)
	}
	return strings.Join(list, ", ")
}
