package query

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/stopscope/stopscope/internal/server/host/limits"
	"github.com/stopscope/stopscope/internal/server/series/history"
)

// badData marks an error in the request's parameters.
type badData struct{ error }

func (e badData) Unwrap() error { return e.error }

func writeError(w http.ResponseWriter, err error) {
	code, kind := http.StatusUnprocessableEntity, "execution"
	_, timedOut := errors.AsType[promql.ErrQueryTimeout](err)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		code, kind = http.StatusRequestEntityTooLarge, "bad_data"
	} else if _, bad := errors.AsType[badData](err); bad {
		code, kind = http.StatusBadRequest, "bad_data"
	} else if errors.Is(err, history.ErrUnavailable) || errors.Is(err, limits.ErrBusy) {
		code, kind = http.StatusServiceUnavailable, "unavailable"
	} else if timedOut || errors.Is(err, context.DeadlineExceeded) {
		code, kind = http.StatusServiceUnavailable, "timeout"
	}
	begin(w, code)
	_ = json.NewEncoder(w).Encode(map[string]string{"status": "error", "errorType": kind, "error": err.Error()})
}

func begin(w http.ResponseWriter, code int) {
	// A client that stops reading must give up its place, and the result's memory.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(limits.QueryTimeout))
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(code)
}

func writeData[T any](w http.ResponseWriter, data T, warnings []string) {
	begin(w, http.StatusOK)
	_ = json.NewEncoder(w).Encode(struct {
		Status   string   `json:"status"`
		Data     T        `json:"data"`
		Warnings []string `json:"warnings,omitempty"`
	}{"success", data, warnings})
}

// writeResult streams a query's result, since its JSON is larger than the result itself.
func writeResult(w http.ResponseWriter, value parser.Value, warnings, infos []string) {
	begin(w, http.StatusOK)
	out := resultWriter{bufio.NewWriterSize(w, 32<<10)}
	defer out.Flush()
	out.text(`{"status":"success","data":{"resultType":"` + string(value.Type()) + `","result":`)
	switch v := value.(type) {
	case promql.Matrix:
		writeList(out, v, func(s promql.Series) {
			out.metric(s.Metric, "values")
			writeList(out, s.Floats, out.point)
			out.text("}")
		})
	case promql.Vector:
		writeList(out, v, func(s promql.Sample) {
			out.metric(s.Metric, "value")
			out.point(promql.FPoint{T: s.T, F: s.F})
			out.text("}")
		})
	default:
		writeJSON(out, v)
	}
	out.text("}")
	if len(warnings) > 0 {
		out.text(`,"warnings":`)
		writeJSON(out, warnings)
	}
	if len(infos) > 0 {
		out.text(`,"infos":`)
		writeJSON(out, infos)
	}
	out.text("}\n")
}

// A resultWriter ignores write errors: they mean that the client has gone.
type resultWriter struct{ *bufio.Writer }

func (w resultWriter) text(s string) { _, _ = w.WriteString(s) }

func (w resultWriter) metric(ls labels.Labels, nextKey string) {
	w.text(`{"metric":`)
	writeJSON(w, ls)
	w.text(`,"` + nextKey + `":`)
}

func (w resultWriter) point(p promql.FPoint) {
	b := append(w.AvailableBuffer(), '[')
	b = append(strconv.AppendFloat(b, float64(p.T)/1000, 'f', -1, 64), `,"`...)
	// As in Prometheus, only extreme values take an exponent.
	format := byte('f')
	if size := max(p.F, -p.F); size != 0 && (size < 1e-6 || size >= 1e21) {
		format = 'e'
	}
	_, _ = w.Write(append(strconv.AppendFloat(b, p.F, format, -1, 64), `"]`...))
}

func writeJSON[T any](w resultWriter, v T) {
	data, _ := json.Marshal(v)
	_, _ = w.Write(data)
}

func writeList[T any](w resultWriter, items []T, each func(T)) {
	w.text("[")
	for i, item := range items {
		if i > 0 {
			w.text(",")
		}
		each(item)
	}
	w.text("]")
}
