package demo

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/sim"
	"github.com/stopscope/stopscope/internal/source/capture"
)

const (
	users = 200
	// usualRelease is what every service runs. Each bad release has the next number.
	usualRelease = 41
)

// A caller is who makes a call, and with what. Its retries have the same one.
type caller struct {
	feature, user string
	release       int
	prompt        sim.Prompt
}

// newCaller draws a user, of whom a few make most of the calls.
func (s *service) newCaller(w workload) caller {
	c := caller{feature: w.feature, user: fmt.Sprintf("customer-%03d", int(math.Pow(users, s.random.Float64()))), release: usualRelease}
	for _, e := range s.episodes {
		if e.job == s.job && e.canary > 0 && e.covers(s.now()) && s.random.Float64() < e.canary {
			if !slices.Contains(s.releases, e) {
				s.releases = append(s.releases, e)
			}
			c.release += 1 + slices.Index(s.releases, e)
			break
		}
	}
	c.prompt = s.opening(w, c.release)
	return c
}

// request is a script's request, with what a real caller would add to it.
func (s *service) request(script sim.Call, by caller) (*http.Request, error) {
	ctx := capture.WithCaller(context.Background(), call.Caller{Job: s.job, Version: fmt.Sprint("v", by.release), User: by.user})
	ctx = capture.WithLabel(capture.WithLabel(ctx, "team", s.team), "feature", by.feature)
	req, err := script.Request(sim.WithCall(ctx, script), sim.Origin)
	if err != nil {
		return nil, err
	}
	req.Header.Set("X-Api-Key", "simulated-key-of-"+s.job+"-"+by.feature)
	req.Header.Set("User-Agent", s.client)
	return req, nil
}
