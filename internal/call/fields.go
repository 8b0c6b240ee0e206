package call

import "strings"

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
}

// Text returns a text field or a label by its public name, or "".
func (r *Record) Text(name string) string {
	if label, ok := strings.CutPrefix(name, LabelPrefix); ok {
		return r.Label(label)
	}
	for _, f := range TextFields {
		if f.Name == name {
			return *f.Of(r)
		}
	}
	return ""
}
