package ingest

import (
	"encoding/json"
	"os"
	"slices"
	"time"

	"github.com/google/renameio/v2/maybe"
)

const (
	givenUpFile = "labels.json"
	// activeFor is how long tsdb holds in memory a series that has ended, also through a restart.
	activeFor = 3 * time.Hour
)

// givenUp says which declared labels each job has lost. Finding that out leaves thousands of series that are never
// written again, so a restart goes on from it while those are in memory. Otherwise each restart would add as many.
type givenUp struct {
	Since    time.Time           `json:"since"`
	Declared []string            `json:"declared"`
	ByJob    map[string][]string `json:"by_job"`
	// changed is set when the file is out of date.
	changed bool
}

func (g *givenUp) set(job string, lost []string) { g.ByJob[job], g.changed = lost, true }

func (w *Writer) restoreGivenUp() {
	var saved givenUp
	data, err := os.ReadFile(w.config.Folder.Join(givenUpFile))
	if err == nil && json.Unmarshal(data, &saved) == nil && saved.ByJob != nil &&
		time.Since(saved.Since) < activeFor && slices.Equal(saved.Declared, w.config.Labels) {
		w.day.givenUp = saved
	}
}

func (w *Writer) saveGivenUp() {
	w.mu.Lock()
	var data []byte
	if g := &w.day.givenUp; g.changed {
		g.Declared, g.changed = w.config.Labels, false
		data, _ = json.Marshal(g)
	}
	w.mu.Unlock()
	if data != nil {
		_ = maybe.WriteFile(w.config.Folder.Join(givenUpFile), data, 0o600) // Without it, the next run finds out again.
	}
}
