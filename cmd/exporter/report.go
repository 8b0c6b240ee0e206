package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/pricing"
	"github.com/stopscope/stopscope/internal/server/analysis/bill"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

type reportCommand struct {
	Question questionFlags `embed:""`
	Range    rangeFlags    `embed:""`
	Month    string        `env:"-" placeholder:"YYYY-MM" help:"A month of UTC. The default is this one, unless --from or --to is given."`
	By       []string      `env:"-" default:"job" placeholder:"FIELD" help:"Fields to group by, such as label.team,ran_model or day. The default is ${default}."`
	Sort     string        `env:"-" placeholder:"COLUMN" help:"What to put highest first, such as refusal_rate or p95_ms. The default is the cost."`
	Prices   repriceFlag   `embed:""`
}

func (c *reportCommand) Run(ctx context.Context) (err error) {
	if c.Range == (rangeFlags{}) {
		if c.Range, err = monthRange(cmp.Or(c.Month, time.Now().UTC().Format(monthLayout))); err != nil {
			return err
		}
	} else if c.Month != "" {
		return errors.New("give --month, or --from and --to, but not both")
	}
	prices, err := c.Prices.load()
	if err != nil {
		return err
	}
	return c.Question.ask(c.Range, func(log *calllog.Log, selection calllog.Selection) (answer, []string, error) {
		table, err := c.totals(ctx, log, selection, prices)
		return &table, append(table.Coverage.Caveats(), table.Notes...), err
	})
}

func (c *reportCommand) totals(ctx context.Context, log *calllog.Log, s calllog.Selection, prices *pricing.Live) (table calllog.Table, err error) {
	batches, err := bill.NoteUnseenBatches(ctx, log, s)
	if err != nil {
		return table, err
	}
	by := calllog.SplitBy(c.By)
	names := func(field string) bool {
		return slices.Contains(by, field) || len(s.Filters[field])+len(s.Except[field]) > 0
	}
	if !names("operation") { // As in Breakdown, a request that runs no model is no call.
		s.Except["operation"] = []string{call.OpCountTokens, call.OpBatches}
	}
	if s.Order.By = c.Sort; prices != nil {
		shown := forScanning(log)
		defer shown.finish()
		table, err = bill.Reprice(ctx, shown, s, by, prices.Table())
	} else {
		table, err = log.Totals(ctx, s, by)
	}
	if err != nil {
		return table, err
	}
	table.Arrange(0)
	if names("model") && !names(calllog.RanModel) && c.Question.Format == "table" {
		table.Notes = append(table.Notes, "model is the one asked for; ran_model gives the cost by the model that ran, as the dashboards do.")
	}
	table.Notes = append(table.Notes, batches...)
	err = log.NoteAbsentLabels(ctx, s, &table)
	return table, err
}

const monthLayout = "2006-01"

func monthRange(name string) (rangeFlags, error) {
	month, err := time.Parse(monthLayout, name)
	if err != nil {
		return rangeFlags{}, fmt.Errorf("--month is %q: want a year and a month, such as 2026-11", name)
	}
	return rangeFlags{From: month.Format(time.DateOnly), To: month.AddDate(0, 1, 0).Format(time.DateOnly)}, nil
}

type repriceFlag struct {
	Prices string `env:"-" placeholder:"FILE" help:"Price the calls anew with this file, in place of their stored cost. The log does not change."`
}

// load returns nil if no file was given.
func (f repriceFlag) load() (*pricing.Live, error) {
	rules, err := billFlags{Prices: f.Prices}.loadAndWarn()
	return rules.Prices, err
}

// A countingLog shows on a terminal how many calls have been read.
type countingLog struct {
	*calllog.Log
	bar *progressbar.ProgressBar
}

// scanMemory is the heap at which a scan collects its garbage as often as it must.
const scanMemory = 220 << 20

// forScanning readies the process to read millions of calls. The caller finishes the bar.
func forScanning(log *calllog.Log) countingLog {
	// Nearly all of the heap is then garbage, and at the usual pace collecting it takes a third of the time.
	debug.SetGCPercent(800)
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), scanMemory))
	return countingLog{log, progressbar.NewOptions64(-1, progressbar.OptionSetVisibility(isTerminal(os.Stderr)), progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetDescription("calls read"), progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionClearOnFinish())}
}

func (l countingLog) finish() { _ = l.bar.Finish() }

func (l countingLog) Scan(ctx context.Context, sel calllog.Selection, fields []string, do func(*call.Record) error) (calllog.Coverage, error) {
	const step = 1000
	read := 0
	return l.Log.Scan(ctx, sel, fields, func(r *call.Record) error {
		if read++; read%step == 0 {
			_ = l.bar.Add(step) // A spinner has no end to pass.
		}
		return do(r)
	})
}
