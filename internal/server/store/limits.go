package store

import "time"

// Limits on what is written. docs/storage.md states each.
const (
	maxOTLPBytes    = 8 << 20 // After decompression.
	maxOTLPMessages = 400_000 // Two bytes of protobuf can decode to two hundred.
	maxOTLPDepth    = 32
	maxLabels       = 40
	maxLabelBytes   = 2 << 10 // Of one series, names and values together.
	maxAhead        = 10 * time.Minute
	maxBehind       = time.Hour
	writeTimeout    = 10 * time.Second
	maxAlerts       = 1000 // Of one rule.
)

// Limits on what is asked.
const (
	maxQueryBytes   = 16 << 10
	maxFormBytes    = 64 << 10
	maxSteps        = 11_000
	maxSamples      = 4_000_000
	maxLabelResults = 10_000
	queryTimeout    = 30 * time.Second
	maxRunning      = 4
	maxWaiting      = 256
)

// limits holds those that tests lower.
type limits struct {
	// catalogued is the senders' quota for Stopscope's metrics, and foreign for all others.
	catalogued, foreign quota
	// reserve is the disk space, in bytes, that the store leaves free.
	reserve   uint64
	freeSpace func(path string) (uint64, error)
	// upkeep is the time between checks of the folder, and the first wait after a fault.
	upkeep time.Duration
}

func defaultLimits() limits {
	return limits{
		catalogued: quota{series: 30_000, samplesPerMinute: 600_000},
		foreign:    quota{series: 10_000, samplesPerMinute: 200_000},
		reserve:    64 << 20, freeSpace: freeSpace, upkeep: 2 * time.Second,
	}
}
