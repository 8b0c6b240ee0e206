package calllog

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stopscope/stopscope/internal/call"
)

const (
	maxFilterValues = 500
	maxBy           = 64
)

// Times outside these years are taken for mistakes. Nanoseconds since 1970 can hold them all.
var (
	earliest = time.Unix(0, 0)
	latest   = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)
)

// A BadRequest is a fault in the query, not in the store.
type BadRequest string

func (e BadRequest) Error() string { return string(e) }

func badRequest(format string, args ...any) error { return BadRequest(fmt.Sprintf(format, args...)) }

// ParseSelection reads from, to, FIELD=VALUE and FIELD!=VALUE. The caller reads the parameters that it names as its own.
func ParseSelection(query url.Values, now time.Time, own ...string) (s Selection, err error) {
	s.Filters, s.Except = map[string][]string{}, map[string][]string{}
	for name, values := range query {
		switch field, negated := strings.CutSuffix(name, "!"); {
		case name == "from":
			s.From, err = parseTime(name, values[0], now)
		case name == "to":
			s.To, err = parseTime(name, values[0], now)
		case name == "min_duration_ms":
			var ms float64
			if ms, err = (call.Field{Name: name, Kind: call.Decimal}).ParseNumber(values[0]); err != nil {
				err = BadRequest(err.Error())
			}
			s.MinDuration = time.Duration(ms * float64(time.Millisecond))
		case slices.Contains(own, name):
		case negated:
			s.Except[field] = values
		default:
			s.Filters[field] = values
		}
		if err != nil {
			return s, err
		}
	}
	if from, to := s.Bounds(); from >= to {
		return s, BadRequest("from must be before to")
	}
	_, err = s.Conditions()
	return s, err
}

var (
	ago       = regexp.MustCompile(`^now-(\d{1,9})([smhdwMy])$`)
	agoUnits  = map[string]int64{"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400, "M": 30 * 86400, "y": 365 * 86400}
	timeForms = []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly}
)

// parseTime takes what the UI takes, and dates.
func parseTime(name, text string, now time.Time) (t time.Time, err error) {
	if text == "" {
		return t, nil
	}
	if text == "now" {
		t = now
	} else if m := ago.FindStringSubmatch(text); m != nil {
		n, _ := strconv.ParseInt(m[1], 10, 64)
		t = time.Unix(max(now.Unix()-n*agoUnits[m[2]], 0), int64(now.Nanosecond()))
	} else if ms, err := strconv.ParseInt(text, 10, 64); err == nil {
		t = time.UnixMilli(ms)
	}
	for _, form := range timeForms {
		// An offset's plus sign that was not escaped arrives as a space.
		if parsed, err := time.Parse(form, strings.ReplaceAll(text, " ", "+")); err == nil {
			t = parsed
		}
	}
	if t.Before(earliest) || t.After(latest) {
		return t, badRequest("%s is %.80q: want now, now-6h, 2026-11-30, 2026-11-30T14:00:00Z or milliseconds since 1970", name, text)
	}
	return t.UTC(), nil
}

// Bounds is the range in nanoseconds since 1970, with open ends filled in.
func (s Selection) Bounds() (from, to int64) {
	from, to = earliest.UnixNano(), latest.UnixNano()
	if s.From.After(earliest) {
		from = s.From.UnixNano()
	}
	if !s.To.IsZero() && s.To.Before(latest) {
		to = s.To.UnixNano()
	}
	return from, to
}

// A Condition is a filter that has been checked against its field.
type Condition struct {
	call.Field
	// AtLeast makes the one number a lower bound.
	Negated, AtLeast bool
	// Texts holds the values of a text field, and Numbers those of any other.
	Texts   []string
	Numbers []float64
}

// Conditions returns the filters in a fixed order, or a [BadRequest].
func (s Selection) Conditions() (conditions []Condition, err error) {
	count := -s.addedValues
	for i, filters := range []map[string][]string{s.Filters, s.Except} {
		for _, name := range slices.Sorted(maps.Keys(filters)) {
			field, known := fieldNamed(name)
			if !known {
				return nil, unknownField(name)
			}
			c := Condition{Field: field, Negated: i == 1}
			for _, value := range filters[name] {
				if count++; count > maxFilterValues {
					return nil, badRequest("the filters have more than %d values", maxFilterValues)
				}
				if field.Kind == call.Text {
					c.Texts = append(c.Texts, call.CleanText(value))
					continue
				}
				n, err := field.ParseNumber(value)
				if err != nil && value != "" {
					return nil, BadRequest(err.Error())
				}
				c.Numbers = append(c.Numbers, n)
			}
			if len(filters[name]) > 0 {
				conditions = append(conditions, c)
			}
		}
	}
	if s.MinDuration > 0 {
		field, _ := fieldNamed("duration_ms")
		conditions = append(conditions, Condition{Field: field, AtLeast: true, Numbers: []float64{float64(s.MinDuration) / float64(time.Millisecond)}})
	}
	return conditions, nil
}

func fieldNamed(name string) (call.Field, bool) {
	if name == RanModel || name == RefusingModel || name == ClientRescued {
		return call.Field{Name: name, Kind: call.Text}, true
	}
	return call.FieldNamed(name)
}

func unknownField(name string) error {
	if name == "time" || name == Day || name == Hour {
		return badRequest("%q is not a filter; use from and to", name)
	}
	return badRequest("there is no field %.80q; a label is written label.NAME, in lower case", name)
}

// groupable leaves out the fields that totals add up, whose names the columns have.
func groupable(f call.Field) bool {
	return f.Kind != call.Decimal && !slices.ContainsFunc(Sums, func(s Sum) bool { return s.Name == f.Name })
}

// SplitBy reads lists of fields that are separated by commas.
func SplitBy(lists []string) []string {
	return strings.FieldsFunc(strings.Join(lists, ","), func(r rune) bool { return r == ',' || r == ' ' })
}

func checkBy(by []string) error {
	if len(by) > maxBy {
		return badRequest("by has more than %d fields", maxBy)
	}
	for i, name := range by {
		field, known := fieldNamed(name)
		switch {
		case slices.Contains(by[:i], name):
			return badRequest("by has %.80q twice", name)
		case name == Day || name == Hour || name == EveryLabel:
		case !known:
			return unknownField(name)
		case name == RefusingModel || name == ClientRescued:
			return badRequest("%s is only a filter; by=%s counts refusals by model", name, RanModel)
		case !groupable(field):
			return badRequest("%q is added up, so totals cannot be grouped by it", name)
		}
	}
	return nil
}

// A Cursor is the place of a call in a list, which goes by time and then by id.
type Cursor struct {
	Time int64
	ID   string
}

// ParseCursor reads a [Page.Next]. The empty cursor lies above every call.
func ParseCursor(text string) (Cursor, error) {
	if text == "" {
		return Cursor{Time: latest.UnixNano()}, nil
	}
	plain, _ := base64.RawURLEncoding.DecodeString(text)
	digits, id, found := strings.Cut(string(plain), " ")
	at, err := strconv.ParseInt(digits, 10, 64)
	if !found || err != nil || at < 0 || at > latest.UnixNano() {
		return Cursor{}, BadRequest("cursor must be the next of an earlier answer")
	}
	return Cursor{at, id}, nil
}

// NewPage takes up to limit+1 calls. The one over shows that there is a following page.
func NewPage(calls []call.Record, limit int) Page {
	if len(calls) <= limit {
		return Page{Calls: calls}
	}
	last := &calls[limit-1]
	return Page{Calls: calls[:limit], Next: base64.RawURLEncoding.EncodeToString(fmt.Append(nil, last.Time.UnixNano(), " ", last.ID))}
}
