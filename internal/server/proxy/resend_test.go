package proxy

import (
	"crypto/rand"
	"errors"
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
	copies := &copyStore{}
	var calling sync.WaitGroup
	for range callers {
		calling.Go(func() {
			for i := range calls {
				sent := strings.Repeat(rand.Text(), 10+i%2*1000)
				req := must(http.NewRequest(http.MethodPost, upstream.URL, struct{ io.Reader }{strings.NewReader(sent)}))
				req.ContentLength = int64(len(sent))
				resp, err := resender{upstream.Client().Transport, copies}.RoundTrip(req)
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
	text := strings.Repeat("0123456789", maxCopy/5)
	body := &replayableBody{source: strings.NewReader(text), store: &copyStore{}}
	first := attemptReader{body, 0}
	must(io.CopyN(io.Discard, first, 1234))
	must(io.CopyN(io.Discard, must(body.replay()), 5678))
	third := must(body.replay())
	if n, err := first.Read(make([]byte, 1)); n != 0 || err == nil {
		t.Error("an abandoned attempt can still take bytes")
	}
	if got := must(io.ReadAll(third)); string(got) != text {
		t.Errorf("the third attempt got %d bytes of %d", len(got), len(text))
	}
	if _, err := body.replay(); err == nil || body.store.size != 0 {
		t.Error("a request past the limit is still kept")
	}
}

func TestTheOldestCopiesGiveWayAndTheirCallsGoOn(t *testing.T) {
	text, store := strings.Repeat("x", 900_000), &copyStore{}
	var bodies []*replayableBody
	for range 50 {
		body := &replayableBody{source: strings.NewReader(text), store: store}
		bodies = append(bodies, body)
		must(io.CopyN(io.Discard, attemptReader{body, 0}, 800_000))
		if store.size > maxCopies {
			t.Fatalf("the copies take %d bytes", store.size)
		}
	}
	oldest, newest := bodies[0], bodies[len(bodies)-1]
	if rest := must(io.Copy(io.Discard, attemptReader{oldest, 0})); rest != 100_000 {
		t.Errorf("the oldest call sent %d more bytes", rest)
	}
	if _, err := oldest.replay(); !errors.Is(err, errCopyGivenUp) {
		t.Errorf("sending the oldest again: %v", err)
	}
	if got := must(io.ReadAll(must(newest.replay()))); string(got) != text {
		t.Errorf("the newest was sent again as %d bytes", len(got))
	}
	for _, body := range bodies {
		store.giveUp(&body.copy)
	}
	if store.size != 0 || store.oldestFirst.Len() != 0 {
		t.Errorf("%d bytes in %d copies are left", store.size, store.oldestFirst.Len())
	}
}
