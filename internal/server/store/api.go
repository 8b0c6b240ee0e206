package store

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/storage"
	"github.com/rs/zerolog"
)

// api is the part of Prometheus's HTTP API that dashboards use.
type api struct {
	db      *database
	alerter *alerter
	engine  *promql.Engine
	parser  parser.Parser
	running *gate
	heavy   *gate
}

func newEngine(log zerolog.Logger) *promql.Engine {
	return promql.NewEngine(promql.EngineOpts{
		Logger: libraryLogger(log, zerolog.WarnLevel), MaxSamples: maxSamples, Timeout: queryTimeout, LookbackDelta: lookback,
		EnableAtModifier: true, EnableNegativeOffset: true, Parser: parser.NewParser(parser.Options{}),
		NoStepSubqueryIntervalFn: func(int64) int64 { return defaultSubqueryStep.Milliseconds() },
	})
}

func newAPI(db *database, alerts *alerter, log zerolog.Logger) *api {
	return &api{
		db: db, alerter: alerts, engine: newEngine(log), parser: parser.NewParser(parser.Options{}),
		running: newGate(maxRunning), heavy: newGate(1),
	}
}

// An endpoint writes its answer while the database is open, since results point into mapped files.
type endpoint func(ctx context.Context, s *session, w http.ResponseWriter, r *http.Request) error

func (a *api) register(mux *http.ServeMux) {
	for path, h := range map[string]http.Handler{
		"query":               a.handle(a.instantQuery),
		"query_range":         a.handle(a.rangeQuery),
		"labels":              a.handle(a.labels),
		"label/{name}/values": a.handle(a.labels),
		"alerts":              http.HandlerFunc(a.alerts),
	} {
		mux.Handle("GET /api/v1/"+path, h)
		mux.Handle("POST /api/v1/"+path, h)
	}
}

func (a *api) handle(serve endpoint) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
		if len(r.URL.RawQuery) > maxFormBytes {
			writeError(w, &http.MaxBytesError{Limit: maxFormBytes})
			return
		}
		if err := r.ParseForm(); err != nil {
			writeError(w, badData{err})
			return
		}
		timeout, err := durationParam(r, "timeout", queryTimeout)
		if err != nil {
			writeError(w, err)
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), min(timeout, queryTimeout))
		defer cancel()
		if err := a.running.enter(ctx); err != nil {
			writeError(w, err)
			return
		}
		defer a.running.leave()
		if err := a.db.use(ctx, func(s *session) error { return serve(ctx, s, w, r) }); err != nil {
			writeError(w, err)
		}
	})
}

func (a *api) instantQuery(ctx context.Context, s *session, w http.ResponseWriter, r *http.Request) error {
	at, err := timeParam(r, "time", time.Now())
	if err != nil {
		return err
	}
	return a.execute(ctx, w, r.FormValue("query"), func(text string) (promql.Query, error) {
		return a.engine.NewInstantQuery(ctx, meteredQueryable(s), nil, text, at)
	})
}

func (a *api) rangeQuery(ctx context.Context, s *session, w http.ResponseWriter, r *http.Request) error {
	start, startErr := timeParam(r, "start", time.Time{})
	end, endErr := timeParam(r, "end", time.Time{})
	step, stepErr := durationParam(r, "step", 0)
	switch err := errors.Join(startErr, endErr, stepErr); {
	case err != nil:
		return err
	case start.IsZero() || end.IsZero() || step == 0:
		return badData{errors.New("start, end and step are required")}
	case end.Before(start):
		return badData{errors.New("end is before start")}
	case end.Sub(start)/step > maxSteps:
		return badData{fmt.Errorf("the range has more than %d steps; use a longer step", maxSteps)}
	}
	return a.execute(ctx, w, r.FormValue("query"), func(text string) (promql.Query, error) {
		return a.engine.NewRangeQuery(ctx, meteredQueryable(s), nil, text, start, end, step)
	})
}

func (a *api) execute(ctx context.Context, w http.ResponseWriter, text string, prepare preparer) error {
	if err := checkText(text); err != nil {
		return badData{err}
	}
	var query promql.Query
	// A panic here is the query's fault, and no reason to reopen the database.
	if err := guard(func() (err error) { query, err = prepare(text); return err }); err != nil {
		return badData{errors.New(err.Error())}
	}
	defer query.Close()
	m := &meter{heavy: a.heavy}
	defer m.stop()
	statement := query.Statement().(*parser.EvalStmt)
	if err := m.start(ctx, statement); err != nil {
		return err
	}
	ctx = context.WithValue(ctx, meterKey{}, m)
	if err := shortCircuit(ctx, statement.Expr, prepare); err != nil {
		return err
	}
	result := query.Exec(ctx)
	if result.Err != nil {
		return result.Err
	}
	warnings, infos := result.Warnings.AsStrings(text, 10, 10)
	writeResult(w, result.Value, warnings, infos)
	return nil
}

// labels lists label names, or the values of the one in the path.
func (a *api) labels(ctx context.Context, s *session, w http.ResponseWriter, r *http.Request) error {
	start, startErr := timeParam(r, "start", time.Unix(0, 0))
	end, endErr := timeParam(r, "end", time.Now().Add(maxAhead))
	selectors, matchErr := a.selectors(r.Form["match[]"])
	limit, limitErr := limitParam(r)
	if err := errors.Join(startErr, endErr, matchErr, limitErr); err != nil {
		return err
	}
	q, err := s.Querier(start.UnixMilli(), end.UnixMilli())
	if err != nil {
		return err
	}
	defer q.Close()
	hints := &storage.LabelHints{Limit: limit + 1}
	all := []string{}
	for _, matchers := range selectors {
		var found []string
		if name := r.PathValue("name"); name != "" {
			found, _, err = q.LabelValues(ctx, model.UnescapeName(name, model.ValueEncodingEscaping), hints, matchers...)
		} else {
			found, _, err = q.LabelNames(ctx, hints, matchers...)
		}
		if err != nil {
			return err
		}
		all = append(all, found...)
		slices.Sort(all)
		all = slices.Compact(all)
		all = all[:min(len(all), limit+1)]
	}
	var warnings []string
	if len(all) > limit {
		all, warnings = all[:limit], []string{"results truncated due to limit"}
	}
	writeData(w, all, warnings)
	return nil
}

func (a *api) selectors(texts []string) ([][]*labels.Matcher, error) {
	if len(texts) == 0 {
		return [][]*labels.Matcher{nil}, nil
	}
	// As one text, so that the limits hold for all of them together.
	if err := checkText(strings.Join(texts, "\n")); err != nil {
		return nil, badData{err}
	}
	selectors, err := a.parser.ParseMetricSelectors(texts)
	if err != nil {
		return nil, badData{err}
	}
	return selectors, nil
}

type alertJSON struct {
	Labels          labels.Labels `json:"labels"`
	Annotations     labels.Labels `json:"annotations"`
	State           string        `json:"state"`
	ActiveAt        time.Time     `json:"activeAt"`
	KeepFiringSince time.Time     `json:"keepFiringSince,omitzero"`
	Value           string        `json:"value"`
}

// alerts needs no database, so that what fires stays on show while the store is down.
func (a *api) alerts(w http.ResponseWriter, _ *http.Request) {
	list := []alertJSON{}
	for _, alert := range a.alerter.active() {
		list = append(list, alertJSON{
			alert.Labels, alert.Annotations, alert.State.String(), alert.ActiveAt.UTC(), alert.KeepFiringSince.UTC(),
			strconv.FormatFloat(alert.Value, 'e', -1, 64),
		})
	}
	writeData(w, map[string][]alertJSON{"alerts": list}, nil)
}

// maxSeconds is the year 2223. It keeps every difference of two times within a Duration.
const maxSeconds = 8e9

func timeParam(r *http.Request, name string, fallback time.Time) (time.Time, error) {
	text := r.FormValue(name)
	if text == "" {
		return fallback, nil
	}
	seconds, err := strconv.ParseFloat(text, 64)
	if t, dateErr := time.Parse(time.RFC3339Nano, text); dateErr == nil {
		seconds, err = float64(t.UnixMilli())/1000, nil
	}
	if err != nil || !(seconds >= 0 && seconds <= maxSeconds) {
		return time.Time{}, badData{fmt.Errorf("%s: %.40q is not a Unix or RFC 3339 time from 1970 to 2222", name, text)}
	}
	return time.UnixMilli(int64(math.Round(seconds * 1000))), nil
}

func durationParam(r *http.Request, name string, fallback time.Duration) (time.Duration, error) {
	text := r.FormValue(name)
	if text == "" {
		return fallback, nil
	}
	seconds, err := strconv.ParseFloat(text, 64)
	if d, unitErr := model.ParseDuration(text); unitErr == nil {
		seconds, err = time.Duration(d).Seconds(), nil
	}
	if err != nil || !(seconds >= 0.001 && seconds <= maxSeconds) {
		return 0, badData{fmt.Errorf("%s: %.40q is not a duration of 1ms or more", name, text)}
	}
	return time.Duration(math.Round(seconds*1000)) * time.Millisecond, nil
}

func limitParam(r *http.Request) (int, error) {
	text := r.FormValue("limit")
	if text == "" || text == "0" {
		return maxLabelResults, nil
	}
	limit, err := strconv.Atoi(text)
	if err != nil || limit < 0 {
		return 0, badData{fmt.Errorf("limit: %.40q is not a count", text)}
	}
	return min(limit, maxLabelResults), nil
}
