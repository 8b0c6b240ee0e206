package silence

import (
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/stopscope/stopscope/internal/server/access"
)

const maxBodyBytes = 8 << 10

// Register adds the routes that list, start and end silences.
func (b *Book) Register(mux *http.ServeMux) {
	mux.HandleFunc("GET /api/v1/silences", func(w http.ResponseWriter, _ *http.Request) {
		all, err := b.current()
		answer(w, http.StatusOK, map[string][]Silence{"silences": all}, err)
	})
	mux.HandleFunc("POST /api/v1/silences", func(w http.ResponseWriter, r *http.Request) {
		s, err := b.addFrom(json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBodyBytes)), access.Of(r).Name)
		if err == nil {
			access.Audit(r, "silence").Str("id", s.ID).Time("until", s.Until).Send()
		}
		answer(w, http.StatusCreated, s, err)
	})
	mux.HandleFunc("DELETE /api/v1/silences/{id}", func(w http.ResponseWriter, r *http.Request) {
		err := b.End(r.PathValue("id"))
		if err == nil {
			access.Audit(r, "unsilence").Str("id", r.PathValue("id")).Send()
		}
		answer(w, http.StatusOK, struct{}{}, err)
	})
}

func (b *Book) addFrom(body *json.Decoder, author string) (Silence, error) {
	var asked struct {
		Match  map[string]string `json:"match"`
		Exact  bool              `json:"exact"`
		Reason string            `json:"reason"`
		Until  time.Time         `json:"until"`
	}
	body.DisallowUnknownFields()
	if err := body.Decode(&asked); err != nil {
		return Silence{}, invalid(`want JSON such as {"match":{"job":"search"},"reason":"load test","until":"2026-11-30T14:00:00Z"}: ` + err.Error())
	}
	return b.Add(Silence{Match: asked.Match, Exact: asked.Exact, Author: author, Reason: asked.Reason, Until: asked.Until})
}

func answer[T any](w http.ResponseWriter, code int, body T, err error) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if err == nil {
		w.WriteHeader(code)
		_ = json.NewEncoder(w).Encode(body) // It fails only when the reader has left.
		return
	}
	code = http.StatusServiceUnavailable
	if _, bad := errors.AsType[invalid](err); bad {
		code = http.StatusBadRequest
	} else if errors.Is(err, errNoSuch) {
		code = http.StatusNotFound
	}
	answer(w, code, map[string]string{"status": "error", "error": err.Error()}, nil)
}
