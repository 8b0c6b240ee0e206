package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/calllog/sqlite"
	"github.com/stopscope/stopscope/internal/server/calllog/victoria"
)

// questionFlags are those of the commands that read the call log. They read the store itself, so no exporter need be running.
type questionFlags struct {
	Filters []string `arg:"" optional:"" help:"FIELD=VALUE or FIELD!=VALUE, such as user=u1 or label.team=search. Repeating a field means or."`

	Format string    `env:"-" default:"table" enum:"table,csv,json" help:"One of ${enum}."`
	Path   string    `name:"storage.path" placeholder:"DIR" help:"Data folder. The default is stopscope in your user's data folder."`
	URL    string    `name:"calls.url" placeholder:"URL" help:"Read from this VictoriaLogs instead."`
	User   userFlags `embed:""`
}

type rangeFlags struct {
	From string `env:"-" placeholder:"TIME" help:"The start, such as now-6h, 2026-11-30 or 2026-11-30T14:00:00Z."`
	To   string `env:"-" placeholder:"TIME" help:"The end, which is not included."`
}

func (f *questionFlags) selection(within rangeFlags) (calllog.Selection, error) {
	query := url.Values{"from": {within.From}, "to": {within.To}}
	for _, filter := range f.Filters {
		name, value, ok := strings.Cut(filter, "=")
		if !ok {
			return calllog.Selection{}, fmt.Errorf("%q is not a filter: want FIELD=VALUE, such as request_id=req_011…", filter)
		}
		if name == "from" || name == "to" {
			return calllog.Selection{}, fmt.Errorf("%s is a flag: write --%s", name, filter)
		}
		query.Add(name, value)
	}
	return calllog.ParseSelection(query, time.Now())
}

func (f *questionFlags) open() (*calllog.Log, error) {
	folder := storageFlags{Path: f.Path}.config().Path
	config := calllog.Config{User: f.User.policy(), Folder: folder}
	if f.URL != "" {
		store, err := victoria.Open(f.URL)
		if err != nil {
			return nil, fmt.Errorf("--calls.url: %w", err)
		}
		// The default folder may be that of an exporter with another log.
		if config.Store = store; f.Path == "" {
			config.Folder = ""
		}
		return calllog.New(config), nil
	}
	path := filepath.Join(folder, sqlite.FileName)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no call log in %s; give the exporter's --storage.path or --calls.url", folder)
	}
	config.Store = sqlite.Open(sqlite.Config{Path: path, ReadOnly: true})
	return calllog.New(config), nil
}

type answer interface {
	WriteText(io.Writer) error
	WriteCSV(io.Writer) error
	WriteJSON(io.Writer) error
}

// ask prints an answer. What keeps it from being whole goes to standard error, where a pipe does not hide it.
func (f *questionFlags) ask(within rangeFlags, question func(*calllog.Log, calllog.Selection) (_ answer, caveats []string, _ error)) error {
	selection, err := f.selection(within)
	if err != nil {
		return err
	}
	log, err := f.open()
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	answer, caveats, err := question(log, selection)
	if err != nil {
		return err
	}
	switch f.Format {
	case "csv":
		err = answer.WriteCSV(os.Stdout)
	case "json":
		err = answer.WriteJSON(os.Stdout)
	default:
		err = answer.WriteText(os.Stdout)
	}
	for _, caveat := range caveats {
		note(caveat)
	}
	return err
}

type callsCommand struct {
	Question questionFlags `embed:""`
	Range    rangeFlags    `embed:""`
	Limit    int           `env:"-" default:"100" help:"The most calls to print, newest first; 0 for all."`
}

func (c *callsCommand) Run(ctx context.Context) error {
	if c.Limit < 0 {
		return errors.New("--limit cannot be negative")
	}
	var calls *calllog.Listing
	err := c.Question.ask(c.Range, func(log *calllog.Log, selection calllog.Selection) (_ answer, caveats []string, err error) {
		calls, err = log.Listing(ctx, selection, c.Limit)
		return calls, nil, err
	})
	if err != nil {
		return err
	}
	for _, caveat := range calls.Coverage.Caveats() {
		note(caveat)
	}
	if calls.Next != "" {
		note(fmt.Sprintf("These are the newest %d calls; --limit=0 prints all.", c.Limit))
	}
	return nil
}
