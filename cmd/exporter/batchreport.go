package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/stopscope/stopscope/internal/apiclient"
	"github.com/stopscope/stopscope/internal/source/batch"
)

type batchReportCommand struct {
	Results []string `arg:"" optional:"" help:"Results files, batch ids (msgbatch_…), or - for standard input, which is the default."`

	Format          string        `default:"table" enum:"table,json" help:"One of ${enum}."`
	List            []string      `env:"-" enum:"refused,truncated,failed" placeholder:"KIND" help:"Print the custom_id of each such result instead of the report: ${enum}. Failed is any that has no answer."`
	MaxRefusalShare *float64      `placeholder:"SHARE" help:"Exit with status 3 if more than this share of the results, such as 0.05, are refusals."`
	OTLP            bool          `name:"otlp" help:"Also export the counts to OTEL_EXPORTER_OTLP_ENDPOINT, and each result's record if OTEL_LOGS_EXPORTER is otlp."`
	Bill            billFlags     `embed:""`
	API             batchAPIFlags `embed:""`
}

func (c *batchReportCommand) Validate() error {
	if share := c.MaxRefusalShare; share != nil && !(0 <= *share && *share <= 1) {
		return errors.New("--max-refusal-share is from 0 to 1: 0.05 means 5%")
	}
	return nil
}

func (c *batchReportCommand) Run(ctx context.Context) error {
	rules, err := c.Bill.loadAndWarn()
	if err != nil {
		return err
	}
	reporter := batch.NewReporter(rules, note)
	reporter.List.Kinds = c.List
	if c.OTLP {
		if reporter.Export, err = batch.NewExport(ctx); err != nil {
			return fmt.Errorf("--otlp: %w", err)
		}
	}
	if err := unlessInterrupted(ctx, func() error { return c.read(ctx, reporter) }); err != nil {
		return err
	}
	report := reporter.Report()
	write, writeJSON := report.WriteTable, report.WriteJSON
	if len(c.List) > 0 {
		write, writeJSON = reporter.List.WriteLines, reporter.List.WriteJSON
	}
	if c.Format == "json" {
		write = writeJSON
	}
	if err := write(os.Stdout); err != nil {
		return err
	}
	if c.OTLP {
		err = reporter.Export.Send(ctx)
	}
	return errors.Join(c.gate(report), err)
}

func (c *batchReportCommand) read(ctx context.Context, reporter *batch.Reporter) error {
	names := c.Results
	if len(names) == 0 {
		names = []string{standardInput}
	}
	var files []os.FileInfo
	for i, name := range names {
		file, err := os.Stat(name)
		if slices.Contains(names[:i], name) || err == nil && slices.ContainsFunc(files, func(f os.FileInfo) bool { return os.SameFile(f, file) }) {
			note(apiclient.Printable(name) + " is given twice, and counts once")
			continue
		}
		if err == nil {
			files = append(files, file)
		}
		if err := c.API.withResults(ctx, name, func(in batch.Input) error { return reporter.Add(ctx, in) }); err != nil {
			return err
		}
	}
	return nil
}

func (c *batchReportCommand) gate(report *batch.Report) error {
	switch limit := c.MaxRefusalShare; {
	case limit == nil:
		return nil
	case report.Items == 0: // Most likely the step before this one failed.
		return errors.New("there are no results to hold against --max-refusal-share")
	case report.RefusalShare > *limit:
		return exitError{fmt.Errorf("%d of %d results are refusals, more than --max-refusal-share=%g allows",
			report.Refused, report.Items, *limit), exitTooManyRefusals}
	default:
		return nil
	}
}
