// Command exporter is Stopscope's proxy, dashboard service and toolbox.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/alecthomas/kong"

	"github.com/stopscope/stopscope/internal/buildinfo"
)

type commandLine struct {
	Serve     serveCommand     `cmd:"" default:"withargs" help:"Run the proxy, with its metrics, dashboards and alerts (the default)."`
	Demo      demoCommand      `cmd:"" help:"Show the dashboards and alerts on simulated traffic. Needs no key."`
	Calls     callsCommand     `cmd:"" help:"List calls from the call log."`
	Report    reportCommand    `cmd:"" help:"Add up the calls and their cost, for a month or any range."`
	Findings  findingsCommand  `cmd:"" help:"List what is worth fixing, most expensive first, for the last week or any range."`
	Reconcile reconcileCommand `cmd:"" help:"Hold a month of the call log against Anthropic's usage and cost reports."`
	Erase     eraseCommand     `cmd:"" help:"Take a user and its sessions out of a running exporter's data."`
	Backup    backupCommand    `cmd:"" help:"Save a running exporter's data folder as one archive."`
	Generate  generateCommand  `cmd:"" help:"Write the Grafana dashboards and the Prometheus rules."`
	Batch     batchCommands    `cmd:"" help:"Report on Message Batches, and retry their refusals."`
	Config    configCommands   `cmd:"" help:"Work with the configuration file."`
	Alert     struct {
		Test alertTestCommand `cmd:"" help:"Send a test notification to each receiver."`
	} `cmd:"" help:"Work with alerts."`

	Version kong.VersionFlag `env:"-" help:"Print the version."`
}

// secondSignal is closed when the user asks again to stop.
type secondSignal <-chan struct{}

func main() {
	// Go's garbage collector does not know a container's memory limit, and would run into it.
	// Outside a container there is none to find, and GOMEMLIMIT overrides it.
	_, _ = memlimit.Set()
	ctx, hurry := watchSignals()
	parser := newParser(&commandLine{}, kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(hurry))
	command, err := parser.Parse(os.Args[1:])
	if err != nil {
		fail(err, 2)
	}
	if err := command.Run(); err != nil {
		fail(err, 1)
	}
}

func newParser(flags *commandLine, more ...kong.Option) *kong.Kong {
	return kong.Must(flags, append(more,
		kong.Name("exporter"),
		kong.Description("Stopscope counts the errors and the stop reasons of Claude API calls, and keeps them apart."),
		kong.DefaultEnvars("STOPSCOPE"),
		kong.Vars{"version": buildinfo.Version()},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
	)...)
}

func fail(err error, status int) {
	if coder := kong.ExitCoder(nil); status == 1 && errors.As(err, &coder) {
		status = coder.ExitCode()
	}
	fmt.Fprintln(os.Stderr, "exporter:", strings.ReplaceAll(err.Error(), "\n", "; "))
	os.Exit(status)
}

// watchSignals cancels the context at the first signal. The third has its default effect.
func watchSignals() (context.Context, secondSignal) {
	ctx, cancel := context.WithCancel(context.Background())
	again := make(chan struct{})
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		cancel()
		<-signals
		close(again)
		signal.Stop(signals)
	}()
	return ctx, again
}
