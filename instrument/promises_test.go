package instrument_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/stopscope/stopscope/instrument"
	"github.com/stopscope/stopscope/internal/metrictest"
)

const (
	oneCompleted = `claude_requests_total{outcome="completed"} 1`
	oneCanceled  = `claude_requests_total{outcome="canceled"} 1`
	oneRequest   = `claude_requests_total 1`
	noneActive   = `claude_requests_active 0`
)

func TestImportsStaySmall(t *testing.T) {
	allowed := []string{
		"github.com/stopscope/stopscope", "github.com/rs/zerolog", "github.com/mattn/go-colorable", "github.com/mattn/go-isatty",
		"github.com/klauspost/compress", "github.com/andybalholm/brotli", "go.yaml.in/yaml/v3", "golang.org/x/sys",
		"go.opentelemetry.io/otel", "go.opentelemetry.io/otel/metric", "go.opentelemetry.io/otel/trace",
		// The OTel API's own dependencies.
		"go.opentelemetry.io/otel/log", "go.opentelemetry.io/auto/sdk", "github.com/go-logr/logr", "github.com/go-logr/stdr", "github.com/cespare/xxhash/v2",
	}
	listed := must(exec.Command("go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", ".").Output())
	for module := range strings.FieldsSeq(string(listed)) {
		if !slices.Contains(allowed, module) {
			t.Errorf("the library depends on %s", module)
		}
	}
}

func TestUsersAreNotHeldToTheVersionsOfOurTests(t *testing.T) {
	required := string(must(os.ReadFile("../go.mod")))
	for _, module := range []string{"anthropic-sdk-go", "service/bedrockruntime", "santhosh-tekuri/jsonschema"} {
		if strings.Contains(required, module) {
			t.Errorf("go.mod requires %s; what needs it belongs in the module e2e", module)
		}
	}
}

func TestCallerSeesNoDifference(t *testing.T) {
	overBothProtocols(t, func(t *testing.T, http2 bool) {
		client, meters, url := loopback(t, http2, func(w http.ResponseWriter, r *http.Request) {
			if r.ContentLength != int64(len(question)) || r.Header.Get("Accept-Encoding") != "br" || r.Header.Get("Stopscope-Own") != "kept" {
				t.Errorf("the server got %d bytes and %v", r.ContentLength, r.Header)
			}
			w.Header().Set("Content-Encoding", "br")
			flush(w, string(compress("br", []byte(answer), true)))
			w.Header().Set(http.TrailerPrefix+"Unannounced", "kept")
		})
		req := post(t.Context(), url, question)
		req.Header.Set("Accept-Encoding", "br")
		req.Header.Set("Stopscope-Own", "kept")
		body, header, ctx := req.Body, req.Header.Clone(), req.Context()

		resp := must(client.Transport.RoundTrip(req))
		got := must(io.ReadAll(resp.Body))
		_ = resp.Body.Close()
		if req.Body != body || req.Context() != ctx || !cmp.Equal(req.Header, header) || resp.Request != req {
			t.Error("the request was changed")
		}
		if !bytes.Equal(got, compress("br", []byte(answer), true)) || resp.Header.Get("Content-Encoding") != "br" || resp.Trailer.Get("Unannounced") != "kept" {
			t.Errorf("got %q with %v and trailer %v", got, resp.Header, resp.Trailer)
		}
		meters.Want(oneCompleted)
	})
}

func TestRecordsAtTheFirstEnd(t *testing.T) {
	overloaded := event("error", `,"error":{"type":"overloaded_error"}`)
	for name, c := range map[string]struct {
		// The server sends body and then stalls. The caller reads it all, and then does leave.
		body  string
		leave func(*http.Response, context.CancelFunc)
		want  string
	}{
		"end of the JSON value": {answer, nil, oneCompleted},
		"message_stop":          {streamStart + streamEnd, nil, oneCompleted},
		"error event":           {streamStart + overloaded, nil, `claude_errors_total{type="overloaded_error",status="200"} 1`},
		"Close":                 {streamStart, func(r *http.Response, _ context.CancelFunc) { _ = r.Body.Close() }, oneCanceled},
		"cancellation":          {streamStart, func(_ *http.Response, cancel context.CancelFunc) { cancel() }, oneCanceled},
		"Close after the stop reason": {streamStart + strings.TrimSuffix(streamEnd, event("message_stop", "")),
			func(r *http.Response, _ context.CancelFunc) { _ = r.Body.Close() }, oneCompleted},
	} {
		for _, coding := range append(codings, "") {
			t.Run(name+"/"+coding, func(t *testing.T) {
				wire := []byte(c.body)
				if coding != "" {
					wire = compress(coding, wire, false)
				}
				client, meters, url := loopback(t, false, func(w http.ResponseWriter, r *http.Request) {
					w.Header().Set("Content-Encoding", coding)
					flush(w, string(wire))
					<-r.Context().Done()
				})
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				req := post(ctx, url, question)
				req.Header.Set("Accept-Encoding", "*")
				resp := must(client.Do(req))
				must(io.ReadFull(resp.Body, make([]byte, len(wire))))
				if c.leave != nil {
					meters.Want(`claude_requests_total 0`, `claude_requests_active{provider="anthropic",operation="messages"} 1`)
					c.leave(resp, cancel)
				}
				meters.Want(c.want, noneActive)
				cancel()
				_ = resp.Body.Close()
				meters.Want(c.want, oneRequest, noneActive)
			})
		}
	}
}

func TestDroppedBodyIsCountedAndClosed(t *testing.T) {
	overBothProtocols(t, func(t *testing.T, http2 bool) {
		hungUp := make(chan struct{})
		client, meters, url := loopback(t, http2, func(w http.ResponseWriter, r *http.Request) {
			flush(w, streamStart)
			<-r.Context().Done()
			close(hungUp)
		})
		must(client.Do(post(context.Background(), url, question)))
		for waiting := true; waiting; {
			runtime.GC()
			select {
			case <-hungUp:
				waiting = false
			case <-time.After(10 * time.Millisecond):
			}
		}
		meters.Want(oneCanceled, noneActive)
	})
}

func TestBodyOutlivesItsResponse(t *testing.T) {
	client, meters := observed(t, respond(200, text(answer)))
	body := must(client.Do(post(t.Context(), messagesURL, question))).Body
	for range 3 {
		runtime.GC()
		time.Sleep(time.Millisecond)
	}
	if got := string(must(io.ReadAll(body))); got != answer {
		t.Errorf("got %q", got)
	}
	meters.Want(oneCompleted, oneRequest)
}

func TestPassedDeadlineIsATimeout(t *testing.T) {
	for status, body := range map[string]string{"0": "", "200": streamStart} {
		t.Run(status, func(t *testing.T) {
			client, meters, url := loopback(t, false, func(w http.ResponseWriter, r *http.Request) {
				if body != "" {
					flush(w, body)
				}
				<-r.Context().Done()
			})
			client.Timeout = 500 * time.Millisecond
			resp, err := client.Do(post(t.Context(), url, question))
			if err == nil {
				_, err = io.ReadAll(resp.Body)
				_ = resp.Body.Close()
			}
			if timeout := net.Error(nil); !errors.As(err, &timeout) || !timeout.Timeout() {
				t.Errorf("the caller got %v", err)
			}
			meters.Want(`claude_errors_total{class="infrastructure",type="timeout",model="claude-opus-5",status="`+status+`"} 1`, oneRequest)
		})
	}
}

func TestCloseRacingRead(t *testing.T) {
	wire := compress("gzip", []byte(streamStart+strings.Repeat(streamDelta, 50)+streamEnd), true)
	client, meters := observed(t, respond(200, func() io.Reader { return iotest.OneByteReader(bytes.NewReader(wire)) }, "Content-Encoding", "gzip"))
	for range 200 {
		ctx, cancel := context.WithCancel(t.Context())
		resp := must(client.Do(post(ctx, messagesURL, question)))
		var racers sync.WaitGroup
		racers.Go(func() { _, _ = io.Copy(io.Discard, resp.Body) })
		racers.Go(func() { _ = resp.Body.Close() })
		racers.Go(cancel)
		racers.Wait()
	}
	meters.Want(`claude_requests_total 200`, `claude_errors_total 0`, noneActive)
}

func TestErrorBodyThatIsNeverRead(t *testing.T) {
	const counted = `claude_errors_total{class="spend_limit",cause="tier_cap",model="claude-opus-5"} 1`
	overBothProtocols(t, func(t *testing.T, http2 bool) {
		sendBody := make(chan struct{})
		client, meters, url := loopback(t, http2, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusTooManyRequests)
			flush(w, "")
			<-sendBody
			flush(w, spendLimit)
		})
		resp := must(client.Do(post(t.Context(), url, question)))
		close(sendBody)
		meters.Want(counted, noneActive)
		if got := string(must(io.ReadAll(resp.Body))); got != spendLimit {
			t.Errorf("got %q", got)
		}
		_ = resp.Body.Close()
		meters.Want(oneRequest)
	})
}

func TestStalledErrorBodyHoldsNobodyUp(t *testing.T) {
	client, meters, url := loopback(t, false, func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(529)
		flush(w, `{"error":{"type":"overloaded_error",`)
		<-r.Context().Done()
	})
	resp := must(client.Do(post(t.Context(), url, question)))
	must(io.ReadFull(resp.Body, make([]byte, 36)))
	_ = resp.Body.Close()
	meters.Want(`claude_errors_total{type="overloaded_error",status="529"} 1`, noneActive)
}

func TestErrorBodyPassesThroughWhole(t *testing.T) {
	long := `{"error":{"type":"api_error","message":"` + strings.Repeat("x", 1<<20) + `"}}`
	client, meters := observed(t, respond(500, text(long)))
	if ask(t.Context(), t, client) != long {
		t.Error("the body changed")
	}
	meters.Want(`claude_errors_total{type="api_error"} 1`, `stopscope_read_limits_total{reason="error_body"} 1`)

	client, meters = observed(t, respond(500, func() io.Reader { return io.MultiReader(strings.NewReader(`{"er`), iotest.ErrReader(errBroken)) }))
	got, err := io.ReadAll(must(client.Do(post(t.Context(), messagesURL, question))).Body)
	if string(got) != `{"er` || err != errBroken { //nolint:errorlint // It must be the very same error.
		t.Errorf("got %q and %v", got, err)
	}
	meters.Want(`claude_errors_total{type="unknown",status="500"} 1`)
}

func TestUnreadableBodies(t *testing.T) {
	for name, c := range map[string]struct{ coding, body string }{
		"unknown coding":     {"lzma", answer},
		"two codings":        {"gzip, br", answer},
		"corrupt gzip":       {"gzip", answer},
		"another API's JSON": {"", `{"choices":[],"model":"x","usage":{"input_tokens":3}}`},
		"another API's SSE":  {"", "data: {\"choices\":[]}\n\ndata: [DONE]\n\n"},
		"plain text":         {"", "OK"},
		"nothing":            {"", ""},
	} {
		t.Run(name, func(t *testing.T) {
			client, meters := observed(t, respond(200, text(c.body), "Content-Encoding", c.coding))
			if got := ask(t.Context(), t, client); got != c.body {
				t.Errorf("got %q", got)
			}
			meters.WantOnly(`claude_requests_total{outcome="unreadable",model="claude-opus-5"} 1`)
		})
	}
}

func TestGzipInSeveralMembers(t *testing.T) {
	wire := string(compress("gzip", []byte(streamStart), true)) + string(compress("gzip", []byte(streamEnd), true))
	client, meters := observed(t, respond(200, text(wire), "Content-Encoding", "GZIP"))
	ask(t.Context(), t, client)
	meters.Want(oneCompleted)
}

func TestRedirectCountsOnce(t *testing.T) {
	client, meters, url := loopback(t, false, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/messages" {
			http.Redirect(w, r, "/moved/v1/messages", http.StatusTemporaryRedirect)
			return
		}
		flush(w, answer)
	})
	exchange(t, client, post(t.Context(), url, question))
	meters.Want(oneCompleted, oneRequest, noneActive)
}

func TestModelOfARequestThatWasNeverSent(t *testing.T) {
	// One reader, rewound by GetBody, as the official Go SDK has it.
	shared := strings.NewReader(question)
	req := post(t.Context(), messagesURL, question)
	req.Body = io.NopCloser(shared)
	req.GetBody = func() (io.ReadCloser, error) {
		_, err := shared.Seek(0, io.SeekStart)
		return io.NopCloser(shared), err
	}
	client, meters := observed(t, roundTripFunc(func(r *http.Request) (*http.Response, error) {
		_ = r.Body.Close()
		return nil, errBroken
	}))
	if _, err := client.Transport.RoundTrip(req); err != errBroken { //nolint:errorlint // It must be the very same error.
		t.Errorf("got %v", err)
	}
	if shared.Len() != len(question) {
		t.Error("the body was left part read")
	}
	meters.Want(`claude_errors_total{type="connection_error",status="0",model="claude-opus-5"} 1`)
}

func TestModelOfARequestSentAgain(t *testing.T) {
	client, meters := observed(t, roundTripFunc(func(r *http.Request) (*http.Response, error) {
		must(r.Body.Read(make([]byte, 20)))
		again := *r
		again.Body = must(r.GetBody())
		return respond(529, text(""))(&again)
	}))
	ask(t.Context(), t, client)
	meters.Want(`claude_errors_total{model="claude-opus-5"} 1`)
}

func TestStackedTransportsCountEachAttemptOnce(t *testing.T) {
	meters := metrictest.New(t)
	statuses := []int{529, 200}
	inner := instrument.NewTransport(roundTripFunc(func(r *http.Request) (*http.Response, error) {
		status := statuses[0]
		statuses = statuses[1:]
		return respond(status, text(answer))(r)
	}), instrument.WithMeterProvider(meters))
	retrying := roundTripFunc(func(r *http.Request) (*http.Response, error) {
		_ = must(inner.RoundTrip(r)).Body.Close()
		again := *r
		again.Body = must(r.GetBody())
		return inner.RoundTrip(&again)
	})
	elsewhere := metrictest.New(t)
	outer := instrument.NewTransport(instrument.NewTransport(retrying, instrument.WithMeterProvider(elsewhere)),
		instrument.WithMeterProvider(meters), instrument.WithLabels("team"))
	ask(instrument.ContextWithLabel(t.Context(), "team", "search"), t, &http.Client{Transport: outer})

	meters.Want(`claude_requests_total{team="search",model="claude-opus-5"} 2`, `claude_requests_total 2`, oneCompleted, noneActive)
	elsewhere.Want(oneCompleted, oneRequest)
}

func TestASideCallDoesNotHideTheCallThatItServes(t *testing.T) {
	side, meters := observed(t, respond(200, text(`{"input_tokens":3}`)))
	budgeting := roundTripFunc(func(r *http.Request) (*http.Response, error) {
		exchange(t, side, post(r.Context(), messagesURL+"/count_tokens", question))
		return respond(200, text(refusal))(r)
	})
	ask(t.Context(), t, &http.Client{Transport: instrument.NewTransport(budgeting, instrument.WithMeterProvider(meters))})
	meters.Want(`claude_requests_total{operation="count_tokens"} 1`, `claude_refusals_total 1`)
}

func TestTransportsShareTheirState(t *testing.T) {
	meters := metrictest.New(t)
	for range 100 {
		ask(t.Context(), t, &http.Client{Transport: instrument.NewTransport(respond(200, text(answer)), instrument.WithMeterProvider(meters))})
	}
	meters.Want(`claude_requests_total 100`, `claude_tokens_total{type="output"} 400`, `stopscope_build_info 1`)
}

func TestPanicsStayWhereTheyBelong(t *testing.T) {
	client, meters := observed(t, respond(200, text(refusal)), instrument.WithEventHandler(func(context.Context, instrument.Event) { panic("handler") }))
	if got := ask(t.Context(), t, client); !json.Valid([]byte(got)) {
		t.Errorf("got %q", got)
	}
	meters.Want(`claude_refusals_total 1`, `stopscope_read_limits_total{reason="panic"} 1`)

	client, meters = observed(t, roundTripFunc(func(*http.Request) (*http.Response, error) { panic("base") }))
	defer func() {
		if recover() != "base" {
			t.Error("the base transport's panic did not reach the caller")
		}
		meters.Want(noneActive)
	}()
	ask(t.Context(), t, client)
}
