// Package silence keeps the silences: which alerts nobody is to be told of, why, and until when.
package silence

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/google/renameio/v2/maybe"

	"github.com/stopscope/stopscope/internal/server/host/folder"
)

const (
	fileName      = "silences.json"
	damagedSuffix = ".damaged"
	maxSilences   = 1000
	maxReason     = 500
	// maxLength covers a monthly budget. What should be quiet for longer wants another threshold.
	maxLength = 92 * 24 * time.Hour
)

// A Silence holds back the notifications of the alerts that have all of its labels.
type Silence struct {
	ID    string            `json:"id"`
	Match map[string]string `json:"match"`
	// Exact leaves out the alerts that have further labels.
	Exact bool `json:"exact,omitempty"`
	// Author is empty in a silence of an earlier release.
	Author string    `json:"author"`
	Reason string    `json:"reason"`
	Since  time.Time `json:"since"`
	Until  time.Time `json:"until"`
}

func (s *Silence) covers(labels map[string]string) bool {
	for name, value := range s.Match {
		if labels[name] != value {
			return false
		}
	}
	for name, value := range labels {
		if s.Exact && s.Match[name] != value {
			return false
		}
	}
	// A silent watchdog would set off the dead man's switch.
	return labels["severity"] != "none"
}

// An invalid silence is the fault of whoever asked for it.
type invalid string

func (e invalid) Error() string { return string(e) }

var errNoSuch = errors.New("there is no such silence; it may have ended")

func (s *Silence) check() error {
	named := false
	for _, value := range s.Match {
		named = named || value != ""
	}
	switch {
	case !named:
		return invalid(`match needs a label with a value, such as {"alertname":"ClaudeRateLimited"}`)
	case s.Reason == "" || utf8.RuneCountInString(s.Reason) > maxReason:
		return invalid(fmt.Sprintf("a silence needs a reason, of up to %d characters", maxReason))
	case !s.Until.After(s.Since) || s.Until.Sub(s.Since) > maxLength:
		return invalid(fmt.Sprintf("a silence needs an end (until) within the next %.0f days", maxLength.Hours()/24))
	}
	return nil
}

// A Book holds the silences, in the data folder.
type Book struct {
	folder *folder.Folder
	// changing admits one writer, so that a slow disk does not hold mu and with it the alerts.
	changing sync.Mutex

	mu       sync.Mutex
	loaded   bool
	damage   string
	silences []Silence
}

// NewBook reads nothing until the folder is held.
func NewBook(f *folder.Folder) *Book { return &Book{folder: f} }

// current returns the silences that have not ended. While it fails, nothing is silenced.
func (b *Book) current() ([]Silence, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.loaded {
		if err := b.load(); err != nil {
			return nil, err
		}
		b.loaded = true
	}
	now := time.Now()
	return slices.DeleteFunc(append([]Silence{}, b.silences...), func(s Silence) bool { return !now.Before(s.Until) }), nil
}

func (b *Book) load() error {
	if !b.folder.Held() {
		return errors.New("the data folder is not available")
	}
	path := b.folder.Join(fileName)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var saved []Silence
	err = json.Unmarshal(data, &saved)
	for _, s := range saved {
		err = errors.Join(err, s.check())
	}
	if err != nil {
		b.damage = fmt.Sprintf("The silences were lost, since %s is damaged: %.200v. It is kept as %[1]s.damaged.", fileName, err)
		return os.Rename(path, path+damagedSuffix)
	}
	b.silences = saved
	return nil
}

// Faults has a sentence for the UI if silences that were made are not in force.
func (b *Book) Faults() []string {
	if _, err := b.current(); err != nil && b.folder.Held() {
		return []string{fmt.Sprintf("No alert is silenced, since the silences cannot be read: %v.", err)}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.damage == "" {
		return nil
	}
	return []string{b.damage}
}

// Covering returns a function that finds the longest of the silences now on an alert, or nil.
func (b *Book) Covering() func(labels map[string]string) *Silence {
	silences, _ := b.current()
	return func(labels map[string]string) (longest *Silence) {
		for i := range silences {
			if s := &silences[i]; s.covers(labels) && (longest == nil || s.Until.After(longest.Until)) {
				longest = s
			}
		}
		return longest
	}
}

// Add gives a silence its ID and its start, and returns once it is in the file.
func (b *Book) Add(s Silence) (Silence, error) {
	s.ID, s.Reason, s.Since, s.Until = strings.ToLower(rand.Text()), strings.TrimSpace(s.Reason), time.Now().UTC(), s.Until.UTC()
	if err := s.check(); err != nil {
		return s, err
	}
	return s, b.change(func(all []Silence) ([]Silence, error) {
		if len(all) >= maxSilences {
			return nil, invalid(fmt.Sprintf("there are %d silences already; end one first", maxSilences))
		}
		return append(all, s), nil
	})
}

// End ends a silence early.
func (b *Book) End(id string) error {
	return b.change(func(all []Silence) ([]Silence, error) {
		i := slices.IndexFunc(all, func(s Silence) bool { return s.ID == id })
		if i < 0 {
			return nil, errNoSuch
		}
		return slices.Delete(all, i, i+1), nil
	})
}

// Redact puts each reason through redact. The file is written again, which also drops the silences that have ended.
func (b *Book) Redact(redact func(reason string) string) error {
	if err := os.Remove(b.folder.Join(fileName + damagedSuffix)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return b.change(func(all []Silence) ([]Silence, error) {
		for i := range all {
			// A reason that grew past its limit would make the file unreadable.
			reason := []rune(redact(all[i].Reason))
			all[i].Reason = string(reason[:min(len(reason), maxReason)])
		}
		return all, nil
	})
}

func (b *Book) change(edit func([]Silence) ([]Silence, error)) error {
	b.changing.Lock()
	defer b.changing.Unlock()
	all, err := b.current()
	if err != nil {
		return err
	}
	if all, err = edit(all); err != nil {
		return err
	}
	data, err := json.Marshal(all)
	if err == nil {
		err = maybe.WriteFile(b.folder.Join(fileName), data, 0o600)
	}
	if err != nil {
		return fmt.Errorf("nothing was changed, since the silences cannot be saved: %w", err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.silences, b.damage = all, ""
	return nil
}
