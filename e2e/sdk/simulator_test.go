package sdk_test

import (
	"errors"
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/stopscope/stopscope/internal/sim"
)

// told is what a caller learns from a message.
type told struct {
	Model, StopReason, Category string
	Handovers, Searches         int
	Usage                       sim.Usage
}

func scripted(c sim.Call) told {
	last := c.Attempts[len(c.Attempts)-1]
	t := told{last.Model.ID, c.StopReason, last.Category, len(c.Attempts) - 1, c.Searches, last.Usage}
	if t.Category == "none" || t.Category == "unknown" {
		t.Category = ""
	}
	t.Usage.CacheWrite5m, t.Usage.CacheWrite1h = t.Usage.CacheWrite5m+t.Usage.CacheWrite1h, 0
	return t
}

func toldBy(m *anthropic.BetaMessage) told {
	u := m.Usage
	t := told{Model: m.Model, StopReason: string(m.StopReason), Category: string(m.StopDetails.Category), Searches: int(u.ServerToolUse.WebSearchRequests)}
	t.Usage = sim.Usage{Input: int(u.InputTokens), Output: int(u.OutputTokens), CacheRead: int(u.CacheReadInputTokens), CacheWrite5m: int(u.CacheCreationInputTokens)}
	for _, block := range m.Content {
		if block.Type == "fallback" {
			t.Handovers++
		}
	}
	return t
}

func TestTheOfficialSDKReadsWhatTheScriptSays(t *testing.T) {
	client := anthropic.NewClient(option.WithBaseURL(sim.Origin), option.WithAPIKey("none"), option.WithMaxRetries(0),
		option.WithHTTPClient(&http.Client{Transport: sim.Memory{Now: time.Now}}))
	send := func(c sim.Call) (*anthropic.BetaMessage, error) {
		ctx, params := sim.WithCall(t.Context(), c), anthropic.BetaMessageNewParams{Model: c.Model.ID, MaxTokens: 10}
		if !c.Stream {
			return client.Beta.Messages.New(ctx, params)
		}
		stream, m := client.Beta.Messages.NewStreaming(ctx, params), &anthropic.BetaMessage{}
		defer stream.Close()
		for stream.Next() {
			if err := m.Accumulate(stream.Current()); err != nil {
				t.Fatalf("%+v: %v", c, err)
			}
		}
		return m, stream.Err()
	}
	random := rand.New(rand.NewPCG(1, 0))
	for range 600 {
		c := sim.Any(random)
		if c.Gzip = false; c.Route != sim.Messages || c.Dialect != sim.Native || c.Break != sim.Unbroken {
			continue
		}
		m, err := send(c)
		failed, isAPIError := errors.AsType[*anthropic.Error](err)
		switch {
		case c.Failure != nil:
			if !isAPIError || string(failed.Type()) != c.Failure.Type || c.Rejected() && failed.StatusCode != c.Failure.Status {
				t.Fatalf("%+v reached the caller as %v", c.Failure, err)
			}
		case err != nil:
			t.Fatalf("%+v: %v", c, err)
		case toldBy(m) != scripted(c):
			t.Fatalf("the SDK read %+v from %+v", toldBy(m), c)
		}
	}
}
