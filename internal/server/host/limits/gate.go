package limits

import (
	"context"
	"errors"
	"sync/atomic"
)

// ErrBusy means that the wait at a gate was too long.
var ErrBusy = errors.New("the store is busy; try again")

// A Gate lets a few callers work at once, and a bounded number wait.
type Gate struct {
	working chan struct{}
	waiting atomic.Int32
}

// NewGate admits size callers at once.
func NewGate(size int) *Gate { return &Gate{working: make(chan struct{}, size)} }

// Enter waits for a place.
func (g *Gate) Enter(ctx context.Context) error {
	defer g.waiting.Add(-1)
	if g.waiting.Add(1) > MaxWaiting {
		return ErrBusy
	}
	select {
	case g.working <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ErrBusy
	}
}

// Leave gives up the place that Enter took.
func (g *Gate) Leave() { <-g.working }
