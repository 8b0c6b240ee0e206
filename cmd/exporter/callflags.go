package main

import (
	"errors"
	"time"

	"github.com/prometheus/common/model"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/app"
)

type callLogFlags struct {
	Disabled      bool           `name:"calls.disabled" help:"Keep no record of each call."`
	Retention     model.Duration `name:"calls.retention" default:"35d" help:"How long each call is kept. Daily totals are kept 400 days."`
	RetentionSize byteSize       `name:"calls.retention-size" default:"10GB" help:"Size past which the oldest calls go; 0 for no limit."`
	URL           string         `name:"calls.url" placeholder:"URL" help:"Keep the call log in this VictoriaLogs, and not in the data folder."`
	User          userFlags      `embed:""`
}

type userFlags struct {
	Mode   string `name:"calls.user" default:"keep" enum:"keep,hash,omit" help:"What is kept, and sent on, of each call's user: ${enum}."`
	Secret string `name:"calls.user-secret" placeholder:"TEXT" help:"Keys the hash of each user, and of the messages of calls with no credential, so that a guess cannot be tested."`
}

func (f userFlags) policy() call.UserPolicy { return call.UserPolicy(f) }

// Validate is called by kong.
func (f callLogFlags) Validate() error {
	if f.Disabled && f.URL != "" {
		return errors.New("--calls.disabled turns off the log that --calls.url names")
	}
	if f.Retention == 0 {
		return errors.New("--calls.retention must be above 0; --calls.disabled keeps no calls")
	}
	return nil
}

func (f callLogFlags) config() app.CallsConfig {
	return app.CallsConfig{Disabled: f.Disabled, URL: f.URL, Retention: time.Duration(f.Retention), RetentionSize: int64(f.RetentionSize), User: f.User.policy()}
}
