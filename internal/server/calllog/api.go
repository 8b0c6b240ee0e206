package calllog

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/host/limits"
)

const defaultLimit = 100

// Mount adds the list, the totals and the names of the fields to mux.
func Mount(mux *http.ServeMux, log *Log) {
	a := api{log, limits.NewGate(limits.MaxRunning)}
	mux.HandleFunc("GET /api/v1/calls", a.serve(a.list, "cursor"))
	mux.HandleFunc("GET /api/v1/calls/totals", a.serve(a.totals, "by", "sort", "order", "latency"))
	mux.HandleFunc("GET /api/v1/calls/fields", a.serve(a.fields))
}

type api struct {
	*Log
	// answering bounds the answers that are in memory.
	answering *limits.Gate
}

type question struct {
	Selection
	query url.Values
	// limit is 0 if none was given.
	limit            int
	csv, spreadsheet bool
}

func (a api) serve(answer func(http.ResponseWriter, *http.Request, question) error, own ...string) http.HandlerFunc {
	own = append(own, "limit", "format", "spreadsheet")
	return func(w http.ResponseWriter, r *http.Request) {
		q, err := parseQuestion(r.URL.RawQuery, own)
		if err == nil {
			err = a.answering.Enter(r.Context())
		}
		if err == nil {
			defer a.answering.Leave()
			err = answer(w, r, q)
		}
		if err != nil {
			WriteError(w, err)
		}
	}
}

func parseQuestion(rawQuery string, own []string) (q question, err error) {
	// URL.Query would skip a filter that it cannot read, and so answer another question.
	if q.query, err = url.ParseQuery(rawQuery); err != nil {
		return q, BadRequest(err.Error())
	}
	if text := q.query.Get("limit"); text != "" {
		if q.limit, err = strconv.Atoi(text); err != nil || q.limit < 1 {
			return q, BadRequest("limit must be a whole number above 0")
		}
	}
	format := cmp.Or(q.query.Get("format"), "json")
	if q.csv = format == "csv"; !q.csv && format != "json" {
		return q, BadRequest("format must be json or csv")
	}
	if q.Selection, err = ParseSelection(q.query, time.Now(), own...); err != nil {
		return q, err
	}
	for name, set := range map[string]*bool{"spreadsheet": &q.spreadsheet, "latency": &q.Latency} {
		if *set, err = strconv.ParseBool(cmp.Or(q.query.Get(name), "false")); err != nil {
			return q, badRequest("%s must be true or false", name)
		}
	}
	q.Order, err = ParseOrder(q.query.Get("sort"), q.query.Get("order"))
	return q, err
}

func (a api) list(w http.ResponseWriter, r *http.Request, q question) error {
	page, err := a.List(r.Context(), q.Selection, cmp.Or(q.limit, defaultLimit), q.query.Get("cursor"))
	if err != nil {
		return err
	}
	if page.Next != "" {
		w.Header().Set("Stopscope-Next", page.Next)
	}
	q.send(w, &page, page.Coverage, "calls")
	return nil
}

func (a api) totals(w http.ResponseWriter, r *http.Request, q question) error {
	table, err := a.Totals(r.Context(), q.Selection, SplitBy(q.query["by"]))
	if err == nil {
		err = a.NoteAbsentLabels(r.Context(), q.Selection, &table)
	}
	if err != nil {
		return err
	}
	table.Arrange(q.limit)
	q.send(w, &table, table.Coverage, "totals")
	return nil
}

func (a api) fields(w http.ResponseWriter, r *http.Request, q question) error {
	names, err := a.labelNames(r.Context(), q.Selection)
	if err != nil {
		return err
	}
	var answer struct {
		Filters []string `json:"filters"`
		By      []string `json:"by"`
	}
	for _, f := range call.Fields {
		if answer.Filters = append(answer.Filters, f.Name); groupable(f) {
			answer.By = append(answer.By, f.Name)
		}
	}
	labels := SpellOut([]string{EveryLabel}, names)
	answer.Filters = slices.Concat(answer.Filters, []string{RanModel, RefusingModel, ClientRescued}, labels)
	answer.By = slices.Concat(answer.By, []string{RanModel}, labels, []string{Day, Hour})
	begin(w, "application/json")
	_ = json.NewEncoder(w).Encode(answer)
	return nil
}

// An Answer is a [Page] or a [Table].
type Answer interface {
	WriteJSON(io.Writer) error
	sheet() sheet
}

// send ignores write errors: they mean that the client has gone.
func (q question) send(w http.ResponseWriter, answer Answer, coverage Coverage, filename string) {
	if !q.csv {
		begin(w, "application/json")
		_ = answer.WriteJSON(w)
		return
	}
	filename += "-" + periodName(cmp.Or(q.From, coverage.From), cmp.Or(q.To, coverage.To)) + ".csv"
	// CSV has no place for the coverage, and a download shows no header: hence the name.
	if len(coverage.Caveats()) > 0 {
		filename = "partial-" + filename
	}
	text, _ := json.Marshal(coverage)
	w.Header().Set("Stopscope-Coverage", string(text))
	w.Header().Set("Content-Disposition", `attachment; filename="`+filename+`"`)
	begin(w, "text/csv; charset=utf-8")
	_ = answer.sheet().write(w, q.spreadsheet)
}

func begin(w http.ResponseWriter, contentType string) {
	// A client that stops reading must give up the answer's memory.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(QueryTimeout))
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
}

// WriteError answers 400 to a [BadRequest] and 503 to anything else, in the form of the query API's errors.
func WriteError(w http.ResponseWriter, err error) {
	code, kind := http.StatusServiceUnavailable, "unavailable"
	if _, bad := errors.AsType[BadRequest](err); bad {
		code, kind = http.StatusBadRequest, "bad_data"
	}
	begin(w, "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(map[string]string{"status": "error", "errorType": kind, "error": err.Error()})
}
