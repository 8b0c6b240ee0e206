package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/rs/zerolog"

	"github.com/stopscope/stopscope/internal/server/alerting/notify"
)

type alertTestCommand struct {
	Receivers receiverFlags `embed:""`
}

func (c *alertTestCommand) Run(ctx context.Context) error {
	if c.Receivers == (receiverFlags{}) {
		return errors.New("no receiver is set: give --alert.webhook-url, --alert.slack-url or --alertmanager.url")
	}
	config := c.Receivers.config()
	config.Logger = zerolog.Nop()
	notifier, err := notify.New(config)
	if err != nil {
		return err
	}
	if err := errors.Join(notifier.Test(ctx), notifier.Close()); err != nil {
		return err
	}
	fmt.Println("Every receiver accepted the test notification.")
	return nil
}
