package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/stopscope/stopscope/alerts"
	"github.com/stopscope/stopscope/dashboards"
	"github.com/stopscope/stopscope/internal/server/config"
)

type generateCommand struct {
	Output   string        `default:"." placeholder:"DIR" help:"Folder in which to write dashboards/*.json and alerts/rules.yaml."`
	Selector string        `placeholder:"MATCHERS" help:"Label matchers, such as env=\"prod\", to add to every query."`
	File     string        `name:"config" placeholder:"FILE" help:"Configuration file, of which the alert thresholds are used."`
	Labels   labelFlags    `embed:""`
	Alerts   alerts.Config `embed:""`
}

func (c *generateCommand) Run() error {
	if err := checkAlertFlags(c.Alerts, c.Labels); err != nil {
		return err
	}
	if c.File != "" {
		file, err := config.Load(c.File)
		if err != nil {
			return err
		}
		if err := file.CheckAlertLabels(c.Labels.Label); err != nil {
			return fmt.Errorf("%s: %w", c.File, err)
		}
		c.Alerts.Overrides = file.Alerts
	}
	c.Alerts.Selector = c.Selector
	rules, err := alerts.Rules(c.Alerts)
	if err != nil {
		return err
	}
	boards, err := dashboards.Generate(dashboards.Config{Selector: c.Selector, Labels: c.Labels.Label})
	if err != nil {
		return err
	}
	files := map[string][]byte{filepath.Join(c.Output, "alerts", "rules.yaml"): rules}
	for name, text := range boards {
		files[filepath.Join(c.Output, "dashboards", name)] = text
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, files[path], 0o644); err != nil {
			return err
		}
		fmt.Println("wrote", path)
	}
	return nil
}
