package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"io"

	"github.com/stopscope/stopscope/internal/server/host/fault"
)

// A Backup is the file as it was at one moment, to be read page by page. It takes no room, and holds up no write.
type Backup struct {
	// Size is in bytes.
	Size  int64
	store *Store
	db    *sql.DB
	tx    *sql.Tx
}

// Backup fixes that moment. Close the result, which also ends with ctx.
func (s *Store) Backup(ctx context.Context) (*Backup, error) {
	if _, err := s.open(ctx); err != nil {
		return nil, err
	}
	b := &Backup{store: s, db: s.connect(1, reading)}
	var err error
	if b.tx, err = b.db.BeginTx(ctx, nil); err == nil {
		b.Size, _, err = sizes(b.tx)
	}
	if err != nil {
		return nil, errors.Join(s.named(err), b.Close())
	}
	return b, nil
}

// Copy writes a database that needs no other file.
func (b *Backup) Copy(ctx context.Context, w io.Writer) error {
	var page sql.RawBytes
	return b.store.named(fault.Guard(func() error {
		return each(ctx, b.tx, "SELECT data FROM sqlite_dbpage", nil, []any{&page}, func() error {
			_, err := w.Write(page)
			return err
		})
	}))
}

// Close lets the write-ahead log start again.
func (b *Backup) Close() error {
	if b.tx != nil {
		_ = b.tx.Rollback()
	}
	return b.db.Close()
}
