package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/dustin/go-humanize/english"

	"github.com/stopscope/stopscope/internal/server/access"
)

type eraseCommand struct {
	User   string        `arg:"" help:"The user, as the callers gave it or as its hash."`
	Server access.Client `embed:""`
}

func (c *eraseCommand) Run(ctx context.Context) error {
	body, err := json.Marshal(map[string]string{"user": c.User})
	if err != nil {
		return err
	}
	resp, err := c.Server.Do(ctx, http.MethodPost, "/api/v1/calls/erase", bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	var erased struct{ Calls, Sessions *int }
	if err := json.NewDecoder(resp.Body).Decode(&erased); err != nil || erased.Calls == nil || erased.Sessions == nil {
		return fmt.Errorf("what answers at --url did not say that it erased the user; is %s the exporter's UI?", resp.Request.URL.Host)
	}
	_, err = fmt.Printf("Erased the user from the daily totals, the alerts and %s, with %s.\n", english.Plural(*erased.Calls, "call", ""), english.Plural(*erased.Sessions, "session", ""))
	if *erased.Calls == 0 {
		note("No call had that user. Check its spelling, unless its calls have expired.")
	}
	return err
}
