package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/stopscope/stopscope/internal/apiclient"
	"github.com/stopscope/stopscope/internal/server/config"
	"github.com/stopscope/stopscope/internal/source/batch"
)

type batchCommands struct {
	Report batchReportCommand `cmd:"" help:"Count the results, refusals and cost of batches."`
	Retry  batchRetryCommand  `cmd:"" help:"Build a batch that sends the refused requests to another model."`
}

// standardInput is its name on the command line.
const standardInput = "-"

type batchAPIFlags struct {
	Upstream string `placeholder:"URL" help:"Base URL of the API; the default is ANTHROPIC_BASE_URL, else https://api.anthropic.com. The key comes from ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN."`
}

func (f batchAPIFlags) client() (*batch.Client, error) {
	base, err := apiBase(f.Upstream)
	if err != nil {
		return nil, err
	}
	return batch.NewClient(base, os.Getenv)
}

func apiBase(flag string) (*url.URL, error) {
	base, err := config.ParseBaseURL(cmp.Or(flag, os.Getenv("ANTHROPIC_BASE_URL"), "https://api.anthropic.com"))
	if err != nil {
		return nil, fmt.Errorf("--upstream or ANTHROPIC_BASE_URL: %w", err)
	}
	return base, nil
}

// withResults calls use with a file, standard input or the download of a batch. A file wins over an id of the same name.
func (f batchAPIFlags) withResults(ctx context.Context, name string, use func(batch.Input) error) error {
	if _, err := os.Stat(name); err == nil || !batch.IsID(name) {
		return withFile(name, use)
	}
	client, err := f.client()
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	in, download, err := client.Results(ctx, name)
	if err != nil {
		return err
	}
	defer download.Close()
	return withProgress(in, use)
}

func withFile(name string, use func(batch.Input) error) error {
	file, in := os.Stdin, batch.Input{Name: "standard input"}
	if name != standardInput {
		var err error
		in.Name = apiclient.Printable(name)
		if file, err = os.Open(name); err != nil {
			return fmt.Errorf("%s: %w", in.Name, errors.Unwrap(err))
		}
		defer file.Close()
	}
	in.Reader = file
	if isTerminal(file) {
		note("reading from the terminal; give a file instead, or end with Ctrl-D")
		return use(in)
	}
	switch info, err := file.Stat(); {
	case err != nil:
	case info.IsDir():
		return fmt.Errorf("%s is a folder: name the files in it", in.Name)
	case info.Mode().IsRegular():
		in.Size = info.Size()
	}
	return withProgress(in, use)
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// withProgress shows a bar on a terminal while the input is read.
func withProgress(in batch.Input, use func(batch.Input) error) error {
	if !isTerminal(os.Stderr) {
		return use(in)
	}
	bar := progressbar.NewOptions64(cmp.Or(in.Size, -1), // -1 gives a spinner.
		progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription(fmt.Sprintf("%.24s", filepath.Base(in.Name))),
		progressbar.OptionSetWidth(20), progressbar.OptionShowBytes(true), progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionClearOnFinish())
	progress := &progressReader{Reader: in.Reader, bar: bar}
	defer progress.clear()
	in.Reader = progress
	return use(in)
}

type progressReader struct {
	io.Reader
	bar *progressbar.ProgressBar
}

func (p *progressReader) Read(buffer []byte) (int, error) {
	n, err := p.Reader.Read(buffer)
	_ = p.bar.Add(n) // It fails only if a file has grown.
	if err != nil {
		p.clear() // Notes on the input follow its end.
	}
	return n, err
}

func (p *progressReader) clear() { _ = p.bar.Finish() }

func note(text string) { fmt.Fprintln(os.Stderr, "exporter:", text) }

// unlessInterrupted returns at the first signal, even if work is stuck in a read or write
// that nothing can cancel. The process is about to exit, so work is left behind.
func unlessInterrupted(ctx context.Context, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		if ctx.Err() == nil { // Ctrl-C also ends the program that feeds a pipe, which looks like the end of the input.
			return err
		}
	case <-ctx.Done():
	}
	if isTerminal(os.Stderr) {
		fmt.Fprintln(os.Stderr) // A progress bar may hold the line.
	}
	return exitError{errors.New("interrupted"), exitInterrupted}
}

// Exit statuses beside 1 for a failure and 2 for a bad command line.
const (
	exitTooManyRefusals = 3
	exitInterrupted     = 130
)

// An exitError implements kong.ExitCoder.
type exitError struct {
	error
	status int
}

func (e exitError) ExitCode() int { return e.status }
