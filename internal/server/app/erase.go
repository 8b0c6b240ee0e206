package app

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/stopscope/stopscope/internal/server/access"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/calllog/sqlite"
)

const maxEraseBytes = 16 << 10

// mountEraseAndBackup adds the two routes. An erasure ends when ctx does.
func (b *backend) mountEraseAndBackup(ctx context.Context, mux *http.ServeMux) {
	mux.HandleFunc("POST /api/v1/calls/erase", func(w http.ResponseWriter, r *http.Request) { b.serveErase(ctx, w, r) })
	mux.HandleFunc("GET /api/v1/backup", b.serveBackup)
	if b.store != nil && b.store.Folder().Intact() {
		_ = os.RemoveAll(b.store.Folder().Join(stagingFolder)) // A crash left it, and no erasure would reach it.
	}
}

// serveErase takes the user in the body, since proxies log a URL. It does not stop halfway because its client has gone.
func (b *backend) serveErase(ctx context.Context, w http.ResponseWriter, r *http.Request) {
	var asked struct {
		User string `json:"user"`
	}
	body := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxEraseBytes))
	body.DisallowUnknownFields()
	if body.Decode(&asked) != nil || body.More() || strings.TrimSpace(asked.User) == "" {
		calllog.WriteError(w, calllog.BadRequest(`the body must be JSON that names one user, as in {"user":"ann@example.com"}`))
		return
	}
	erased, err := b.erase(ctx, asked.User)
	access.Audit(r, "erase").Int64("calls", erased.Calls).Bool("done", err == nil).Send()
	if err != nil {
		calllog.WriteError(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]int64{"calls": erased.Calls, "sessions": int64(len(erased.Sessions))})
}

func (b *backend) erase(ctx context.Context, user string) (erased calllog.Erasure, err error) {
	if b.calls.log == nil && b.alerter == nil {
		return erased, calllog.BadRequest("this exporter keeps nothing; ask the one that its records go to")
	}
	b.calls.copying.Lock()
	defer b.calls.copying.Unlock()
	if err := b.intake.Flush(ctx); err != nil {
		return erased, err
	}
	if erased.Users = calllog.Spellings(user, b.Calls.User); b.calls.log != nil {
		erased, err = b.calls.log.Erase(ctx, user)
	}
	if b.alerter != nil { // Also after a failure: the next try may no longer find the sessions.
		err = errors.Join(err, b.alerter.Erase(ctx, erased.Users, erased.Sessions))
	}
	if b.store != nil && b.calls.file == nil {
		unused := b.store.Folder().Join(sqlite.FileName)
		if _, absent := os.Stat(unused); absent == nil {
			err = errors.Join(err, fmt.Errorf("%s is no longer in use, and may still name the user; delete it", unused))
		}
	}
	return erased, err
}
