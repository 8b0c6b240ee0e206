// Package threshold names the alert thresholds that can differ by job or label, and checks them,
// for the rules and the configuration file alike.
package threshold

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/prometheus/promql/parser"

	"github.com/stopscope/stopscope/internal/catalog"
)

// The names, as the configuration file has them.
const (
	Objective          = "objective"
	ClientErrorShare   = "client_error_share"
	Headroom           = "headroom"
	RefusalSpikeFactor = "refusal_spike_factor"
	UnrescuedShare     = "unrescued_share"
	BatchRefusalShare  = "batch_refusal_share"
	TruncationShare    = "truncation_share"
	SurgeUSD           = "surge_usd"
)

// Names lists them all.
var Names = []string{Objective, ClientErrorShare, Headroom, RefusalSpikeFactor, UnrescuedShare, BatchRefusalShare, TruncationShare, SurgeUSD}

// Check says what to give in place of a value that is out of range, as NaN always is. Any other name is a share's.
func Check(name string, value float64) error {
	ok, advice := value > 0 && value <= 1, "give a fraction above 0, up to 1, such as 0.05 for 5%"
	switch name {
	case Objective:
		ok, advice = value >= 0.9 && value < 1, "give a fraction from 0.9 to below 1, such as 0.995 for 99.5%"
	case RefusalSpikeFactor:
		ok, advice = value > 1 && value <= 100, "give a number above 1, up to 100"
	case SurgeUSD:
		ok, advice = value > 0 && value <= 1e9, "give dollars an hour, above 0"
	}
	if ok {
		return nil
	}
	return errors.New(advice)
}

// CheckOverride says what is wrong with thresholds for the calls that match some values of "job" or of declared labels.
func CheckOverride(match map[string][]string, thresholds map[string]float64) error {
	labels := slices.DeleteFunc(slices.Sorted(maps.Keys(match)), func(name string) bool { return name == "job" })
	_, headroom := thresholds[Headroom]
	switch {
	case len(match) == 0:
		return errors.New("an entry needs a match; the flags set the thresholds of all other calls")
	case len(thresholds) == 0:
		return fmt.Errorf("an entry needs one of %s", strings.Join(Names, ", "))
	case headroom && len(labels) > 0:
		return errors.New("headroom can be set only by job, since a rate limit has none of your labels")
	}
	for _, name := range slices.Sorted(maps.Keys(match)) {
		if len(match[name]) == 0 || slices.Contains(match[name], "") {
			return fmt.Errorf("%s needs a value to match", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(thresholds)) {
		if !slices.Contains(Names, name) {
			return fmt.Errorf("%q is not one of %s", name, strings.Join(Names, ", "))
		}
		if err := Check(name, thresholds[name]); err != nil {
			return fmt.Errorf("%s is %v; %w", name, thresholds[name], err)
		}
	}
	return CheckGroupable(labels...)
}

// BlindLabel names the cause of StopscopeBlind.
const BlindLabel = "blind_spot"

// CheckGroupable refuses the names of labels whose values cannot have alerts of their own.
func CheckGroupable(labels ...string) error {
	if err := catalog.CheckUserLabels(labels); err != nil {
		return err
	}
	for _, label := range labels {
		if _, err := parser.NewParser(parser.Options{}).ParseExpr("sum by (" + label + ") (x)"); err != nil || label == BlindLabel {
			return fmt.Errorf("cannot group by %q, since PromQL or an alert uses that word", label)
		}
	}
	return nil
}
