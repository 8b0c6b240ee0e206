package rollup

import (
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/summed"
)

// "Cost by team" is asked of the whole fleet, so it would read every series of [ByLabel], where a label may also have
// been given up. [ByOneLabel] has the answer ready: a series for each value of each declared label, with no other label.
//
// An event is in it once for each label that it has. For the labels that it lacks, it is in one more series,
// which lists those that it has. So a label that was declared only yesterday still adds up to the whole.

// OneLabelKey is the label that says which of those a series is: "team", or a list such as "!feature,team".
const OneLabelKey = "__one_label__"

// OneLabelled are the series that have that part.
var OneLabelled = [...]summed.Series{summed.BySource[catalog.Cost.Prom()], summed.BySource[catalog.Tokens.Prom()]}

// OneLabelSeries lists the series that an event with these declared labels is in.
func OneLabelSeries(declared []labels.Label) (all []labels.Labels) {
	var names []string
	for _, l := range declared {
		all, names = append(all, labels.FromStrings(OneLabelKey, l.Name, l.Name, l.Value)), append(names, l.Name)
	}
	slices.Sort(names)
	return append(all, labels.FromStrings(OneLabelKey, "!"+strings.Join(names, ",")))
}

// OneLabelMatchers select from [OneLabelView] each event once, with the named label if it has it.
func OneLabelMatchers(name string) ([]*labels.Matcher, error) {
	name = regexp.QuoteMeta(name)
	either, err := labels.NewMatcher(labels.MatchRegexp, OneLabelKey, "|"+name+"|!.*")
	if err != nil {
		return nil, err
	}
	lacking, err := labels.NewMatcher(labels.MatchNotRegexp, OneLabelKey, "!(.*,)?"+name+"(,.*)?")
	return []*labels.Matcher{either, lacking}, err
}
