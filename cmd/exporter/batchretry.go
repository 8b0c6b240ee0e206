package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/stopscope/stopscope/internal/apiclient"
	"github.com/stopscope/stopscope/internal/source/batch"
)

type batchRetryCommand struct {
	Requests string `required:"" placeholder:"FILE" help:"The original requests, as a batch-create body or one a line; - for standard input."`
	Results  string `required:"" placeholder:"FILE" help:"Their results: a file, a batch id (msgbatch_…), or - for standard input."`
	Model    string `required:"" placeholder:"MODEL" help:"The model to send the refused requests to."`

	IncludeReasoningExtraction bool   `help:"Retry reasoning_extraction refusals too. They usually need a new prompt instead."`
	Prices                     string `placeholder:"FILE" help:"YAML or JSON file that overrides or extends the list prices, for the estimate."`
	// No variable may turn a dry run into a paid one.
	Submit bool          `env:"-" help:"Create the batch and print its id, instead of printing its body."`
	API    batchAPIFlags `embed:""`
}

func (c *batchRetryCommand) AfterApply() error {
	switch {
	case c.Requests == standardInput && c.Results == standardInput:
		return errors.New("only one of --requests and --results can be standard input")
	case c.Model == "" || c.Model != apiclient.Printable(c.Model) || strings.Contains(c.Model, " "):
		return errors.New("--model takes a model's id, such as claude-opus-4-8")
	default:
		return nil
	}
}

func (c *batchRetryCommand) Run(ctx context.Context) error {
	var (
		client *batch.Client
		body   *batch.Body
		err    error
	)
	if c.Submit {
		if client, err = c.API.client(); err != nil {
			return fmt.Errorf("--submit: %w", err)
		}
	}
	if err := unlessInterrupted(ctx, func() error { body, err = c.build(ctx); return err }); err != nil {
		return err
	}
	switch {
	case body.Requests() == 0:
		note("nothing to retry")
		if c.Submit {
			return nil
		}
	case c.Submit:
		id, err := client.Submit(ctx, body)
		if err != nil {
			return err
		}
		note(fmt.Sprintf("created batch %s with %s for %s", id, body, c.Model))
		_, err = fmt.Println(id)
		return err
	default:
		note(fmt.Sprintf("%s for %s; nothing is sent without --submit", body, c.Model))
	}
	return unlessInterrupted(ctx, func() error {
		_, err := io.Copy(os.Stdout, body.Reader())
		return err
	})
}

func (c *batchRetryCommand) build(ctx context.Context) (body *batch.Body, err error) {
	if _, err := os.Stat(c.Requests); err != nil && batch.IsID(c.Requests) {
		return nil, errors.New("--requests takes a file: the API does not give a batch's requests back")
	}
	retry := batch.Retry{Model: c.Model, ReasoningExtraction: c.IncludeReasoningExtraction, Note: note}
	if retry.Rules, err = (billFlags{Prices: c.Prices}).loadAndWarn(); err != nil {
		return nil, err
	}
	if err := c.API.withResults(ctx, c.Results, retry.ReadResults); err != nil {
		return nil, err
	}
	err = withFile(c.Requests, func(in batch.Input) error {
		body, err = retry.Build(in)
		return err
	})
	if err == nil && body.Requests() > 0 {
		note(retry.Cost())
	}
	return body, err
}
