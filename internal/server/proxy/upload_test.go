package proxy

import (
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func TestCallsOutliveTheUpstreamsRetiredConnections(t *testing.T) {
	var served atomic.Int64
	upstream := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := must(io.ReadAll(r.Body))
		if served.Add(1)%10 == 0 {
			w.Header().Set("Connection", "close") // Over HTTP/2, a graceful GOAWAY.
		}
		_, _ = w.Write(body)
	}))
	upstream.EnableHTTP2 = true
	upstream.StartTLS()
	defer upstream.Close()

	const callers, calls = 10, 20
	var calling sync.WaitGroup
	for range callers {
		calling.Go(func() {
			for range calls {
				sent := strings.Repeat(rand.Text(), 1000)
				req := must(http.NewRequest(http.MethodPost, upstream.URL, struct{ io.Reader }{strings.NewReader(sent)}))
				resp, err := carefulUploads{upstream.Client().Transport}.RoundTrip(req)
				if err != nil {
					t.Error(err)
					return
				}
				if got := must(io.ReadAll(resp.Body)); string(got) != sent {
					t.Error("the upstream got another body")
				}
				_ = resp.Body.Close()
			}
		})
	}
	calling.Wait()
	if served.Load() != callers*calls {
		t.Errorf("the upstream served %d calls of %d", served.Load(), callers*calls)
	}
}

func TestAnUploadIsSentAgainWholeOrNotAtAll(t *testing.T) {
	text := strings.Repeat("0123456789", maxResend/5)
	u := &upload{source: strings.NewReader(text)}
	first := loan{u, 0}
	must(io.CopyN(io.Discard, first, 1234))
	must(io.CopyN(io.Discard, must(u.again()), 5678))
	third := must(u.again())
	if n, err := first.Read(make([]byte, 1)); n != 0 || err == nil {
		t.Error("an abandoned attempt can still take bytes")
	}
	if got := must(io.ReadAll(third)); string(got) != text {
		t.Errorf("the third attempt got %d bytes of %d", len(got), len(text))
	}
	if _, err := u.again(); err == nil || u.kept != nil {
		t.Error("a request past the limit is still kept")
	}
}
