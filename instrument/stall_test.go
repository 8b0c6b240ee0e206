package instrument_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyACallerWhoWasKeptWaitingCountsAsAStall(t *testing.T) {
	for name, c := range map[string]struct {
		noHead bool
		// The upstream sends a chunk each second for so long. The caller gives up after a minute.
		sends time.Duration
		// closes is how an SDK's idle timeout ends a stream, and stopsReading leaves it unread.
		closes, stopsReading bool
		want                 float64
	}{
		"no response":                   {noHead: true, want: 1},
		"a head and no body":            {want: 1},
		"a stream that falls silent":    {sends: 3 * time.Second, want: 1},
		"an idle timeout":               {sends: 3 * time.Second, closes: true, want: 1},
		"a stream stopped midway":       {sends: time.Hour},
		"a stream closed midway":        {sends: time.Hour, closes: true},
		"a stream stopped in a pause":   {sends: 58 * time.Second},
		"a stream that nobody has read": {sends: time.Hour, stopsReading: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				body, upstream := io.Pipe()
				context.AfterFunc(ctx, func() { upstream.CloseWithError(context.Canceled) })
				client, meters := observed(t, roundTripFunc(func(r *http.Request) (*http.Response, error) {
					resp, _ := respond(http.StatusOK, text(""), "Content-Type", "text/event-stream")(r)
					if resp.Body = body; c.noHead {
						<-ctx.Done()
						return nil, ctx.Err()
					}
					return resp, nil
				}))
				go func() {
					for chunk, sent := streamStart, time.Duration(0); sent < c.sends; chunk, sent = streamDelta, sent+time.Second {
						if _, err := io.WriteString(upstream, chunk); err != nil {
							return
						}
						time.Sleep(time.Second)
					}
				}()
				const patience = time.Minute + time.Millisecond
				if !c.closes {
					time.AfterFunc(patience, cancel)
				}
				if resp, err := client.Do(post(ctx, messagesURL, question)); err == nil {
					defer resp.Body.Close()
					if c.closes {
						time.AfterFunc(patience, func() { _ = resp.Body.Close() })
					}
					if !c.stopsReading {
						_, _ = io.Copy(io.Discard, resp.Body)
					}
				}
				time.Sleep(2 * patience)
				meters.Want(`claude_requests_total{outcome="canceled"} 1`, fmt.Sprint(`claude_stalls_total{model="claude-opus-5"} `, c.want))
			})
		})
	}
}
