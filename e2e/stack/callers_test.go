//go:build e2e

package stack

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/stopscope/stopscope/e2e/internal/rig"
	"github.com/stopscope/stopscope/instrument"
	"github.com/stopscope/stopscope/instrument/otlp"
)

// goAppArgument turns the test binary into an application that uses the library.
const goAppArgument = "go-app"

// A call is one line of a caller's input. The caller answers with its error as a JSON string, empty for none.
type call struct {
	Method  string            `json:"method"`
	Path    string            `json:"path"`
	Body    string            `json:"body"`
	Model   string            `json:"model"`
	Stream  bool              `json:"stream"`
	Headers map[string]string `json:"headers"`
	// Leave closes the stream after its first event.
	Leave bool `json:"leave"`
}

// A caller is a process that makes calls with an official SDK.
type caller struct {
	t       *testing.T
	cmd     *exec.Cmd
	stdin   io.WriteCloser
	answers *json.Decoder
	stderr  bytes.Buffer
}

func startCaller(t *testing.T, cmd *exec.Cmd, key, baseURL string, env ...string) *caller {
	t.Helper()
	c := &caller{t: t, cmd: cmd}
	cmd.Env = append(rig.Environ(env...), "ANTHROPIC_API_KEY="+key, "ANTHROPIC_BASE_URL="+baseURL)
	cmd.Stderr = &c.stderr
	stdout, err := cmd.StdoutPipe()
	rig.Check(t, err)
	c.answers = json.NewDecoder(stdout)
	c.stdin, err = cmd.StdinPipe()
	rig.Check(t, err)
	rig.Check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		if t.Failed() && c.stderr.Len() > 0 {
			t.Logf("end of the caller's log:\n%s", c.stderr.Bytes()[max(0, c.stderr.Len()-2000):])
		}
	})
	return c
}

func startGoApp(t *testing.T, key, baseURL string, env ...string) *caller {
	t.Helper()
	self, err := os.Executable()
	rig.Check(t, err)
	return startCaller(t, exec.Command(self, goAppArgument), key, baseURL, env...)
}

// installTypeScriptApp returns the path of its script.
func installTypeScriptApp(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	rig.Check(t, os.CopyFS(dir, os.DirFS("testdata/typescript")))
	rig.InstallPackages(t, dir)
	return filepath.Join(dir, "caller.js")
}

// try makes the exchange's call and returns the SDK's error, if any.
func (c *caller) try(e *exchange) (problem string) {
	c.t.Helper()
	rig.Check(c.t, json.NewEncoder(c.stdin).Encode(e.call()))
	rig.Check(c.t, c.answers.Decode(&problem))
	return problem
}

// send makes the calls, and requires the SDK to fail on just those that the API failed.
func (c *caller) send(exchanges ...*exchange) {
	c.t.Helper()
	for _, e := range exchanges {
		if problem := c.try(e); (problem != "") != e.fails() {
			c.t.Errorf("%s: the SDK's error is %q, want one: %t", e.ID, problem, e.fails())
		}
	}
}

// exit lets the process end as soon as it can.
func (c *caller) exit() {
	c.t.Helper()
	rig.Check(c.t, c.stdin.Close())
	rig.Check(c.t, c.cmd.Wait())
}

func runGoApp() error {
	ctx := context.Background()
	shutdown, err := otlp.Setup(ctx)
	if err != nil {
		return err
	}
	transport := instrument.NewTransport(nil, instrument.WithLabels("team"))
	client := anthropic.NewClient(option.WithHTTPClient(&http.Client{Transport: transport}), option.WithMaxRetries(0))
	ctx = instrument.ContextWithLabel(ctx, "team", "search")

	for in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout); in.More(); {
		var c call
		if err := in.Decode(&c); err != nil {
			return err
		}
		problem := ""
		if err := c.makeWith(ctx, &client); err != nil {
			problem = err.Error()
		}
		if err := out.Encode(problem); err != nil {
			return err
		}
	}
	return shutdown(ctx)
}

func (c call) makeWith(ctx context.Context, client *anthropic.Client) (err error) {
	var opts []option.RequestOption
	for name, value := range c.Headers {
		opts = append(opts, option.WithHeader(name, value))
	}
	messages := []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("Hello"))}
	params := anthropic.MessageNewParams{Model: c.Model, MaxTokens: 64, Messages: messages}

	switch route, _, _ := strings.Cut(c.Path, "?"); {
	case strings.HasSuffix(route, "/v1/messages") && c.Stream:
		return drain(client.Messages.NewStreaming(ctx, params, opts...), c.Leave)
	case strings.HasSuffix(route, "/v1/messages"):
		_, err = client.Messages.New(ctx, params, opts...)
	case strings.HasSuffix(route, "/count_tokens"):
		_, err = client.Messages.CountTokens(ctx, anthropic.MessageCountTokensParams{Model: c.Model, Messages: messages}, opts...)
	case strings.HasSuffix(route, "/results"):
		id := path.Base(path.Dir(route))
		return drain(client.Messages.Batches.ResultsStreaming(ctx, id, anthropic.MessageBatchResultsParams{}, opts...), false)
	default:
		if c.Body != "" {
			opts = append(opts, option.WithRequestBody("application/json", []byte(c.Body)))
		}
		var answer []byte
		err = client.Execute(ctx, c.Method, strings.TrimPrefix(c.Path, "/"), nil, &answer, opts...)
	}
	return err
}

type stream interface {
	Next() bool
	Err() error
	Close() error
}

func drain(s stream, leave bool) error {
	for s.Next() {
		if leave {
			break
		}
	}
	return errors.Join(s.Err(), s.Close())
}
