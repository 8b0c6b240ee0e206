package catalog

// Caps on labels, per job and process. A value past a cap is recorded as [Other].
const (
	// MaxValueLength is the longest label value, in bytes.
	MaxValueLength = 64
	// MaxAPIValues caps the values of an open label beyond those listed.
	MaxAPIValues = 32
	// MaxWorkspaces caps the workspace label.
	MaxWorkspaces = 100
	// MaxUnlistedModels caps the model families that are not in the price table.
	MaxUnlistedModels = 64
	// MaxUserLabels is how many labels the user may declare.
	MaxUserLabels = 8
	// MaxUserValues caps each of the user's labels.
	MaxUserValues = 1000
	// MaxJobs caps the jobs that one exporter counts apart, beyond those in its configuration file.
	MaxJobs = 256
)
