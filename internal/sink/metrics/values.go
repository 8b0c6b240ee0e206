package metrics

import (
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/stopscope/stopscope/internal/catalog"
)

// A valueSet holds the values that one label has taken.
type valueSet struct {
	// listed never changes, so reading it needs no lock.
	listed map[string]bool
	mu     sync.RWMutex
	learnt map[string]string
}

func newValueSet(listed ...string) *valueSet {
	s := &valueSet{listed: map[string]bool{catalog.Other: true}, learnt: map[string]string{}}
	for _, value := range listed {
		s.listed[value] = true
	}
	return s
}

// admit returns the set's own copy of value, learning it while the set holds fewer than room.
func (s *valueSet) admit(value string, room int) (string, bool) {
	if s.listed[value] {
		return value, true
	}
	s.mu.RLock()
	kept, ok := s.learnt[value]
	full := len(s.learnt) >= room
	s.mu.RUnlock()
	if ok || full || !FitForLabel(value) {
		return kept, ok
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if kept, ok = s.learnt[value]; !ok && len(s.learnt) < room {
		kept, ok = strings.Clone(value), true // It may be a slice of something much larger.
		s.learnt[kept] = kept
	}
	return kept, ok
}

func (s *valueSet) size() int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.learnt)
}

// FitForLabel refuses what is too long, and what is or was invalid UTF-8, one byte of which would fail every OTLP export.
func FitForLabel(value string) bool {
	return len(value) <= catalog.MaxValueLength && !strings.ContainsFunc(value, func(r rune) bool { return r == utf8.RuneError || unicode.IsControl(r) })
}

// An openLabel passes values through, up to a cap.
type openLabel struct {
	name   string
	room   int
	values *valueSet
}

func newOpenLabel(l *catalog.Label, room int) openLabel {
	return openLabel{name: l.Name, room: room, values: newValueSet(l.Values...)}
}

// bound returns the label value to record for one that was sent. An absent value stays absent.
func (c *Counter) bound(l openLabel, value string) string {
	if value == "" {
		return ""
	}
	kept, ok := l.values.admit(value, l.room)
	if !ok {
		c.Overflowed(l.name)
		return catalog.Other
	}
	return kept
}

// boundUnless is bound for a label that may have been given up.
func (c *Counter) boundUnless(givenUp []string, l openLabel, value string) string {
	if value != "" && slices.Contains(givenUp, l.name) {
		c.Overflowed(l.name)
		return catalog.Other
	}
	return c.bound(l, value)
}
