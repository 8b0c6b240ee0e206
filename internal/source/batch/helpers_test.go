package batch

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stopscope/stopscope/internal/assess"
)

func file(name, text string) Input { return Input{Name: name, Reader: strings.NewReader(text)} }

func answered(id string) string {
	return fmt.Sprintf(`{"custom_id":%q,"result":{"type":"succeeded","message":{"model":"claude-fable-5","content":[{"type":"text","text":"é"}],"stop_reason":"end_turn","usage":{"input_tokens":10,"output_tokens":5}}}}`+"\n", id)
}

func refused(id, category string) string {
	return fmt.Sprintf(`{"custom_id":%q,"result":{"type":"succeeded","message":{"model":"claude-fable-5","content":[],"stop_reason":"refusal","stop_details":{"category":"%s"},"usage":{"input_tokens":10}}}}`+"\n", id, category)
}

func request(id, model string) string {
	return fmt.Sprintf(`{"custom_id":%q,"params":{"model":%q,"messages":[{"role":"user","content":"é 🙂"}]}}`, id, model)
}

type notes []string

func (n *notes) add(text string) { *n = append(*n, text) }

func (n notes) String() string { return strings.Join(n, "\n") }

func report(t testing.TB, in Input) (*Report, notes, error) {
	var said notes
	reporter := NewReporter(assess.Rules{}, said.add)
	err := reporter.Add(t.Context(), in)
	return reporter.Report(), said, err
}

func build(requests, results Input) (*Body, notes, error) {
	var said notes
	retry := Retry{Model: "new", Note: said.add}
	if err := retry.ReadResults(results); err != nil {
		return nil, said, err
	}
	body, err := retry.Build(requests)
	return body, said, err
}

// retried returns the text of the retry's body.
func retried(t *testing.T, requests, results string) (string, notes) {
	t.Helper()
	body, said, err := build(file("requests", requests), file("results", results))
	if err != nil {
		t.Fatal(err)
	}
	text, _ := io.ReadAll(body.Reader())
	if int64(len(text)) != body.Size() {
		t.Errorf("Size is %d, and the text has %d bytes", body.Size(), len(text))
	}
	return string(text), said
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got error %v, want one with %q", err, words)
	}
}

func utf16Of(text string, bigEndian bool) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		if bigEndian {
			unit = unit<<8 | unit>>8
		}
		out = append(out, byte(unit), byte(unit>>8))
	}
	return string(out)
}

func crlf(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

// savedForms are the ways in which people's tools save the same text.
var savedForms = map[string]func(string) string{
	"CRLF":             crlf,
	"BOM":              func(s string) string { return "\uFEFF" + s },
	"blank lines":      func(s string) string { return "\n" + strings.ReplaceAll(s, "\n", "\n \t\n") },
	"no final newline": func(s string) string { return strings.TrimSuffix(s, "\n") },
	"PowerShell":       func(s string) string { return utf16Of("\uFEFF"+crlf(s), false) },
	"UTF-16BE":         func(s string) string { return utf16Of("\uFEFF"+s, true) },
}

// generated is an input of n parts that is never in memory as a whole.
type generated struct {
	n, next    int
	appendPart func(to []byte, i int) []byte
	buffer     []byte
	unread     []byte
}

func (g *generated) Read(p []byte) (int, error) {
	if len(g.unread) == 0 {
		if g.next == g.n {
			return 0, io.EOF
		}
		g.buffer = g.appendPart(g.buffer[:0], g.next)
		g.unread = g.buffer
		g.next++
	}
	n := copy(p, g.unread)
	g.unread = g.unread[n:]
	return n, nil
}
