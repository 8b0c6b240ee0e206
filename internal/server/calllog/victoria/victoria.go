// Package victoria reads the call log from VictoriaLogs, single or clustered, where a Collector has put it.
// That store keeps every copy of a record that was sent twice, so each query leaves the copies out.
package victoria

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

const (
	writeTimeout = 10 * time.Second
	maxLineBytes = 4 << 20
)

// A Store is a calllog.Store.
type Store struct {
	base   *url.URL
	client *http.Client
	// MostToCount and MostToSift are how many records one query may check for copies, and may take them out of.
	// Both take VictoriaLogs's memory, so longer ranges are asked for in halves.
	MostToCount, MostToSift int64

	rangeLimit atomic.Pointer[rangeLimit]
	// began is set while the log may need marking as new. beginning admits one to do that.
	began     atomic.Pointer[time.Time]
	beginning sync.Mutex
	stop      context.CancelFunc
}

// Open takes the base URL, which may have a path, a user and a password.
func Open(address string) (*Store, error) {
	base, err := url.Parse(address)
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Hostname() == "" {
		return nil, errors.New("want the URL of VictoriaLogs, such as http://localhost:9428")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DisableCompression = true // A scan would spend more time on that than on a local network.
	client := &http.Client{Transport: transport}
	return &Store{base: base, client: client, stop: func() {}, MostToCount: 10_000_000, MostToSift: 2_000_000}, nil
}

// Close implements calllog.Store.
func (s *Store) Close() error {
	s.stop()
	s.client.CloseIdleConnections()
	return nil
}

// Write implements calllog.Store, for the records that take no Collector. They get the fields that OTLP gives them.
func (s *Store) Write(ctx context.Context, batch call.Batch) error {
	if err := s.markBeginning(ctx); err != nil {
		return err
	}
	var body []byte
	add := func(name, value string) { body = call.AppendMember(body, name, value, call.Text) }
	begin := func(event string, at time.Time) {
		body = append(body, '{')
		add("_msg", event)
		add("_time", stamp(at.UnixNano()))
	}
	for _, r := range batch.Calls {
		begin(call.CallEvent, r.Time)
		for _, f := range call.Fields {
			if !f.IsZero(r) {
				add(f.Name, f.Format(r))
			}
		}
		for _, l := range r.Labels {
			add(call.LabelPrefix+l.Name, l.Value)
		}
		add("attempts", r.FlatAttempts())
		body = append(body, "}\n"...)
	}
	for _, d := range batch.Drops {
		begin(call.DropEvent, d.Last)
		add("id", d.ID)
		add("calls", strconv.FormatInt(d.Calls, 10))
		add("span_ms", strconv.FormatInt(d.SpanMS(), 10))
		body = append(body, "}\n"...)
	}
	return s.insert(ctx, body)
}

func (s *Store) insert(ctx context.Context, body []byte) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	answer, err := s.post(ctx, "insert/jsonline", http.Header{"Content-Type": {"application/stream+json"}, "Vl-Stream-Fields": {"job"}}, body)
	if err != nil {
		return err
	}
	return answer.Close()
}

func (s *Store) post(ctx context.Context, path string, header http.Header, body []byte) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.base.JoinPath(path).String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = header
	resp, err := s.client.Do(req)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // The URL may hold a token.
	}
	if err != nil {
		return nil, fmt.Errorf("VictoriaLogs cannot be reached: %w", err)
	}
	if resp.StatusCode/100 != 2 {
		defer func() { _ = resp.Body.Close() }()
		text, _ := io.ReadAll(io.LimitReader(resp.Body, maxLineBytes))
		return nil, fmt.Errorf("VictoriaLogs answered %d: %s", resp.StatusCode, causeIn(string(text)))
	}
	return resp.Body, nil
}

func formHeader() http.Header {
	return http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
}

var quotedQuery = regexp.MustCompile(`(?s) \[.*\]|; query=.*`)

// causeIn takes the query out of an error. It would crowd out the cause, and may name a user.
func causeIn(message string) string {
	return call.CleanText(strings.TrimSpace(quotedQuery.ReplaceAllString(message, "")))
}

// A line is one row of an answer. All values are text, and an empty one is left out.
type line map[string]string

// number is 0 for a field that is missing, and for the NaN that is the sum of nothing.
func (l line) number(name string) float64 {
	if n, err := strconv.ParseFloat(l[name], 64); err == nil && n > 0 && n < 1<<62 {
		return n
	}
	return 0
}

func (l line) count(name string) int64 { return int64(l.number(name)) }

func (l line) time(name string) time.Time {
	t, _ := time.Parse(time.RFC3339, l[name])
	return t
}

// each runs a query. The line is valid until do returns.
func (s *Store) each(ctx context.Context, query string, do func(line)) error {
	return s.query(ctx, query, func(l line) error { do(l); return nil })
}

func (s *Store) query(ctx context.Context, query string, do func(line) error) error {
	return s.objects(ctx, query, asLines(do))
}

// An object is a row of an answer as JSON, for a reader that needs no [line].
type object string

func (o object) fields(yield func(name, value string) bool) {
	gjson.Parse(string(o)).ForEach(func(name, value gjson.Result) bool { return yield(name.Str, value.Str) })
}

func asLines(do func(line) error) func(object) error {
	l := line{}
	return func(o object) error {
		clear(l)
		maps.Insert(l, o.fields)
		return do(l)
	}
}

func (s *Store) objects(ctx context.Context, query string, do func(object) error) error {
	// A cluster that has lost a node must fail, and not answer for the rest.
	form := url.Values{"query": {query}, "allow_partial_response": {"false"}, "timeout": {calllog.QueryTimeout.String()}}
	answer, err := s.post(ctx, "select/logsql/query", formHeader(), []byte(form.Encode()))
	if err != nil {
		return err
	}
	defer func() { _ = answer.Close() }()
	lines := bufio.NewScanner(answer)
	lines.Buffer(make([]byte, 64<<10), maxLineBytes)
	for lines.Scan() {
		// An error that comes after the first rows is plain text.
		text := lines.Text()
		if !strings.HasPrefix(text, "{") || !strings.HasSuffix(text, "}") {
			return fmt.Errorf("VictoriaLogs's answer is not JSON lines: %s", causeIn(text))
		}
		if err := do(object(text)); err != nil {
			return err
		}
	}
	return lines.Err()
}
