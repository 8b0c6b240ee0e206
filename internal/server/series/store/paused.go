package store

import (
	"context"
	"time"

	"github.com/stopscope/stopscope/internal/server/series/history"
)

// Paused reports whether nothing can be written just now, so that no alert can start or end.
func (s *Store) Paused(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	return s.db.Write(ctx, func(*history.Handle) error { return nil }) != nil
}
