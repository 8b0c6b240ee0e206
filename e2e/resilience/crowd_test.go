//go:build e2e && linux

package resilience

import (
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stopscope/stopscope/e2e/internal/rig"
)

// answerWhen reads a request whole, says so, and answers once release is closed.
func answerWhen(release <-chan struct{}, arrived chan<- struct{}) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		arrived <- struct{}{}
		select {
		case <-release:
			_, _ = io.WriteString(w, message)
		case <-r.Context().Done():
		}
	}
}

// crowd starts that many calls at once, and returns a function that waits for each to get its answer.
func (e *exporter) crowd(calls int, body string) (wait func()) {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: calls}, Timeout: rig.Patience}
	var calling sync.WaitGroup
	for range calls {
		calling.Go(func() {
			resp, err := client.Post(e.proxyURL+"/v1/messages", "application/json", strings.NewReader(body))
			if err != nil {
				e.t.Error(err)
				return
			}
			defer resp.Body.Close()
			if got, err := io.ReadAll(resp.Body); err != nil || string(got) != message {
				e.t.Errorf("a call gave %s %q, %v", resp.Status, got, err)
			}
		})
	}
	return calling.Wait
}

// BenchmarkWaitingUploads reports the exporter's peak resident memory while 500 requests of 900 KB wait for their answers.
func BenchmarkWaitingUploads(b *testing.B) {
	const calls = 500
	body := fmt.Sprintf(`{"system":%q,"model":"claude-fable-5-2"}`, strings.Repeat("x", 900_000))
	for _, protocol := range []string{"http1", "http2", "http2-signed"} {
		b.Run(protocol, func(b *testing.B) {
			var peak float64
			for b.Loop() {
				release, arrived := make(chan struct{}), make(chan struct{}, calls)
				upstream := httptest.NewUnstartedServer(answerWhen(release, arrived))
				upstream.EnableHTTP2 = protocol != "http1"
				upstream.StartTLS()
				authority := filepath.Join(b.TempDir(), "ca.pem")
				rig.Check(b, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: upstream.Certificate().Raw}), 0o600))
				file := filepath.Join(b.TempDir(), "stopscope.yaml")
				rig.Check(b, os.WriteFile(file, fmt.Appendf(nil, "upstreams: {signed: {url: %q, sign: sigv4, region: eu-west-1}}", upstream.URL), 0o600))

				e := start(b, options{
					flags: []string{"--upstream=" + upstream.URL, "--config=" + file},
					env:   []string{"SSL_CERT_FILE=" + authority, "AWS_ACCESS_KEY_ID=dummy", "AWS_SECRET_ACCESS_KEY=dummy", "AWS_EC2_METADATA_DISABLED=true"},
				})
				if protocol == "http2-signed" {
					e.proxyURL += "/via/signed"
				}
				wait := e.crowd(calls, body)
				rig.Eventually(b, rig.Patience, func() error { return wantArrived(arrived, calls) })
				close(release)
				wait()
				peak = max(peak, e.megabytes("VmHWM"))
				e.Kill()
				upstream.Close()
			}
			b.ReportMetric(peak, "peak-resident-MB")
			b.ReportMetric(0, "ns/op")
		})
	}
}

func wantArrived(arrived chan struct{}, calls int) error {
	if len(arrived) < calls {
		return fmt.Errorf("%d calls of %d have arrived", len(arrived), calls)
	}
	return nil
}

func TestMoreConnectionsThanFileDescriptors(t *testing.T) {
	const descriptors, calls = 128, 300
	release, arrived := make(chan struct{}), make(chan struct{}, calls)
	upstream := httptest.NewServer(answerWhen(release, arrived))
	t.Cleanup(upstream.Close)
	e := start(t, options{flags: []string{"--upstream=" + upstream.URL}, env: quickly})
	pid, err := strconv.Atoi(filepath.Base(e.proc()))
	rig.Check(t, err)
	rig.Check(t, unix.Prlimit(pid, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: descriptors, Max: descriptors}, nil))

	wait := e.crowd(calls, `{"model":"claude-fable-5-2"}`)
	rig.Eventually(t, rig.Patience, func() error { return wantArrived(arrived, descriptors/4) })
	// Each probe keeps its connection, so that idle ones would use up the rest.
	for range descriptors {
		conn, err := net.Dial("tcp", strings.TrimPrefix(e.webURL, "http://"))
		rig.Check(t, err)
		defer conn.Close()
		rig.Check(t, conn.SetDeadline(time.Now().Add(longestPause)))
		_, err = io.WriteString(conn, "GET /-/healthy HTTP/1.1\r\nHost: localhost\r\n\r\n")
		rig.Check(t, err)
		_, err = conn.Read(make([]byte, 512))
		rig.Check(t, err)
	}
	close(release)
	wait()
	e.await(completed, calls)
}
