package config

import (
	"fmt"
	"sync"
	"sync/atomic"
)

// A Subscriber prepares for a configuration without changing anything, and returns what puts it in force.
// If any subscriber refuses a file, none applies it.
type Subscriber func(*File) (apply func(), err error)

// Live is the configuration in force. The zero value has no file, and never changes.
type Live struct {
	path string
	// failure is set while the file is not the one in force.
	failure atomic.Pointer[error]

	mu          sync.Mutex
	current     File
	subscribers []Subscriber
}

// Open reads the file at path, if that is not empty.
func Open(path string) (*Live, error) {
	l := &Live{path: path}
	return l, l.Reload()
}

// Subscribe gives s the configuration now, and again at each reload.
func (l *Live) Subscribe(s Subscriber) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	current := l.current
	apply, err := s(&current)
	if err != nil {
		return fmt.Errorf("%s: %w", l.path, err)
	}
	apply()
	l.subscribers = append(l.subscribers, s)
	return nil
}

// Reload reads the file again. After an error the configuration is as it was.
func (l *Live) Reload() error {
	if l.path == "" {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.replace()
	l.failure.Store(&err)
	return err
}

func (l *Live) replace() error {
	file, err := Load(l.path)
	if err != nil {
		return err
	}
	applies := make([]func(), len(l.subscribers))
	for i, s := range l.subscribers {
		if applies[i], err = s(file); err != nil {
			return fmt.Errorf("%s: %w", l.path, err)
		}
	}
	for _, apply := range applies {
		apply()
	}
	l.current = *file
	return nil
}

// Faults has a sentence for the UI if the last reload failed.
func (l *Live) Faults() []string {
	if err := l.failure.Load(); err != nil && *err != nil {
		return []string{fmt.Sprintf("The configuration was not reloaded, and the earlier one is still in force. %v.", *err)}
	}
	return nil
}
