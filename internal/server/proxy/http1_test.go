package proxy

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"
)

const rateLimited = `{"type":"error","error":{"type":"rate_limit_error","message":"Slow down."}}`

// dial connects to the proxy, and sends the head of a request with the given further header lines.
func (r *rig) dial(t *testing.T, protocol string, headers ...string) *net.TCPConn {
	conn := must(net.Dial("tcp", r.front.Listener.Addr().String()))
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	must(fmt.Fprintf(conn, "POST /v1/messages %s\r\nHost: proxy\r\n%s\r\n\r\n", protocol, strings.Join(headers, "\r\n")))
	return conn.(*net.TCPConn)
}

func (r *rig) ask(t *testing.T, protocol string) *net.TCPConn {
	conn := r.dial(t, protocol, fmt.Sprint("Content-Length: ", len(question)))
	must(io.WriteString(conn, question))
	return conn
}

func readAnswer(t *testing.T, from io.Reader) (status int, body string) {
	t.Helper()
	resp, err := http.ReadResponse(bufio.NewReader(from), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	return resp.StatusCode, string(must(io.ReadAll(resp.Body)))
}

// refuseAndHangUp answers at the request's head, and resets the connection under the upload.
func refuseAndHangUp(w http.ResponseWriter, _ *http.Request) {
	conn, _, _ := http.NewResponseController(w).Hijack()
	defer conn.Close()
	_, _ = fmt.Fprintf(conn, "HTTP/1.1 429 Too Many Requests\r\nConnection: close\r\nRetry-After: 1\r\nContent-Length: %d\r\n\r\n%s", len(rateLimited), rateLimited)
}

func TestAnEarlyRefusalReachesTheCaller(t *testing.T) {
	const calls = 25
	large := strings.Replace(question, "Hi", strings.Repeat("x", 8<<20), 1)
	t.Run("that reads while it writes", func(t *testing.T) {
		r := newRig(t, refuseAndHangUp)
		for range calls {
			if resp, body := r.whole(r.request(t.Context(), large)); resp.StatusCode != http.StatusTooManyRequests || string(body) != rateLimited {
				t.Fatalf("got %d %s", resp.StatusCode, body)
			}
		}
		r.Want(fmt.Sprint(`claude_errors_total{class="rate_limit"} `, calls), `claude_errors_total{class="infrastructure"} 0`)
	})
	t.Run("that writes all first, from an upstream with TLS", func(t *testing.T) {
		secure := httptest.NewTLSServer(http.HandlerFunc(refuseAndHangUp))
		defer secure.Close()
		r := newRig(t, nil, func(c *Config) { c.Upstream = must(url.Parse(secure.URL)) })
		r.proxy.transport.TLSClientConfig = secure.Client().Transport.(*http.Transport).TLSClientConfig
		for range calls {
			conn := r.dial(t, "HTTP/1.1", "Connection: close", fmt.Sprint("Content-Length: ", len(large)))
			must(io.WriteString(conn, large))
			if status, body := readAnswer(t, conn); status != http.StatusTooManyRequests || body != rateLimited {
				t.Fatalf("got %d %s", status, body)
			}
		}
	})
	t.Run("that stops writing", func(t *testing.T) {
		r := newRig(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Connection", "close")
			w.WriteHeader(http.StatusTooManyRequests)
			flush(w, rateLimited) // Chunked, so that its end waits for the handler's.
		})
		conn := r.dial(t, "HTTP/1.1", fmt.Sprint("Content-Length: ", len(large)))
		must(io.WriteString(conn, large[:100_000]))
		if status, body := readAnswer(t, conn); status != http.StatusTooManyRequests || body != rateLimited {
			t.Fatalf("got %d %s", status, body)
		}
	})
}

func TestRequestTrailersPass(t *testing.T) {
	r := newRig(t, func(w http.ResponseWriter, req *http.Request) {
		_, _ = fmt.Fprint(w, string(must(io.ReadAll(req.Body))), req.Trailer)
	})
	const want = question + "map[Checksum:[abc]]"
	for _, announcement := range []string{"Trailer: Checksum", "Accept: */*"} {
		conn := r.dial(t, "HTTP/1.1", "Transfer-Encoding: chunked", announcement)
		must(fmt.Fprintf(conn, "%x\r\n%s\r\n0\r\nChecksum: abc\r\n\r\n", len(question), question))
		if _, got := readAnswer(t, conn); got != want {
			t.Errorf("with %q the upstream got %s", announcement, got)
		}
	}

	http2 := &http.Transport{Protocols: new(http.Protocols)}
	http2.Protocols.SetUnencryptedHTTP2(true)
	defer http2.CloseIdleConnections()
	r.client = &http.Client{Transport: http2}
	req := r.request(t.Context(), question)
	req.Trailer = http.Header{"Checksum": {"abc"}}
	if _, got := r.whole(req); string(got) != want {
		t.Errorf("from HTTP/2 the upstream got %s", got)
	}
}

// awaitBytes waits until something can be read.
func awaitBytes(from *bufio.Reader) { must(from.Peek(1)) }

func TestAClientThatHalfClosesGetsItsAnswer(t *testing.T) {
	for _, protocol := range []string{"HTTP/1.1", "HTTP/1.0"} {
		t.Run("before an answer in "+protocol, func(t *testing.T) {
			probed := make(chan struct{})
			r := newRig(t, func(w http.ResponseWriter, _ *http.Request) {
				<-probed
				_, _ = io.WriteString(w, answer)
			})
			conn := r.ask(t, protocol)
			_ = conn.CloseWrite()
			from := bufio.NewReader(conn)
			awaitBytes(from)
			close(probed)
			if status, body := readAnswer(t, from); status != http.StatusOK || body != answer {
				t.Errorf("got %d %s", status, body)
			}
			r.Want(`claude_requests_total{outcome="completed"} 1`)
		})
	}
	t.Run("in a stream", func(t *testing.T) {
		probed := make(chan struct{})
		r := newRig(t, func(w http.ResponseWriter, req *http.Request) {
			startStream(w, req)
			<-probed
			flush(w, streamEnd)
		})
		conn := r.ask(t, "HTTP/1.1")
		from := bufio.NewReader(conn)
		resp := must(http.ReadResponse(from, nil))
		defer resp.Body.Close()
		must(io.ReadFull(resp.Body, make([]byte, len(streamStart))))
		_ = conn.CloseWrite()
		awaitBytes(from)
		close(probed)
		if rest, err := io.ReadAll(resp.Body); err != nil || string(rest) != streamEnd {
			t.Errorf("got %q, %v", rest, err)
		}
		r.Want(`claude_requests_total{outcome="completed"} 1`)
	})
}

func TestAClientThatHasLeftCancelsASilentUpstream(t *testing.T) {
	for name, c := range map[string]struct {
		sent   string
		answer http.HandlerFunc
	}{
		"in its upload":     {sent: question[:20]},
		"before the answer": {sent: question},
		"in a stream":       {question, startStream},
		"in a body of known length": {question, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", fmt.Sprint(len(answer)))
			flush(w, answer[:20])
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			arrived, ended := make(chan struct{}), make(chan struct{})
			r := newRig(t, func(w http.ResponseWriter, req *http.Request) {
				if c.answer != nil {
					c.answer(w, req)
				}
				close(arrived)
				_, _ = io.Copy(io.Discard, req.Body)
				<-req.Context().Done()
				close(ended)
			})
			conn := r.dial(t, "HTTP/1.1", fmt.Sprint("Content-Length: ", len(question)))
			must(io.WriteString(conn, c.sent))
			<-arrived
			_ = conn.Close()
			<-ended
			r.Want(`claude_requests_total{outcome="canceled"} 1`, `claude_errors_total 0`)
		})
	}
}
