package outcome

import (
	"maps"

	"github.com/stopscope/stopscope/internal/call"
)

// Billing says, by category, whether a refusal that came before any output is
// charged. No field of a response says so. The zero value is Anthropic's published rule.
type Billing struct{ overrides map[string]string }

var published = map[string]string{
	"bio":                  call.Billed,
	"frontier_llm":         call.Billed,
	"reasoning_extraction": call.Billed,
	"cyber":                call.Free,
	"cryptanalysis":        call.Free,
	"general_harms":        call.Free,
	categoryNone:           call.Free,
}

// With returns rules in which the categories are Billed or Free, and the others are as before.
func (b Billing) With(billed string, categories ...string) Billing {
	overrides := map[string]string{}
	maps.Copy(overrides, b.overrides)
	for _, category := range categories {
		overrides[category] = billed
	}
	return Billing{overrides}
}

func (b Billing) of(category, phase string) string {
	if phase == call.MidOutput {
		return call.Billed
	}
	if billed, ok := b.overrides[category]; ok {
		return billed
	}
	if billed, ok := published[category]; ok {
		return billed
	}
	return call.BilledUnknown
}
