package config

import (
	"regexp"
	"slices"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/yamlfile"
)

// The periods of a budget, which begin at midnight UTC.
const (
	Daily   = "day"
	Monthly = "month"
)

// MaxMatchValues leaves room in a question to the log for the hash of each user.
const MaxMatchValues = 250

// A Budget is what some calls may cost in a period.
type Budget struct {
	Name string
	// Match holds, by field, the values of which a call must have one. If it is empty, every call counts.
	Match  map[string][]string
	USD    float64
	Period string
}

var fieldOfKey = regexp.MustCompile(`^([0-9a-f]{12})?$`)

func (c *File) readBudgets(section yamlfile.Field) error {
	return section.Items(func(entry yamlfile.Field) error {
		b, err := readBudget(entry)
		switch {
		case err != nil:
			return err
		case b.Name == "":
			return entry.Fault("a budget needs a name")
		case b.USD == 0:
			return entry.Fault("a budget needs usd, above 0")
		case b.Period == "":
			return entry.Fault("a budget needs a period: day or month")
		case slices.ContainsFunc(c.Budgets, func(earlier Budget) bool { return earlier.Name == b.Name }):
			return entry.Fault("an earlier budget is named %q too", b.Name)
		case len(c.Budgets) == catalog.MaxBudgets:
			return entry.Fault("there can be at most %d budgets", catalog.MaxBudgets)
		}
		c.Budgets = append(c.Budgets, b)
		return nil
	})
}

func readBudget(entry yamlfile.Field) (b Budget, err error) {
	b.Match = map[string][]string{}
	err = entry.Each(func(f yamlfile.Field) error {
		switch f.Name {
		case "name":
			return readText(f, &b.Name, catalog.MaxValueLength)
		case "match":
			return f.Each(b.readMatch)
		case "usd":
			return f.Number(&b.USD)
		case "period":
			if b.Period = f.Value(); b.Period != Daily && b.Period != Monthly {
				return f.Fault("want day or month")
			}
			return nil
		default:
			return f.Unknown("name", "match", "usd", "period")
		}
	})
	return b, err
}

func (b *Budget) readMatch(f yamlfile.Field) error {
	add := func(item yamlfile.Field) error {
		var value string
		if !item.IsEmptyText() {
			if err := readText(item, &value, call.MaxTextLength); err != nil {
				return err
			}
		}
		if f.Name == "key" && !fieldOfKey.MatchString(value) {
			return item.Fault("want a fingerprint: the first 12 hex digits of the key's SHA-256, in lower case")
		}
		b.Match[f.Name] = append(b.Match[f.Name], value)
		return nil
	}
	if err := f.OneOrMore(add); err != nil {
		return err
	}
	if b.Values() > MaxMatchValues {
		return f.Fault("a budget matches at most %d values", MaxMatchValues)
	}
	if _, err := (calllog.Selection{Filters: map[string][]string{f.Name: b.Match[f.Name]}}).Conditions(); err != nil {
		return f.Fault("%v", err)
	}
	return nil
}

// Values counts the values of Match.
func (b *Budget) Values() (n int) {
	for _, values := range b.Match {
		n += len(values)
	}
	return n
}
