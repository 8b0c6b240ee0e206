package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/stopscope/stopscope/internal/apiclient"
	"github.com/stopscope/stopscope/internal/server/analysis/bill"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

type reconcileCommand struct {
	Question questionFlags `embed:""`
	Month    string        `env:"-" placeholder:"YYYY-MM" help:"A month of UTC. The default is the last whole one."`
	Prices   repriceFlag   `embed:""`
	Upstream string        `env:"-" placeholder:"URL" help:"Base URL of the API; the default is ANTHROPIC_BASE_URL, else https://api.anthropic.com. The key comes from ANTHROPIC_ADMIN_KEY."`
}

func (c *reconcileCommand) Run(ctx context.Context) error {
	now := time.Now().UTC()
	month, err := monthRange(cmp.Or(c.Month, now.AddDate(0, 0, -now.Day()).Format(monthLayout)))
	if err != nil {
		return err
	}
	if month.From > now.Format(time.DateOnly) {
		return fmt.Errorf("--month: %s has not begun", c.Month)
	}
	prices, err := c.Prices.load()
	if err != nil {
		return err
	}
	base, err := apiBase(c.Upstream)
	if err != nil {
		return err
	}
	admin, err := bill.NewAdmin(base, os.Getenv("ANTHROPIC_ADMIN_KEY"), note)
	if err != nil {
		return err
	}
	return unlessInterrupted(ctx, func() error {
		return c.Question.ask(month, func(log *calllog.Log, selection calllog.Selection) (_ answer, notes []string, err error) {
			shown := forScanning(log)
			defer shown.finish()
			r, err := bill.Reconcile(ctx, admin, shown, selection, prices)
			for i := 0; err == nil && c.Question.Format == "csv" && i < len(r.Notes); i++ { // The other formats have them.
				notes = append(notes, apiclient.Printable(r.Notes[i]))
			}
			return r, notes, err
		})
	})
}
