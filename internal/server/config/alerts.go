package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stopscope/stopscope/alerts"
	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/threshold"
	"github.com/stopscope/stopscope/internal/yamlfile"
)

// maxOverrides bounds the rules, which each entry makes longer.
const maxOverrides = 100

func (c *File) readAlerts(section yamlfile.Field) error {
	return section.Items(func(entry yamlfile.Field) error {
		o, err := readOverride(entry)
		if err != nil {
			return err
		}
		if err := threshold.CheckOverride(o.Match, o.Thresholds); err != nil {
			return entry.Fault("%v", err)
		}
		if len(c.Alerts) == maxOverrides {
			return entry.Fault("there can be at most %d entries; one can match a list of values", maxOverrides)
		}
		c.Alerts = append(c.Alerts, o)
		return nil
	})
}

func readOverride(entry yamlfile.Field) (alerts.Override, error) {
	o := alerts.Override{Match: map[string][]string{}, Thresholds: map[string]float64{}}
	return o, entry.Each(func(f yamlfile.Field) error {
		if f.Name == "match" {
			return f.Each(func(field yamlfile.Field) error { return readAlertMatch(field, o.Match) })
		}
		if !slices.Contains(threshold.Names, f.Name) {
			return f.Unknown(append([]string{"match"}, threshold.Names...)...)
		}
		var value float64
		if err := f.Number(&value); err != nil {
			return err
		}
		if err := threshold.Check(f.Name, value); err != nil {
			return f.Fault("%v", err)
		}
		o.Thresholds[f.Name] = value
		return nil
	})
}

func readAlertMatch(f yamlfile.Field, match map[string][]string) error {
	name, isLabel := strings.CutPrefix(f.Name, call.LabelPrefix)
	if !isLabel && name != "job" {
		return f.Fault("thresholds go by job, or by a declared label, written label.NAME")
	}
	if err := threshold.CheckGroupable(name); isLabel && err != nil {
		return f.Fault("%v", err)
	}
	return f.OneOrMore(func(item yamlfile.Field) error {
		var value string
		err := readText(item, &value, catalog.MaxValueLength)
		match[name] = append(match[name], value)
		return err
	})
}

func labelsOf(o alerts.Override) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(o.Match)), func(name string) bool { return name == "job" })
}

// CheckAlertLabels refuses thresholds for a label that is not on the metrics, since they would never apply.
func (c *File) CheckAlertLabels(declared []string) error {
	for i, o := range c.Alerts {
		for _, name := range labelsOf(o) {
			if !slices.Contains(declared, name) {
				return fmt.Errorf("alerts, entry %d: %q is not declared by --label", i+1, name)
			}
		}
	}
	return nil
}

// AlertLabels gives, by label, the values that have thresholds of their own.
func (c *File) AlertLabels() map[string][]string {
	values := map[string][]string{}
	for _, o := range c.Alerts {
		for _, name := range labelsOf(o) {
			values[name] = append(values[name], o.Match[name]...)
		}
	}
	return values
}
