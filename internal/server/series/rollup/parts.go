package rollup

import (
	"slices"
	"strings"

	"github.com/stopscope/stopscope/internal/summed"
)

// A Part holds some of a counter's increases. Declared labels multiply the series, so an event that has any is
// stored twice: with them, within a limit, and without them, for alerts and for every question that does not name one.
type Part string

// The parts.
const (
	// Plain has the events with no declared label.
	Plain Part = ""
	// ByJob and ByLabel each have all of the other events.
	ByJob   Part = ":by_job"
	ByLabel Part = ":by_label"
	// ByOneLabel has them too, for the series in [OneLabelled].
	ByOneLabel Part = ":by_one_label"
)

var labelledParts = []Part{ByJob, ByLabel, ByOneLabel}

// A View is parts that together have each event once.
type View []Part

// The views.
var (
	JobView   = View{Plain, ByJob}
	LabelView = View{Plain, ByLabel}
	// OneLabelView needs [OneLabelMatchers].
	OneLabelView = View{Plain, ByOneLabel}
)

// Name is that of the part's series.
func (p Part) Name(of summed.Series) string { return of.Name + string(p) }

// IsInternal reports whether a name is that of a part or of a mark, which are not for queries.
func IsInternal(name string) bool {
	return strings.HasPrefix(name, markName) || slices.ContainsFunc(labelledParts, func(p Part) bool { return strings.Contains(name, string(p)) })
}

// Tiers are those in which the part is rolled up. Each costs as much memory as the samples themselves,
// so series that are sparse, or that no dashboard reads, have only the coarsest.
func (p Part) Tiers(of summed.Series) []Tier {
	if p == ByLabel || p == ByOneLabel || !slices.Contains(summed.All, of) {
		return Tiers[len(Tiers)-1:]
	}
	return Tiers
}
