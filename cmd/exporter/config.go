package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/stopscope/stopscope/internal/server/config"
)

type configFlags struct {
	Path string `name:"config" placeholder:"FILE" help:"Configuration file, with further upstreams, the names of keys, budgets, alert thresholds and access. SIGHUP reloads it."`
}

type configCommands struct {
	Check configCheckCommand `cmd:"" help:"Check a configuration file, and name the line and the field of a mistake."`
}

type configCheckCommand struct {
	File   string      `arg:"" optional:"" env:"-" help:"The file, unless --config names it."`
	Config configFlags `embed:""`
}

func (c *configCheckCommand) Run() error {
	path := cmp.Or(c.File, c.Config.Path)
	if path == "" {
		return errors.New("name the file to check: exporter config check FILE")
	}
	file, err := config.Load(path)
	if err != nil {
		return err
	}
	fmt.Printf("%s is valid. Upstreams: %d. Keys: %d. Budgets: %d. Alert thresholds: %d.\n", path, len(file.Upstreams), len(file.Keys), len(file.Budgets), len(file.Alerts))
	if file.Access != nil {
		fmt.Printf("Everyone needs a credential. Tokens: %d. Single sign-on: %v.\n", len(file.Access.Tokens), file.Access.SSO != nil)
	}
	for _, label := range slices.Sorted(maps.Keys(file.AlertLabels())) {
		fmt.Printf("It needs --label=%s.\n", label)
	}
	return nil
}
