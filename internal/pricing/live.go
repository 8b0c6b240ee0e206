package pricing

import "sync/atomic"

// Live is the table in force, which follows a user's file. A nil Live has the list prices, and never changes.
type Live struct {
	path    string
	table   atomic.Pointer[Table]
	failure atomic.Pointer[error]
}

// Open reads a price file as [Load] does.
func Open(path string) (*Live, error) {
	l := &Live{path: path}
	if err := l.Reload(); err != nil {
		return nil, err
	}
	return l, nil
}

// Table returns the prices as they were last read without an error.
func (l *Live) Table() *Table {
	if l == nil {
		return Default()
	}
	return l.table.Load()
}

// Reload reads the file again. After an error the prices are as they were.
func (l *Live) Reload() error {
	table, err := Load(l.path)
	if l.failure.Store(&err); err == nil {
		l.table.Store(table)
	}
	return err
}

// Failure is the error of the last reload.
func (l *Live) Failure() error {
	if l == nil {
		return nil
	}
	return *l.failure.Load()
}
