// Package query answers PromQL over the history, within limits on time and memory.
package query

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/storage"
	"github.com/rs/zerolog"

	"github.com/stopscope/stopscope/internal/server/host/fault"
	"github.com/stopscope/stopscope/internal/server/host/limits"
	"github.com/stopscope/stopscope/internal/server/series/history"
	"github.com/stopscope/stopscope/internal/server/series/rollup"
)

// An API is the part of Prometheus's HTTP API that dashboards use.
type API struct {
	db *history.History
	// flush writes what has been counted, so that an answer has the call that has just ended.
	flush   func(context.Context)
	engine  *promql.Engine
	parser  parser.Parser
	running *limits.Gate
	heavy   *limits.Gate
}

// NewEngine returns an engine with the store's limits.
func NewEngine(log zerolog.Logger) *promql.Engine {
	return promql.NewEngine(promql.EngineOpts{
		Logger: fault.LibraryLogger(log, zerolog.WarnLevel), MaxSamples: limits.MaxSamples, Timeout: limits.QueryTimeout, LookbackDelta: lookback,
		EnableAtModifier: true, EnableNegativeOffset: true, Parser: parser.NewParser(parser.Options{}),
		NoStepSubqueryIntervalFn: func(int64) int64 { return defaultSubqueryStep.Milliseconds() },
	})
}

// NewAPI answers from db.
func NewAPI(db *history.History, flush func(context.Context), log zerolog.Logger) *API {
	return &API{
		db: db, flush: flush, engine: NewEngine(log), parser: parser.NewParser(parser.Options{}),
		running: limits.NewGate(limits.QueriesAtOnce()), heavy: limits.NewGate(1),
	}
}

// An endpoint writes its answer while the database is open, since results point into mapped files.
type endpoint func(ctx context.Context, s *history.Handle, w http.ResponseWriter, r *http.Request) error

// Register adds the routes under /api/v1/.
func (a *API) Register(mux *http.ServeMux) {
	for path, h := range map[string]http.Handler{
		"query":               a.handle(a.instantQuery),
		"query_range":         a.handle(a.rangeQuery),
		"labels":              a.handle(a.labels),
		"label/{name}/values": a.handle(a.labels),
	} {
		mux.Handle("GET /api/v1/"+path, h)
		mux.Handle("POST /api/v1/"+path, h)
	}
}

func (a *API) handle(serve endpoint) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, limits.MaxFormBytes)
		if len(r.URL.RawQuery) > limits.MaxFormBytes {
			writeError(w, &http.MaxBytesError{Limit: limits.MaxFormBytes})
			return
		}
		if err := r.ParseForm(); err != nil {
			writeError(w, badData{err})
			return
		}
		timeout, err := durationParam(r, "timeout", limits.QueryTimeout)
		if err != nil {
			writeError(w, err)
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), min(timeout, limits.QueryTimeout))
		defer cancel()
		a.flush(ctx)
		if err := a.running.Enter(ctx); err != nil {
			writeError(w, err)
			return
		}
		defer a.running.Leave()
		if err := a.db.Use(ctx, func(s *history.Handle) error { return serve(ctx, s, w, r) }); err != nil {
			writeError(w, err)
		}
	})
}

func (a *API) instantQuery(ctx context.Context, s *history.Handle, w http.ResponseWriter, r *http.Request) error {
	at, err := timeParam(r, "time", time.Now())
	if err != nil {
		return err
	}
	return a.execute(ctx, w, r.FormValue("query"), func(text string) (promql.Query, error) {
		return a.engine.NewInstantQuery(ctx, forAPI(s), nil, text, at)
	})
}

func (a *API) rangeQuery(ctx context.Context, s *history.Handle, w http.ResponseWriter, r *http.Request) error {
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
	case end.Sub(start)/step > limits.MaxSteps:
		return badData{fmt.Errorf("the range has more than %d steps; use a longer step", limits.MaxSteps)}
	}
	return a.execute(ctx, w, r.FormValue("query"), func(text string) (promql.Query, error) {
		expr, err := a.parser.ParseExpr(text)
		if err != nil {
			return nil, err
		}
		early := lead(expr, start, step)
		return a.engine.NewRangeQuery(ctx, forAPI(s), nil, text, start.Add(-early), end.Add(-early), step)
	})
}

func (a *API) execute(ctx context.Context, w http.ResponseWriter, text string, prepare func(text string) (promql.Query, error)) error {
	if err := checkText(text); err != nil {
		return badData{err}
	}
	var query promql.Query
	// A panic here is the query's fault, and no reason to reopen the database.
	if err := fault.Guard(func() (err error) { query, err = prepare(text); return err }); err != nil {
		return badData{errors.New(err.Error())}
	}
	defer query.Close()
	m := &memoryBudget{heavy: a.heavy}
	defer m.stop()
	statement := query.Statement().(*parser.EvalStmt)
	if err := m.start(ctx, statement); err != nil {
		return err
	}
	ctx = context.WithValue(ctx, budgetKey{}, m)
	markViews(statement.Expr)
	result := query.Exec(ctx)
	if result.Err != nil {
		return result.Err
	}
	warnings, infos := result.Warnings.AsStrings(text, 10, 10)
	writeResult(w, result.Value, warnings, infos)
	return nil
}

// labels lists label names, or the values of the one in the path.
func (a *API) labels(ctx context.Context, s *history.Handle, w http.ResponseWriter, r *http.Request) error {
	start, startErr := timeParam(r, "start", time.Unix(0, 0))
	end, endErr := timeParam(r, "end", time.Now().Add(limits.MaxAhead))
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
		matchers = asStored(matchers, r.PathValue("name"))
		if name := r.PathValue("name"); name != "" {
			found, _, err = q.LabelValues(ctx, model.UnescapeName(name, model.ValueEncodingEscaping), hints, matchers...)
		} else {
			found, _, err = q.LabelNames(ctx, hints, matchers...)
			found = slices.DeleteFunc(found, func(name string) bool { return name == rollup.OneLabelKey })
		}
		if err != nil {
			return err
		}
		if r.PathValue("name") == model.MetricNameLabel {
			found = publicNames(found)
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

func (a *API) selectors(texts []string) ([][]*labels.Matcher, error) {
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
