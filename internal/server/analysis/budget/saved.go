package budget

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"time"

	"github.com/google/renameio/v2/maybe"
)

const (
	fileName     = "budgets.json"
	saveInterval = 5 * time.Minute
)

func (t *Tracker) restore() {
	if t.cfg.Folder == nil {
		return
	}
	data, err := os.ReadFile(t.cfg.Folder.Join(fileName))
	if err == nil {
		err = json.Unmarshal(data, &t.accounts)
	}
	maps.DeleteFunc(t.accounts, func(_ string, a *account) bool { return err != nil || a == nil || a.Days == nil })
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.cfg.Logger.Warn().Err(err).Msg("the budgets' saved figures cannot be read, so they come from the call log alone")
	}
}

func (t *Tracker) save() {
	t.savedAt = time.Now()
	if t.cfg.Folder == nil || !t.cfg.Folder.Intact() || len(t.questions) == 0 {
		return
	}
	data, err := json.Marshal(t.accounts)
	if err == nil {
		err = maybe.WriteFile(t.cfg.Folder.Join(fileName), data, 0o600)
	}
	if err != nil {
		t.cfg.Logger.Warn().Err(err).Msg("the budgets' figures cannot be saved")
	}
}
