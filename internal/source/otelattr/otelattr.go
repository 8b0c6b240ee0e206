// Package otelattr reads the attributes of received telemetry into values that are fit for a record.
package otelattr

import (
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/stopscope/stopscope/internal/call"
)

// A Map gives the zero value for an attribute that is missing or makes no sense.
type Map pcommon.Map

// Raw is a value of any type as text. It must not be kept.
func (m Map) Raw(name string) string {
	if value, ok := pcommon.Map(m).Get(name); ok {
		return value.AsString()
	}
	return ""
}

// Text is a copy, so that it does not keep the whole export in memory.
func (m Map) Text(name string) string { return strings.Clone(call.CleanText(m.Raw(name))) }

// maxNumber keeps a nonsensical number from overflowing a counter or a duration.
const maxNumber = 1 << 40

// Number takes a value of any type, since some senders write numbers as text.
func (m Map) Number(name string) float64 {
	if n, _ := strconv.ParseFloat(m.Raw(name), 64); 0 <= n && n <= maxNumber {
		return n
	}
	return 0
}

// Count is a Number without its fraction.
func (m Map) Count(name string) int64 { return int64(m.Number(name)) }
