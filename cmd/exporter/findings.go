package main

import (
	"context"
	"time"

	"github.com/stopscope/stopscope/internal/server/analysis/findings"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

type findingsCommand struct {
	Question questionFlags `embed:""`
	Range    rangeFlags    `embed:""`
	Prices   string        `placeholder:"FILE" help:"YAML or JSON file that overrides or extends the days on which models retire."`
}

func (c *findingsCommand) Run(ctx context.Context) error {
	rules, err := billFlags{Prices: c.Prices}.load()
	if err != nil {
		return err
	}
	return c.Question.ask(c.Range, func(log *calllog.Log, selection calllog.Selection) (answer, []string, error) {
		report, err := findings.Find(ctx, log, selection, rules.PriceTable(), time.Now())
		if err != nil {
			return nil, nil, err
		}
		return report, report.Coverage.Caveats(), nil
	})
}
