package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/host/fault"
)

// chunkBytes of rows are handed over at once.
const chunkBytes = 64 << 10

// A chunk is some rows as text: separators part the values, and a line break ends each. No value has either.
type chunk struct {
	times []int64
	text  string
}

// eachRecord makes records of some columns of the calls, and gives each with the size of its text.
// SQLite reads on one core while the records are made on another, which take about as long.
func eachRecord(ctx context.Context, tx *sql.Tx, columns []string, clause string, args []any, do func(*call.Record, int) error) error {
	var texts, decimals []string
	for _, name := range columns {
		if f, known := call.FieldNamed(name); known && f.Kind == call.Decimal {
			decimals = append(decimals, name)
		} else {
			texts = append(texts, name)
		}
	}
	chunks, enough := make(chan chunk, 4), make(chan struct{})
	var readErr error
	var reading sync.WaitGroup
	reading.Go(func() {
		defer close(chunks)
		readErr = fault.Guard(func() error { return readChunks(ctx, tx, texts, decimals, clause, args, chunks, enough) })
	})
	err := func() error {
		defer func() {
			close(enough)
			reading.Wait() // The transaction must outlive it.
		}()
		return parseChunks(chunks, slices.Concat(texts, decimals), do)
	}()
	return cmp.Or(err, readErr)
}

// readChunks takes the columns as one, since each costs a trip through the driver. But SQLite's text would round a decimal.
func readChunks(ctx context.Context, tx *sql.Tx, texts, decimals []string, clause string, args []any, chunks chan<- chunk, enough <-chan struct{}) error {
	var at int64
	var row string
	numbers, targets := make([]float64, len(decimals)), []any{&at, &row}
	for i := range numbers {
		targets = append(targets, &numbers[i])
	}
	var times []int64
	var text []byte
	send := func() error {
		select {
		case <-enough:
			return context.Canceled
		case chunks <- chunk{times, string(text)}:
			times, text = nil, text[:0]
			return nil
		}
	}
	selected := slices.Concat([]string{"time", "concat(" + strings.Join(texts, ", '"+calllog.Separator+"', ") + ")"}, decimals)
	err := each(ctx, tx, "SELECT "+strings.Join(selected, ", ")+clause, args, targets, func() error {
		times, text = append(times, at), append(text, row...)
		for _, n := range numbers {
			text = strconv.AppendFloat(append(text, calllog.Separator...), n, 'g', -1, 64)
		}
		if text = append(text, '\n'); len(text) < chunkBytes {
			return nil
		}
		return send()
	})
	if err != nil {
		return err
	}
	return send()
}

func parseChunks(chunks <-chan chunk, columns []string, do func(*call.Record, int) error) error {
	var row string
	anonymous := !slices.Contains(columns, "id")
	fields := func(yield func(name, value string) bool) {
		more, rest := !anonymous || yield("id", "-"), row
		for i := 0; more && i < len(columns); i++ {
			var value string
			if value, rest, _ = strings.Cut(rest, calllog.Separator); columns[i] == "labels" {
				more = yieldLabels(value, yield)
			} else if value != "" {
				more = yield(columns[i], value)
			}
		}
	}
	for c := range chunks {
		for _, at := range c.times {
			row, c.text, _ = strings.Cut(c.text, "\n")
			r, err := call.ParseStored(timeOf(at), fields)
			if err != nil {
				return fmt.Errorf("the call of %s: %w", timeOf(at).Format(time.RFC3339Nano), err)
			}
			if err := do(r, len(row)); err != nil {
				return err
			}
		}
	}
	return nil
}

func yieldLabels(object string, yield func(name, value string) bool) bool {
	for name, value := range labelsIn(object) {
		if !yield(call.LabelPrefix+name, value) {
			return false
		}
	}
	return true
}

func timeOf(nanoseconds int64) time.Time { return time.Unix(0, nanoseconds).UTC() }
