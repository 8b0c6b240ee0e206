package alerts

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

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

func (o Override) check() error {
	if len(o.Match) == 0 || len(o.Thresholds) == 0 {
		return errors.New("give both a match and a threshold")
	}
	for _, label := range slices.Sorted(maps.Keys(o.Match)) {
		if len(o.Match[label]) == 0 || slices.Contains(o.Match[label], "") {
			return fmt.Errorf("%s needs a value to match", label)
		}
		if label == "job" {
			continue
		}
		if err := threshold.CheckGroupable(label); err != nil {
			return err
		}
		if _, ok := o.Thresholds[threshold.Headroom]; ok {
			return threshold.ErrHeadroomByLabel
		}
	}
	for _, name := range slices.Sorted(maps.Keys(o.Thresholds)) {
		if !slices.Contains(threshold.Names, name) {
			return fmt.Errorf("%q is not one of %s", name, strings.Join(threshold.Names, ", "))
		}
		if err := threshold.Check(name, o.Thresholds[name]); err != nil {
			return fmt.Errorf("%s is %v; %w", name, o.Thresholds[name], err)
		}
	}
	return nil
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

// sumRaw adds up what was counted from raw series. A label that only overrides
// brought in keeps just the values that they match, and the other calls stay together.
func (b *builder) sumRaw(by labelSet, expr string) string {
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
	value float64
	// record names the series, and selector selects them. Both are empty for a number.
	record, selector string
}

func fixed(value float64) level { return level{value: value} }

func (l level) String() string {
	if l.selector != "" {
		return l.selector
	}
	return number(l.value)
}

// times multiplies the level, up to most.
func (l level) times(factor, most float64) level {
	if l.selector != "" {
		return level{selector: fmt.Sprintf("clamp_max(%s * %s, %s)", number(factor), l.selector, number(most))}
	}
	return fixed(min(factor*l.value, most))
}

// level gives a threshold for each series of the recorded rule called like.
func (b *builder) level(name, like string) level {
	return b.overridden(name, like, b.cfg.thresholds()[name], name)
}

// overridden takes the threshold from the first override that matches and has it, and else is usual.
// The objective is given as the share of errors that it allows.
func (b *builder) overridden(name, like string, usual float64, recordAs string) level {
	asLevel := func(value float64) float64 {
		if name == threshold.Objective {
			return 1 - value
		}
		return value
	}
	var cases []string
	for _, o := range b.cfg.Overrides {
		if value, ok := o.Thresholds[name]; ok {
			cases = append(cases, fmt.Sprintf("0 * %s + %s", b.recorded(like, o.matchers()...), number(asLevel(value))))
		}
	}
	if len(cases) == 0 {
		return fixed(asLevel(usual))
	}
	subject, _, _ := strings.Cut(like, ":")
	record := subject + ":" + recordAs
	return level{record: record, selector: b.record(record, anyOf(append(cases, fmt.Sprintf("0 * %s + %s", b.recorded(like), number(asLevel(usual))))...))}
}
