package sqlite

import (
	"context"
	"database/sql"
)

// maxStatements is ample for the shapes that a fleet's calls have.
const maxStatements = 128

// statements keeps the writer's statements prepared: to parse them costs more than to write a small batch.
// A query that has no statement yet is waiting for prepare.
type statements map[string]*sql.Stmt

// in returns a statement that ends with the transaction.
func (s statements) in(tx *sql.Tx, query string) (*sql.Stmt, error) {
	if kept := s[query]; kept != nil {
		return tx.Stmt(kept), nil
	}
	if len(s) < maxStatements {
		s[query] = nil
	}
	return tx.Prepare(query)
}

// prepare runs between transactions, when the one connection is free. What fails is prepared by the next that needs it.
func (s statements) prepare(ctx context.Context, db *sql.DB) {
	for query, kept := range s {
		if kept == nil {
			s[query], _ = db.PrepareContext(ctx, query)
		}
	}
}
