package notify

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2/maybe"
)

// A ledger is what a receiver needs to carry over a restart.
type ledger struct {
	// Firing holds, by fingerprint, the alerts whose firing notification is delivered or queued.
	Firing map[string]told `json:"firing"`
	// Queue holds the notifications to deliver, oldest first.
	Queue []Alert `json:"owed"`
}

// told is a firing alert as a receiver knows it.
type told struct {
	Alert
	// Unheard is set until a notification of it has left the queue for the receiver.
	Unheard bool `json:"unheard,omitempty"`
}

func ledgerFile(dir, receiver string) string { return filepath.Join(dir, "notices-"+receiver+".json") }

func readLedger(file string) (saved ledger, err error) {
	data, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(data, &saved)
	}
	return saved, err
}

func (r *receiver) resume(file string) {
	saved, err := readLedger(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		r.log.Warn().Err(err).Str("file", file).Msg("cannot read which notifications were sent; firing alerts will be sent again")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.file = file; err != nil {
		return
	}
	// Notifications may have been queued while the folder could not be read.
	r.ledger.Queue = append(r.ledger.Queue, saved.Queue...)
	for id, alert := range saved.Firing {
		// Earlier releases named no episode, and kept no mark of a cause but its sentence.
		alert.Explained = alert.Explained || alert.Episode == "" && alert.cause() != ""
		r.ledger.Firing[id] = alert
	}
	r.nudge()
}

func (r *receiver) save() error {
	r.saving.Lock()
	defer r.saving.Unlock()
	r.mu.Lock()
	if !r.unsaved || r.file == "" {
		r.mu.Unlock()
		return nil
	}
	r.unsaved = false
	file := r.file
	data, err := json.Marshal(r.ledger)
	r.mu.Unlock()
	if err == nil {
		err = maybe.WriteFile(file, data, 0o600)
	}
	if err != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.unsaved = true
	}
	return err
}

func (r *receiver) saveOrWarn() {
	if err := r.save(); err != nil {
		r.log.Warn().Err(err).Msg("cannot record which notifications were sent; a restart may repeat them")
	}
}

// Forget takes the cause, and the link to its calls, off each kept notification in which names finds a name.
// That includes the files in dir of receivers that are no longer set.
func (n *Notifier) Forget(dir string, names func(text string) bool) (err error) {
	for _, kind := range formats(Config{}) {
		r := &receiver{}
		if i := slices.IndexFunc(n.receivers, func(r *receiver) bool { return r.name == kind.name }); i >= 0 {
			r = n.receivers[i]
		} else if saved, unreadable := readLedger(ledgerFile(dir, kind.name)); unreadable == nil {
			r.ledger, r.file = saved, ledgerFile(dir, kind.name)
		}
		r.forget(names)
		err = errors.Join(err, r.save())
	}
	return err
}

func (r *receiver) forget(names func(text string) bool) {
	without := func(a Alert) Alert {
		if names(a.cause()) || names(a.Annotations[CallsAnnotation]) {
			a.Annotations = maps.Clone(a.Annotations)
			delete(a.Annotations, CauseAnnotation)
			delete(a.Annotations, CallsAnnotation)
		}
		return a
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, a := range r.ledger.Queue {
		r.ledger.Queue[i] = without(a)
	}
	for id, a := range r.ledger.Firing {
		r.ledger.Firing[id] = told{without(a.Alert), a.Unheard}
	}
	r.unsaved = true // The file may still have a cause that has changed since.
}
