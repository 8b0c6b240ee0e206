package store

import (
	"context"
	"errors"
	"sync/atomic"
)

var errBusy = errors.New("the store is busy; try again")

// A gate lets a few callers work at once, and a bounded number wait.
type gate struct {
	working chan struct{}
	waiting atomic.Int32
}

func newGate(size int) *gate { return &gate{working: make(chan struct{}, size)} }

func (g *gate) enter(ctx context.Context) error {
	defer g.waiting.Add(-1)
	if g.waiting.Add(1) > maxWaiting {
		return errBusy
	}
	select {
	case g.working <- struct{}{}:
		return nil
	case <-ctx.Done():
		return errBusy
	}
}

func (g *gate) leave() { <-g.working }
