package alerting

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"time"

	"github.com/stopscope/stopscope/internal/server/alerting/episode"
	"github.com/stopscope/stopscope/internal/server/alerting/notify"
)

const (
	expireEvery = 24 * time.Hour
	// maxUnsaved bounds the ended episodes that wait in memory while their file cannot be written.
	maxUnsaved = 10_000
)

var errNoFolder = errors.New("the data folder is not available")

func (t *tracker) store() episode.Store {
	return episode.Store(t.cfg.DB.Folder().Join(episode.FileName))
}

// restore takes up the episodes that were firing when the process stopped. The next evaluation ends those that are over.
func (t *tracker) restore(now time.Time) {
	t.storing.Lock()
	defer t.storing.Unlock()
	recent, err := t.store().List(context.Background(), episode.Query{From: now.Add(-longestLead), To: now.Add(longestLead), Limit: math.MaxInt})
	t.mu.Lock()
	defer t.mu.Unlock()
	t.storeErr = err
	for _, e := range slices.Backward(recent) {
		switch id := fingerprint(e.Labels); {
		case !e.End.IsZero():
			t.remember(e)
		case t.active[id] == nil:
			t.track(*e)
		default:
			e.End = now
			t.changed(&tracked{Episode: *e})
		}
	}
}

// flush saves the episodes that have changed, with the news of their notifications.
func (t *tracker) flush(notifier *notify.Notifier) {
	t.storing.Lock()
	defer t.storing.Unlock()
	t.flushLocked(notifier)
}

func (t *tracker) flushLocked(notifier *notify.Notifier) {
	t.mu.Lock()
	ofStored := t.note(notifier.Deliveries())
	saving, rows := t.unsaved, make([]episode.Row, 0, len(t.unsaved))
	for _, a := range saving {
		rows = append(rows, a.Row())
	}
	t.unsaved = map[string]*tracked{}
	t.mu.Unlock()

	expire := time.Since(t.expiredAt) >= expireEvery
	if len(rows)+len(ofStored) == 0 && !expire {
		return
	}
	ctx, err := context.Background(), errNoFolder
	if t.cfg.DB.Folder().Intact() {
		err = t.store().Save(ctx, rows)
	}
	if err == nil && len(ofStored) > 0 {
		err = t.store().Edit(ctx, slices.Collect(maps.Keys(ofStored)), func(e *episode.Episode) (changed bool) {
			for _, news := range ofStored[e.ID] {
				changed = e.Note(news) || changed
			}
			return changed
		})
	}
	if err == nil && expire {
		if err = t.store().Expire(ctx, time.Now()); err == nil {
			t.expiredAt = time.Now()
		}
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	if t.storeErr = err; err == nil {
		return
	}
	for id, a := range saving {
		if len(t.unsaved) < maxUnsaved || a.End.IsZero() {
			t.unsaved[id] = a
		}
	}
}

// note gives news to the episodes that are in memory, and returns by episode that of the others.
func (t *tracker) note(deliveries []notify.Delivery) map[string][]notify.Delivery {
	if len(deliveries) == 0 {
		return nil
	}
	inMemory, rest := t.inMemory(), map[string][]notify.Delivery{}
	for _, news := range deliveries {
		if a := inMemory[news.Episode]; a == nil {
			rest[news.Episode] = append(rest[news.Episode], news)
		} else if a.Note(news) {
			t.changed(a)
		}
	}
	return rest
}

// inMemory has, by id, the episodes whose row in the file may yet be replaced.
func (t *tracker) inMemory() map[string]*tracked {
	all := maps.Clone(t.unsaved)
	for _, a := range slices.Concat(slices.Collect(maps.Values(t.active)), t.ended) {
		all[a.ID] = a
	}
	return all
}

// faults is silent about a folder that is not available, which the store reports.
func (t *tracker) faults() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.storeErr == nil || errors.Is(t.storeErr, errNoFolder) {
		return nil
	}
	return []string{fmt.Sprintf("The history of alerts is not being saved: %.300v. If that file is damaged, move it away to start a new one.", t.storeErr)}
}

// Backup writes a consistent copy of the episodes' file into dir. The other files of alerting are
// replaced whole, so they can be copied at any time.
func (a *Alerter) Backup(ctx context.Context, dir string) error {
	t := a.tracker
	t.storing.Lock()
	defer t.storing.Unlock()
	t.flushLocked(a.notifier)
	return t.store().CopyTo(ctx, filepath.Join(dir, episode.FileName))
}
