// Package demo plays simulated services against a simulated Claude API, through the real transport.
// The API answers from memory, so no call can leave the process.
package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/web"
)

// History is how far back [Demo.Backfill] writes.
const History = 2 * time.Hour

// Labels are those that the services declare.
var Labels = []string{"team", "feature"}

const (
	liveInterval = 5 * time.Second
	// Exports take most of the backfill's time, so history has fewer. A rate over a minute needs two.
	historyInterval = 30 * time.Second
	// A longer pause, such as a laptop's sleep, is left as a gap.
	longestCatchUp = 5 * time.Minute
)

// Config says where the demo's metrics and records go.
type Config struct {
	// Exporters is called once for each service. The demo adds the zeros of push.WithZeros, and shuts them down.
	Exporters func(context.Context) ([]sdkmetric.Exporter, error)
	// Sink may be nil. It is called from several goroutines, and may wait.
	Sink   call.Sink
	Logger zerolog.Logger
}

// A Demo is a set of services and the incidents that befall them.
type Demo struct {
	cfg      Config
	services []*service
	schedule schedule
}

// New returns a demo that has played nothing yet.
func New(cfg Config) *Demo { return &Demo{cfg: cfg} }

// Backfill plays [History] on a simulated clock, up to the present. Call it once, before [Demo.Run].
// It stops at the first failed export: a receiver that joined later would see the whole history as one burst.
func (d *Demo) Backfill(ctx context.Context) error { return d.backfill(ctx, History) }

func (d *Demo) backfill(ctx context.Context, span time.Duration) (err error) {
	defer func() {
		if err != nil {
			err = errors.Join(fmt.Errorf("write the demo's history: %w", err), d.close(ctx))
		}
	}()
	start := wallClock()
	for i, p := range profiles {
		s, err := newService(ctx, d.cfg, p, uint64(i), start.Add(-span))
		if err != nil {
			return err
		}
		d.services = append(d.services, s)
	}
	d.schedule.begin(start)
	for at := start.Add(-span); !at.After(start); at = at.Add(historyInterval) {
		if err := cmp.Or(d.playUntil(ctx, at), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// Run plays in real time until ctx ends, and then shuts the exporters down. A failed export is only logged.
func (d *Demo) Run(ctx context.Context) error {
	if len(d.services) == 0 {
		return errors.New("the demo has no history to go on from")
	}
	tick := time.NewTicker(liveInterval)
	defer tick.Stop()
	var running []web.Incident
	for failing := false; ; {
		running = d.announce(running)
		select {
		case <-ctx.Done():
			return d.close(ctx)
		case <-tick.C:
		}
		err := d.playUntil(ctx, wallClock())
		if err != nil && !failing && ctx.Err() == nil {
			d.cfg.Logger.Warn().Err(err).Msg("the demo's metrics could not be exported; it keeps trying")
		}
		failing = err != nil
	}
}

// Incidents lists what can be started, and says which are being played.
func (d *Demo) Incidents() []web.Incident {
	list := make([]web.Incident, len(cycle))
	for i, c := range cycle {
		list[i] = web.Incident{Name: c.name, Title: c.title, Description: c.description}
		list[i].Active, list[i].Scripted, list[i].Next = d.schedule.state(c, wallClock())
	}
	return list
}

// Start begins an incident now. It fails if that one is being played already.
func (d *Demo) Start(name string) error {
	for _, c := range cycle {
		if c.name == name {
			return d.schedule.add(c.incident, wallClock())
		}
	}
	return fmt.Errorf("there is no incident named %q", name)
}

// playUntil brings every service to the given time, and exports its metrics as of then.
func (d *Demo) playUntil(ctx context.Context, until time.Time) error {
	episodes, ok := d.schedule.advance(until)
	if !ok {
		return nil
	}
	errs := make([]error, len(d.services))
	var playing sync.WaitGroup
	for i, s := range d.services {
		playing.Go(func() {
			s.playUntil(until, episodes)
			errs[i] = s.meters.export(ctx, until)
		})
	}
	playing.Wait()
	return cmp.Or(errs...)
}

// announce logs the incidents that have begun since the last list was taken.
func (d *Demo) announce(before []web.Incident) []web.Incident {
	now := d.Incidents()
	for _, incident := range now {
		if incident.Active && !slices.ContainsFunc(before, func(i web.Incident) bool { return i.Active && i.Name == incident.Name }) {
			d.cfg.Logger.Info().Str("incident", incident.Name).Bool("scripted", incident.Scripted).Msg(incident.Description)
		}
	}
	return now
}

func (d *Demo) close(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), liveInterval)
	defer cancel()
	var errs []error
	for _, s := range d.services {
		errs = append(errs, s.meters.close(ctx))
	}
	d.services = nil
	return errors.Join(errs...)
}

// wallClock drops the monotonic reading, which stands still while a machine sleeps.
func wallClock() time.Time { return time.Now().Truncate(time.Millisecond) }
