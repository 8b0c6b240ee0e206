package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

type reportCommand struct {
	Question questionFlags `embed:""`
	Month    string        `env:"-" placeholder:"YYYY-MM" help:"A month of UTC. The default is this one, unless --from or --to is given."`
	By       []string      `env:"-" default:"job" placeholder:"FIELD" help:"Fields to group by, such as label.team,ran_model or day. The default is ${default}."`
	Sort     string        `env:"-" placeholder:"COLUMN" help:"What to put highest first, such as refusal_rate or p95_ms. The default is the cost."`
}

func (c *reportCommand) Run(ctx context.Context) error {
	q := &c.Question
	if q.From == "" && q.To == "" {
		month, err := time.Parse("2006-01", cmp.Or(c.Month, time.Now().UTC().Format("2006-01")))
		if err != nil {
			return fmt.Errorf("--month is %q: want a year and a month, such as 2026-11", c.Month)
		}
		q.From, q.To = month.Format(time.DateOnly), month.AddDate(0, 1, 0).Format(time.DateOnly)
	} else if c.Month != "" {
		return errors.New("give --month, or --from and --to, but not both")
	}
	var table calllog.Table
	err := q.ask(func(log *calllog.Log, selection calllog.Selection) (_ calllog.Answer, _ calllog.Coverage, err error) {
		table, err = c.totals(ctx, log, selection)
		return &table, table.Coverage, err
	})
	for _, sentence := range table.Notes {
		note(sentence)
	}
	return err
}

func (c *reportCommand) totals(ctx context.Context, log *calllog.Log, s calllog.Selection) (calllog.Table, error) {
	by := calllog.SplitBy(c.By)
	names := func(field string) bool {
		return slices.Contains(by, field) || len(s.Filters[field])+len(s.Except[field]) > 0
	}
	if !names("operation") { // As in Breakdown, a request that runs no model is no call.
		s.Except["operation"] = []string{call.OpCountTokens, call.OpBatches}
	}
	s.Order.By = c.Sort
	table, err := log.Totals(ctx, s, by)
	if err != nil {
		return table, err
	}
	table.Arrange(0)
	if names("model") && !names(calllog.RanModel) && c.Question.Format == "table" {
		table.Notes = append(table.Notes, "model is the one asked for; ran_model gives the cost by the model that ran, as the dashboards do.")
	}
	err = log.NoteAbsentLabels(ctx, s, &table)
	return table, err
}
