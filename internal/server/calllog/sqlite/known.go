package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/host/fault"
)

// Known implements calllog.Store. It has a connection to itself, since slow queries may have every other.
func (s *Store) Known(ctx context.Context, records []*call.Record) (map[string]bool, error) {
	ids := make([]string, len(records))
	for i, r := range records {
		ids[i] = r.ID
	}
	list, err := json.Marshal(ids)
	if err != nil {
		return nil, err
	}
	f, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	const query = `SELECT value FROM json_each(?) asked
		WHERE EXISTS (SELECT 1 FROM calls WHERE calls.id = asked.value) OR EXISTS (SELECT 1 FROM late WHERE late.id = asked.value)`
	known, id := map[string]bool{}, ""
	return known, s.named(fault.Guard(func() error {
		return transact(ctx, f.lookups, func(tx *sql.Tx) error {
			return each(ctx, tx, query, []any{string(list)}, []any{&id}, func() error { known[id] = true; return nil })
		})
	}))
}
