// Package limits bounds what the store takes in and is asked, so that no sender or reader can starve the proxy.
package limits

import "time"

// Limits on what is written. docs/limits.md gives them.
const (
	MaxOTLPBytes    = 8 << 20 // After decompression.
	MaxOTLPMessages = 400_000 // Two bytes of protobuf can decode to two hundred.
	MaxOTLPDepth    = 32
	MaxLabels       = 40
	MaxLabelBytes   = 2 << 10 // Of one series, names and values together.
	MaxAhead        = 10 * time.Minute
	MaxBehind       = time.Hour
	WriteTimeout    = 10 * time.Second
	MaxJobs         = 1000 // In a day.
	MaxAlerts       = 1000 // Of one rule.
)

// Limits on what is asked.
const (
	MaxQueryBytes   = 16 << 10
	MaxFormBytes    = 64 << 10
	MaxSteps        = 11_000
	MaxSamples      = 4_000_000
	MaxLabelResults = 10_000
	QueryTimeout    = 30 * time.Second
	MaxRunning      = 4
	MaxWaiting      = 256
)
