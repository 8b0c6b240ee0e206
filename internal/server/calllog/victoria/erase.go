package victoria

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

const (
	// erasureField tells a record's anonymous copy from the original.
	erasureField = "erasure"
	// partsATask keeps a deletion's filter far below the 10 MB that a form may have.
	partsATask   = 100
	eraseRounds  = 4
	pollInterval = 250 * time.Millisecond
	// showTimeout is ample for what was written to show in queries, which takes a second.
	showTimeout = 30 * time.Second
)

// VictoriaLogs can only delete whole records. So each is written again without the user, and counts once
// meanwhile by its id. The originals are then deleted by id too, since VictoriaLogs logs the filter of a deletion.

type eraser struct {
	*Store
	users    []string
	sessions map[string]bool
	mark     string
}

// A place is a record's time and id.
type place struct {
	at int64
	id string
}

// Erase implements calllog.Store.
func (s *Store) Erase(ctx context.Context, users []string, found func(sessions []string)) (result calllog.Erasure, err error) {
	if _, err := s.deletion(ctx, "active_tasks", nil); err != nil {
		return result, fmt.Errorf("the user was not erased from VictoriaLogs, which deletes only if started with -delete.enable: %w", err)
	}
	e := eraser{Store: s, users: users, sessions: map[string]bool{}}
	// Each round finds what had not shown in the one before. The first may be too early to find any.
	for round := range eraseRounds {
		own, err := e.find(ctx, "user", users)
		if err != nil {
			return result, err
		}
		result.Calls, result.Sessions = result.Calls+int64(len(own)), slices.Sorted(maps.Keys(e.sessions))
		found(result.Sessions)
		shared, err := e.find(ctx, "session", result.Sessions)
		switch {
		case err != nil:
		case len(own)+len(shared) > 0:
			maps.Copy(own, shared)
			err = e.replace(ctx, slices.Collect(maps.Keys(own)))
		case round > 0:
			return result, nil
		default:
			err = pause(ctx, 8*pollInterval)
		}
		if err != nil {
			return result, err
		}
	}
	return result, errors.New("VictoriaLogs still has calls of the user: new ones keep coming, or they are dated in the future")
}

// find also notes the sessions of the user's calls.
func (e *eraser) find(ctx context.Context, field string, values []string) (map[place]bool, error) {
	places := map[place]bool{}
	if len(values) == 0 {
		return places, nil
	}
	for _, f := range split("", []oneOf{{field: field, values: values}}) {
		err := e.eachIn(ctx, 0, endOfTime, func(from, to int64) string { return f.between(from, to) + " | fields _time, id, session" }, func(l line) {
			if places[place{l.time("_time").UnixNano(), strings.Clone(l["id"])}] = true; l["session"] != "" {
				e.sessions[strings.Clone(l["session"])] = true
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return places, nil
}

func (e *eraser) replace(ctx context.Context, places []place) error {
	e.mark = rand.Text()
	for parts := range slices.Chunk(partsOf(places), partsATask) {
		copies := make([]int64, len(parts))
		for i, part := range parts {
			var err error
			if copies[i], err = e.copy(ctx, part); err != nil {
				return err
			}
		}
		for i, part := range parts {
			if err := e.awaitCopies(ctx, part, copies[i]); err != nil {
				return err
			}
		}
		if err := e.delete(ctx, fmt.Sprintf("((%s)) NOT %s:=%q", strings.Join(parts, ") OR ("), erasureField, e.mark)); err != nil {
			return err
		}
	}
	return nil
}

// partsOf returns filters that each fit a query, and have the records of at most a day.
func partsOf(places []place) (filters []string) {
	slices.SortFunc(places, func(a, b place) int { return cmp.Compare(a.at, b.at) })
	for len(places) > 0 {
		var ids []string
		first, last := places[0].at, places[0].at
		for size := 0; len(places) > 0 && size < 4*maxFilterBytes && places[0].at-first < day; places = places[1:] {
			last, ids, size = places[0].at, append(ids, places[0].id), size+len(quoted([]string{places[0].id}))+len(", ")
		}
		filters = append(filters, fmt.Sprintf("%s id:in(%s)", callsIn(first, last+1), quoted(ids)))
	}
	return filters
}

func (e *eraser) copy(ctx context.Context, part string) (copies int64, err error) {
	var body []byte
	err = e.each(ctx, fmt.Sprintf("%s NOT %s:=%q | delete _stream, _stream_id", part, erasureField, e.mark), func(l line) {
		if slices.Contains(e.users, l["user"]) {
			delete(l, "user")
		}
		if e.sessions[l["session"]] {
			delete(l, "session")
		}
		l[erasureField], body, copies = e.mark, append(body, '{'), copies+1
		for name, value := range l {
			body = call.AppendMember(body, name, value, call.Text)
		}
		body = append(body, "}\n"...)
	})
	if err != nil {
		return 0, err
	}
	return copies, e.insert(ctx, body)
}

// awaitCopies sees to it that nothing is deleted whose copy VictoriaLogs has not kept.
func (e *eraser) awaitCopies(ctx context.Context, part string, copies int64) error {
	for deadline := time.Now().Add(showTimeout); time.Now().Before(deadline); {
		var shown int64
		err := e.each(ctx, fmt.Sprintf("%s %s:=%q | stats count() n", part, erasureField, e.mark), func(l line) { shown = l.count("n") })
		if err != nil || shown >= copies {
			return err
		}
		if err := pause(ctx, pollInterval); err != nil {
			return err
		}
	}
	return errors.New("the user was not erased: VictoriaLogs did not keep the anonymous copies of its calls; see its -maxBackfillAge")
}

func (e *eraser) delete(ctx context.Context, filter string) error {
	started, err := e.deletion(ctx, "run_task", url.Values{"filter": {filter}})
	for running := true; running && err == nil; {
		var tasks gjson.Result
		if err = pause(ctx, pollInterval); err == nil {
			tasks, err = e.deletion(ctx, "active_tasks", nil)
		}
		running = slices.ContainsFunc(tasks.Array(), func(task gjson.Result) bool { return task.Get("task_id").Str == started.Get("task_id").Str })
	}
	return err
}

func (s *Store) deletion(ctx context.Context, action string, form url.Values) (gjson.Result, error) {
	answer, err := s.post(ctx, "delete/"+action, formHeader(), []byte(form.Encode()))
	if err != nil {
		return gjson.Result{}, err
	}
	defer func() { _ = answer.Close() }()
	text, err := io.ReadAll(answer)
	return gjson.ParseBytes(text), err
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
