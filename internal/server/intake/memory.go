package intake

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"os"
	"time"

	"github.com/google/renameio/v2/maybe"

	"github.com/stopscope/stopscope/internal/recent"
	"github.com/stopscope/stopscope/internal/server/host/folder"
)

// memoryFile exists only between a clean stop and the next start. After a crash it would be out of date.
const memoryFile = "intake.gob"

// memory is what carries over a restart. It holds only hashes of ids, and no user.
type memory struct {
	// Calls and Items have a checksum of each record's batch, or 0 if it names none.
	Calls, Items recent.Map[uint32]
	Sightings    sightings
	Numbering    numbering
	started      time.Time
}

func restore(dir *folder.Folder) (m memory) {
	if dir != nil && dir.Held() {
		data, err := os.ReadFile(dir.Join(memoryFile))
		if err != nil || os.Remove(dir.Join(memoryFile)) != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(&m) != nil {
			m = memory{}
		}
	}
	if m.started = time.Now(); m.Numbering.Since.IsZero() {
		m.Numbering.Since = m.started.Truncate(time.Millisecond)
	}
	m.Calls.Size, m.Items.Size = rememberedCalls, rememberedItems
	m.Sightings.ClaudeCode.Size, m.Sightings.Others.Size, m.Sightings.Reported.Size = rememberedSightings, rememberedSightings, rememberedSightings
	m.Sightings.Unpaired.Size, m.Sightings.TracedJobs.Size = rememberedSightings, rememberedSightings/10
	return m
}

func (m *memory) save(dir *folder.Folder) error {
	if dir == nil || !dir.Intact() {
		return nil
	}
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(m)
	if err == nil {
		err = maybe.WriteFile(dir.Join(memoryFile), data.Bytes(), 0o600)
	}
	if err != nil {
		return fmt.Errorf("the next run will know only the duplicates that the call log has: %w", err)
	}
	return nil
}
