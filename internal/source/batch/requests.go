package batch

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"github.com/tidwall/gjson"
)

// A requestReader walks a create body, a JSON array of requests or JSONL, and holds one request at a time.
type requestReader struct {
	in      Input
	source  *meteredReader
	decoder *json.Decoder
	value   json.RawMessage
	visit   func(id string, request []byte) error

	// before and after are the other members of a create body, ready to stand around "requests".
	before, after []byte
}

func (r *requestReader) read(in Input, maxBytes int64) error {
	text, looksLike, err := in.text()
	if err != nil {
		return err
	}
	r.in, r.source = in, &meteredReader{Reader: text, maxValue: maxBytes}
	r.decoder = json.NewDecoder(r.source)
	switch looksLike {
	case kindBody:
		err = r.readBody()
	case kindArray:
		err = r.readArray()
	case kindRequests, "":
		err = r.readRequests()
	case kindResults:
		return in.badLine(1, "this is %s, not requests; are the files swapped?", looksLike)
	default:
		return in.badLine(1, "this is %s, not a batch-create body or JSON lines of requests", looksLike)
	}
	if err != nil {
		return err
	}
	switch _, err := r.decoder.Token(); {
	case errors.Is(err, io.EOF):
		return nil
	case r.source.err != nil:
		return in.failed(r.source.err)
	default:
		return in.badLine(r.line(), "unexpected text after the requests")
	}
}

func (r *requestReader) readBody() error {
	if err := r.expect('{'); err != nil {
		return err
	}
	for found := false; r.decoder.More(); {
		token, err := r.decoder.Token()
		if err != nil {
			return r.explain(err)
		}
		key, _ := token.(string)
		if key == "requests" {
			if err := r.readArray(); err != nil {
				return err
			}
			found = true
			continue
		}
		if err := r.next(); err != nil {
			return err
		}
		member := append(append(quoted(key), ':'), compact(nil, r.value)...)
		if found {
			r.after = append(append(r.after, ','), member...)
		} else {
			r.before = append(append(r.before, member...), ',')
		}
		if int64(len(r.before)+len(r.after)) > r.source.maxValue {
			return r.in.failed(errValueTooLarge)
		}
	}
	return r.expect('}')
}

func (r *requestReader) readArray() error {
	if err := r.expect('['); err != nil {
		return err
	}
	if err := r.readRequests(); err != nil {
		return err
	}
	return r.expect(']')
}

func (r *requestReader) readRequests() error {
	for r.decoder.More() {
		if err := r.next(); err != nil {
			return err
		}
		id := gjson.GetBytes(r.value, "custom_id")
		if r.value[0] != '{' || id.Type != gjson.String || id.Str == "" {
			return r.in.badLine(r.valueLine(), "the request has no custom_id")
		}
		if err := r.visit(id.Str, r.value); err != nil {
			return r.in.badLine(r.valueLine(), "%v", err)
		}
	}
	return nil
}

func (r *requestReader) next() error {
	r.source.mark = r.decoder.InputOffset()
	if err := r.decoder.Decode(&r.value); err != nil {
		return r.explain(err)
	}
	return nil
}

func (r *requestReader) expect(delimiter json.Delim) error {
	token, err := r.decoder.Token()
	if err != nil {
		return r.explain(err)
	}
	if token != delimiter {
		return r.in.badLine(r.line(), "%q was expected here", rune(delimiter))
	}
	return nil
}

// explain names the line of a decoder's error. The decoder stands at the start of the value that it could not read.
func (r *requestReader) explain(err error) error {
	if r.source.err != nil {
		return r.in.failed(r.source.err)
	}
	unread, _ := io.ReadAll(r.decoder.Buffered())
	unread = bytes.TrimLeft(unread, " \t\r\n")
	start := r.source.lines + 1 - bytes.Count(unread, newline)
	var syntax, within *json.SyntaxError
	if !errors.As(err, &syntax) {
		return r.in.badLine(start, "the file ends before its JSON does: it was cut short")
	}
	// A decoder's own offsets leave out what Token has read.
	if errors.As(json.Unmarshal(unread, new(json.RawMessage)), &within) && within.Error() == syntax.Error() {
		if further := bytes.Count(unread[:within.Offset-1], newline); further > 0 {
			return r.in.badLine(start, "the JSON that starts here is not valid: %v on line %d", err, start+further)
		}
	}
	return r.in.badLine(start, "not valid JSON: %v", err)
}

var newline = []byte{'\n'}

// line is where the decoder stands.
func (r *requestReader) line() int {
	unread, _ := io.ReadAll(r.decoder.Buffered())
	return r.source.lines + 1 - bytes.Count(unread, newline)
}

// valueLine is where the last value started.
func (r *requestReader) valueLine() int { return r.line() - bytes.Count(r.value, newline) }

var errValueTooLarge = errors.New("one JSON value is larger than the 256 MB that a whole batch may have")

// A meteredReader counts lines, and keeps the decoder from buffering a value of any size.
type meteredReader struct {
	io.Reader
	maxValue int64
	lines    int
	// mark is the offset at which the current value starts.
	offset, mark int64
	// err is the first failure other than the end of the input.
	err error
}

func (m *meteredReader) Read(p []byte) (int, error) {
	if m.err == nil && m.offset-m.mark > m.maxValue {
		m.err = errValueTooLarge
	}
	if m.err != nil {
		return 0, m.err
	}
	// The decoder looks over pending white space again after each read, so short reads would make a long run of it quadratic.
	n, err := io.ReadFull(m.Reader, p)
	m.lines, m.offset = m.lines+bytes.Count(p[:n], newline), m.offset+int64(n)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return n, nil
	case err != nil && !errors.Is(err, io.EOF):
		m.err = err
	}
	return n, err
}
