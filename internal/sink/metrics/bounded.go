package metrics

import "github.com/stopscope/stopscope/internal/catalog"

// Bounded returns a function that caps values as a label of the metrics does:
// the listed ones and room more pass through, and the rest are [catalog.Other].
func Bounded(room int, listed ...string) func(value string) string {
	values := newValueSet(listed...)
	return func(value string) string {
		if kept, ok := values.admit(value, room); ok {
			return kept
		}
		return catalog.Other
	}
}
