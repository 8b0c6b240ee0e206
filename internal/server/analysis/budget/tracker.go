// Package budget follows what the configured budgets have spent, from the call log, and forecasts the rest of their periods.
package budget

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/config"
	"github.com/stopscope/stopscope/internal/server/host/fault"
	"github.com/stopscope/stopscope/internal/server/host/folder"
)

const (
	// Today is read at each tick, and earlier days, for late records, at each pastInterval.
	tick, pastInterval = 2 * time.Second, 20 * time.Second
	// A slow reading waits this many times as long as it took, so today's and the past's each take 1% of a core.
	patience = 100
	// However slow, today is read again within this time, and so is a log that failed.
	longestWait     = 2 * time.Minute
	longestPastWait = 6 * time.Hour
	// settling is how long after midnight yesterday is still read as often as today.
	settling = 5 * time.Minute
)

var errNotYet = errors.New("the first reading has not finished")

// Config describes a [Tracker].
type Config struct {
	Log  calllog.Reader
	User call.UserPolicy
	// Folder may be nil. It keeps the figures for a start at which the log cannot give them.
	Folder *folder.Folder
	Logger zerolog.Logger
}

// A Tracker reads the log in the background, so that asking it costs nothing.
type Tracker struct {
	cfg  Config
	wake chan struct{}

	mu       sync.Mutex
	next     *[]config.Budget
	statuses []Status

	// The rest belongs to the goroutine that runs. Accounts are by what they match, which outlasts a change of name or limit.
	accounts  map[string]*account
	questions []*question
	savedAt   time.Time
}

// New returns a tracker with no budgets.
func New(cfg Config) *Tracker {
	t := &Tracker{cfg: cfg, wake: make(chan struct{}, 1), savedAt: time.Now()}
	t.restore()
	return t
}

// Set replaces the budgets. It does not wait for the log.
func (t *Tracker) Set(budgets []config.Budget) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.next = &budgets
	select {
	case t.wake <- struct{}{}:
	default:
	}
}

// Statuses returns the budgets in the order of the file. The caller must not change them.
func (t *Tracker) Statuses() []Status {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.statuses
}

// Run keeps the statuses fresh until ctx ends.
func (t *Tracker) Run(ctx context.Context) {
	defer t.save()
	for ctx.Err() == nil {
		t.refresh(ctx)
		if time.Since(t.savedAt) >= saveInterval {
			t.save()
		}
		select {
		case <-time.After(tick):
		case <-t.wake:
		case <-ctx.Done():
		}
	}
}

func (t *Tracker) refresh(ctx context.Context) {
	t.adopt()
	for _, q := range t.questions {
		if time.Now().Before(q.retryAt) {
			continue
		}
		begun, read := time.Now(), false
		// It shares a process with the proxy, so a fault here must not end that.
		err := fault.Guard(func() (err error) {
			read, err = t.ask(ctx, q)
			return err
		})
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			q.retryAt = time.Now().Add(min(patience*time.Since(begun), longestWait))
			if q.fault == nil || errors.Is(q.fault, errNotYet) {
				t.cfg.Logger.Warn().Err(err).Msg("budgets stand still, since the call log cannot be read")
			}
		}
		if q.fault = err; read || err != nil {
			t.publish(slices.Clone(t.Statuses()), q)
		}
	}
}

// adopt puts in force the budgets of the last Set.
func (t *Tracker) adopt() {
	t.mu.Lock()
	next := t.next
	t.next = nil
	t.mu.Unlock()
	if next == nil {
		return
	}
	known, members := t.accounts, make([]member, len(*next))
	t.accounts = map[string]*account{}
	for i, b := range *next {
		// A hash, since a match may name a person.
		key := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s %q", b.Period, b.Match)))
		t.accounts[key] = cmp.Or(t.accounts[key], known[key], &account{Days: map[int64]*day{}})
		members[i] = member{Budget: b, place: i, account: t.accounts[key]}
	}
	t.questions = questionsFor(members, t.cfg.User)
	t.publish(make([]Status, len(members)), t.questions...)
}

// publish fills in the statuses of some questions' budgets, and shows them all.
func (t *Tracker) publish(statuses []Status, questions ...*question) {
	now := time.Now()
	for _, q := range questions {
		for _, m := range q.members {
			at := now
			if q.fault == nil {
				at = m.account.ReadAt // Midnight may have passed since, and the new day is not read yet.
			}
			statuses[m.place] = m.account.status(m.Budget, at, q.fault)
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.statuses = statuses
}

// ask reads the days that are due, and says whether there were any.
func (t *Tracker) ask(ctx context.Context, q *question) (read bool, err error) {
	now := time.Now()
	today := now.UTC().Truncate(oneDay)
	oldest := today.AddDate(0, 0, -q.period.daysBack())
	for start := oldest; !start.After(today); start = start.Add(oneDay) {
		begun, end := time.Now(), start.Add(oneDay)
		if begun.Before(q.due[start.Unix()]) && (q.fault == nil || start.Before(today)) {
			continue
		}
		if err := q.read(ctx, t.cfg.Log, start); err != nil {
			return read, err
		}
		pause := time.Since(begun) * patience * time.Duration(len(t.questions))
		switch {
		case begun.Before(end):
			pause = min(pause, longestWait, time.Until(end))
		case begun.Before(end.Add(settling)):
			pause = min(pause, longestWait)
		default:
			pause = min(max(pause*time.Duration(q.period.daysBack()), pastInterval), longestPastWait)
		}
		q.due[start.Unix()], read = time.Now().Round(0).Add(pause), true
		if start.Equal(today) {
			q.finish(now, oldest)
		}
	}
	return read, nil
}
