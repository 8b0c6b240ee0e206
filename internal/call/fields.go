package call

import (
	"strconv"
	"strings"
	"time"
)

// LabelPrefix starts the field name of each label.
const LabelPrefix = "label."

// A TextField is a field of the record that holds text. Its name is public: stores, exports and the API share it.
type TextField struct {
	Name string
	// Of points at the field in a record.
	Of func(*Record) *string
	// Asked is set on the fields that say who asked for what, as against what came of it.
	Asked bool
}

// TextFields lists the stored text fields, but for the labels.
var TextFields = []TextField{
	{"id", func(r *Record) *string { return &r.ID }, false},
	{"source", func(r *Record) *string { return &r.Source }, false},
	{"job", func(r *Record) *string { return &r.Job }, true},
	{"version", func(r *Record) *string { return &r.Version }, true},
	{"provider", func(r *Record) *string { return &r.Provider }, true},
	{"operation", func(r *Record) *string { return &r.Operation }, false},
	{"model", func(r *Record) *string { return &r.Model.Name }, true},
	{"served_model", func(r *Record) *string { return &r.ServedModel.Name }, false},
	{"workspace", func(r *Record) *string { return &r.Workspace }, true},
	{"key", func(r *Record) *string { return &r.Key }, true},
	{"user", func(r *Record) *string { return &r.User }, true},
	{"session", func(r *Record) *string { return &r.Session }, true},
	{"prompt", func(r *Record) *string { return &r.Prompt }, true},
	{"tools", func(r *Record) *string { return &r.Tools }, true},
	{"client", func(r *Record) *string { return &r.Client }, true},
	{"request_id", func(r *Record) *string { return &r.RequestID }, false},
	{"trace_id", func(r *Record) *string { return &r.TraceID }, false},
	{"batch_id", func(r *Record) *string { return &r.BatchID }, false},
	{"custom_id", func(r *Record) *string { return &r.CustomID }, false},
	{"outcome", func(r *Record) *string { return &r.Outcome }, false},
	{"stop_reason", func(r *Record) *string { return &r.StopReason }, false},
	{"anomaly", func(r *Record) *string { return &r.Anomaly }, false},
	{"error_class", func(r *Record) *string { return &r.Error.Class }, false},
	{"error_type", func(r *Record) *string { return &r.Error.Type }, false},
	{"cause", func(r *Record) *string { return &r.Error.Cause }, false},
	{"fallback", func(r *Record) *string { return &r.Fallback.Result }, false},
	{"fallback_via", func(r *Record) *string { return &r.Fallback.Via }, false},
	{"fallback_model", func(r *Record) *string { return &r.Fallback.Model.Name }, false},
	{"parent", func(r *Record) *string { return &r.Parent }, false},
	{"conversation", func(r *Record) *string { return &r.Conversation }, false},
	{"link", func(r *Record) *string { return &r.Link }, false},
	{"after", func(r *Record) *string { return &r.After }, false},
	{"parent_model", func(r *Record) *string { return &r.ParentModel }, false},
	{"cache_miss", func(r *Record) *string { return &r.CacheMiss }, false},
	{"mistake", func(r *Record) *string { return &r.Mistake }, false},
}

// A Kind is the type of a field's values.
type Kind int

// The kinds of field.
const (
	Text Kind = iota
	Integer
	Decimal
	Boolean
)

// A Field is a column of the record's flat form.
type Field struct {
	Name string
	Kind Kind
	// Text reads a field of that kind, and Number any other. True is 1.
	Text   func(*Record) string
	Number func(*Record) float64
	// Default is the text that a record has if the field was not sent or stored.
	Default string
}

// TokenFields names the counts of tokens, by type.
var TokenFields = [TokenTypes]string{"input_tokens", "output_tokens", "cache_read_tokens", "cache_write_5m_tokens", "cache_write_1h_tokens"}

// Fields lists the flat form, but for the time, the labels and the attempts.
var Fields = func() (fields []Field) {
	for _, f := range TextFields {
		fields = append(fields, Field{Name: f.Name, Text: func(r *Record) string { return *f.Of(r) }})
	}
	fields = append(fields, Field{Name: "category", Text: (*Record).Category},
		Field{Name: "billing", Text: (*Record).Billing, Default: BillingAPI},
		Field{Name: "terms", Text: func(r *Record) string { return r.Terms.String() }},
		Field{Name: "rates", Text: (*Record).flatRates},
		Field{Name: "priced_as", Text: (*Record).flatPricedAs})
	number := func(name string, kind Kind, of func(*Record) float64) {
		fields = append(fields, Field{Name: name, Kind: kind, Number: of})
	}
	number("status", Integer, func(r *Record) float64 { return float64(r.Error.Status) })
	number("declines", Integer, func(r *Record) float64 { return float64(r.Refusals()) })
	number("retry", Boolean, func(r *Record) float64 { return oneIf(r.Retry) })
	number("resumable", Boolean, func(r *Record) float64 { return oneIf(r.Resumable) })
	number("stalled", Boolean, func(r *Record) float64 { return oneIf(r.Stalled) })
	number("refused", Boolean, func(r *Record) float64 { return oneIf(r.Refusals() > 0) })
	number("truncated", Boolean, func(r *Record) float64 { return oneIf(r.Truncated()) })
	number("linked", Boolean, func(r *Record) float64 { return oneIf(r.Conversation != "") })
	number("incomplete_usage", Boolean, func(r *Record) float64 { return oneIf(r.UsageIncomplete()) })
	number("duration_ms", Decimal, func(r *Record) float64 { return milliseconds(r.Duration) })
	number("first_chunk_ms", Decimal, func(r *Record) float64 { return milliseconds(r.FirstChunk) })
	for i, name := range TokenFields {
		number(name, Integer, func(r *Record) float64 { return float64(r.Usage().Tokens[i]) })
	}
	number("cost_usd", Decimal, func(r *Record) float64 { return r.Usage().CostUSD })
	number("refused_cost_usd", Decimal, func(r *Record) float64 { return r.Usage().RefusedCostUSD })
	number("wasted_usd", Decimal, func(r *Record) float64 { return r.WastedUSD })
	number("unpriced_tokens", Integer, func(r *Record) float64 { return float64(r.Usage().UnpricedTokens) })
	return fields
}()

var fieldIndex = func() map[string]int {
	index := map[string]int{}
	for i, f := range Fields {
		index[f.Name] = i
	}
	return index
}()

// FieldNamed finds one of [Fields], or a label.
func FieldNamed(name string) (Field, bool) {
	if label, ok := strings.CutPrefix(name, LabelPrefix); ok {
		return Field{Name: name, Text: func(r *Record) string { return r.Label(label) }}, IsLabelName(label)
	}
	i, ok := fieldIndex[name]
	return Fields[i], ok
}

// IsLabelName reports whether a record may carry a label of this name.
func IsLabelName(name string) bool {
	return name != "" && len(name) <= 64 && !strings.ContainsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '_' && r != '-' && r != '.'
	})
}

// Format writes the field's value as text.
func (f Field) Format(r *Record) string {
	if f.Kind == Text {
		return f.Text(r)
	}
	return f.FormatNumber(f.Number(r))
}

// FormatNumber writes a value of a field that is not text.
func (f Field) FormatNumber(n float64) string {
	if f.Kind == Boolean {
		return strconv.FormatBool(n != 0)
	}
	return strconv.FormatFloat(n, 'f', -1, 64)
}

// IsZero reports whether the field has its default, or is 0 or false, and so need not be sent.
func (f Field) IsZero(r *Record) bool {
	if f.Kind == Text {
		return f.Text(r) == f.Default
	}
	return f.Number(r) == 0
}

// Text returns a field or a label by its public name, or "".
func (r *Record) Text(name string) string {
	if f, ok := FieldNamed(name); ok {
		return f.Format(r)
	}
	return ""
}

func oneIf(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
