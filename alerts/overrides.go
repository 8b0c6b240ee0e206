package alerts

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stopscope/stopscope/internal/alertdef"
	"github.com/stopscope/stopscope/internal/threshold"
)

// An Override gives some jobs, or some values of declared labels, thresholds of their own.
type Override struct {
	// Match holds, for "job" or a declared label, the values of which a call must have one.
	// The calls with a matched value of a label get alerts of their own, which carry that label.
	Match map[string][]string
	// Thresholds is by the flag's name with underscores: "unrescued_share" for --alert.unrescued-share.
	Thresholds map[string]float64
}

func (c Config) thresholds() map[string]float64 {
	return map[string]float64{
		threshold.Objective: c.Objective, threshold.ClientErrorShare: c.ClientErrorShare, threshold.Headroom: c.Headroom,
		threshold.RefusalSpikeFactor: c.RefusalSpikeFactor, threshold.UnrescuedShare: c.UnrescuedShare,
		threshold.BatchRefusalShare: c.BatchRefusalShare, threshold.TruncationShare: c.TruncationShare, threshold.SurgeUSD: c.SurgeUSD,
	}
}

func (o Override) matchers() (matchers []string) {
	for _, label := range slices.Sorted(maps.Keys(o.Match)) {
		matchers = append(matchers, label+"=~"+strconv.Quote(oneOf(o.Match[label])))
	}
	return matchers
}

// oneOf is the regular expression for exactly these values.
func oneOf(values []string) string {
	var quoted []string
	for _, value := range values {
		quoted = append(quoted, regexp.QuoteMeta(value))
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(quoted))), "|")
}

// setApart gives the values that overrides match, of each label that alerts are not grouped by already.
func setApart(overrides []Override, grouped labelSet) map[string][]string {
	apart := map[string][]string{}
	for _, o := range overrides {
		for label, values := range o.Match {
			if !slices.Contains(grouped, label) {
				apart[label] = append(apart[label], values...)
			}
		}
	}
	return apart
}

// sumApart adds up events. A label that only overrides
// brought in keeps just the values that they match, and the other calls stay together.
func (b *builder) sumApart(by labelSet, expr string) string {
	expr = by.sum(expr)
	for _, label := range slices.Sorted(maps.Keys(b.apart)) {
		if !slices.Contains(by, label) {
			continue
		}
		// label_replace may not make two series alike, so the value waits in another label until they are summed.
		aside := fmt.Sprintf(`sum without (%[1]s) (label_replace(%[2]s, "_kept", "$1", %[1]q, %[3]q))`, label, expr, "("+oneOf(b.apart[label])+")")
		expr = by.sum(fmt.Sprintf(`label_replace(%s, %q, "$1", "_kept", "(.*)")`, aside, label))
	}
	return expr
}

// A level is a threshold in PromQL: a number or, once it is overridden, a series for each subject.
type level struct {
	value    float64
	selector string
}

func (l level) String() string { return cmp.Or(l.selector, number(l.value)) }

// times multiplies the level, up to most.
func (l level) times(factor, most float64) level {
	if l.selector != "" {
		return level{selector: fmt.Sprintf("clamp_max(%s * %s, %s)", number(factor), l.selector, number(most))}
	}
	return level{value: min(factor*l.value, most)}
}

func (l level) atLeast(least float64) level {
	if l.selector != "" {
		return level{selector: fmt.Sprintf("clamp_min(%s, %s)", l.selector, number(least))}
	}
	return level{value: max(l.value, least)}
}

// threshold is that of an alert on live calls.
func (b *builder) threshold(a *alertdef.Alert) level {
	if a.Setting == "" {
		return level{value: a.Threshold}
	}
	b.requests()("5m")
	return b.level(b.fast, a.Setting, "requests:count5m")
}

// level gives a setting for each series of the recorded rule called like.
func (b *builder) level(g *ruleGroup, setting, like string) level {
	return b.overridden(g, setting, like, b.cfg.thresholds()[setting], setting)
}

// overridden takes the setting from the first override that matches and has it, and else is usual.
// The objective is given as the share of errors that it allows.
func (b *builder) overridden(g *ruleGroup, setting, like string, usual float64, recordAs string) level {
	asLevel := func(value float64) float64 {
		if setting == threshold.Objective {
			return 1 - value
		}
		return value
	}
	var cases []string
	for _, o := range b.cfg.Overrides {
		if value, ok := o.Thresholds[setting]; ok {
			cases = append(cases, fmt.Sprintf("0 * %s + %s", b.recorded(like, o.matchers()...), number(asLevel(value))))
		}
	}
	if len(cases) == 0 {
		return level{value: asLevel(usual)}
	}
	cases = append(cases, fmt.Sprintf("0 * %s + %s", b.recorded(like), number(asLevel(usual))))
	return level{selector: b.record(g, "threshold:"+recordAs, anyOf(cases...))}
}
