package proxy

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/stopscope/stopscope/internal/identity"
	"github.com/stopscope/stopscope/internal/server/config"
)

const (
	token         = "PRIVATE-0123456789"
	invoke        = "/model/anthropic.claude-opus-5/invoke"
	callersSigned = "AWS4-HMAC-SHA256 Credential=PRIVATE/20260101/us-east-1/bedrock/aws4_request, SignedHeaders=host, Signature=0"
)

func useDummyAccount(t *testing.T) {
	for name, value := range map[string]string{
		"ACCESS_KEY_ID": "AKIDPROXY", "SECRET_ACCESS_KEY": "dummy", "SESSION_TOKEN": "", "REGION": "eu-west-1",
		"PROFILE": "", "CONFIG_FILE": os.DevNull, "SHARED_CREDENTIALS_FILE": os.DevNull, "EC2_METADATA_DISABLED": "true",
	} {
		t.Setenv("AWS_"+name, value)
	}
}

// newSigningRig has the upstreams open, and guarded by token. e2e/clients checks the signature itself.
func newSigningRig(t *testing.T, upstream http.HandlerFunc, changes ...func(*Config)) *rig {
	useDummyAccount(t)
	r := newRig(t, func(w http.ResponseWriter, req *http.Request) {
		if sent := fmt.Sprint(req.Header); strings.Contains(sent, "PRIVATE") || !strings.Contains(sent, "Credential=AKIDPROXY/") {
			t.Errorf("the upstream got %s", sent)
		}
		upstream(w, req)
	}, changes...)
	address := must(config.ParseBaseURL(r.upstream.URL))
	r.configure(config.File{Upstreams: map[string]config.Upstream{
		"open": {URL: address, Sign: true}, "guarded": {URL: address, Sign: true, Tokens: []string{"another-0123456789", token}},
	}})
	return r
}

func TestWhoIsSignedForAndUnderWhichKey(t *testing.T) {
	records, keep := keepRecords()
	r := newSigningRig(t, echoTarget, keep)
	for _, c := range []struct {
		via     string
		headers []string
		status  int
		key     string
	}{
		{"open", nil, 200, ""},
		{"open", []string{"Authorization", callersSigned, "X-Amz-Security-Token", "PRIVATE"}, 200, "PRIVATE"},
		{"open", []string{"X-Forwarded-For", "192.0.2.1"}, 403, ""},
		{"guarded", nil, 403, ""},
		{"guarded", []string{"Authorization", "Bearer wrong"}, 403, "wrong"},
		{"guarded", []string{"Authorization", "Bearer " + token, "X-Forwarded-For", "192.0.2.1"}, 200, token},
		{"guarded", []string{"X-Api-Key", token}, 200, token},
		{"guarded", []string{"Stopscope-Token", token}, 200, token},
		{"guarded", []string{"Stopscope-Token", token, "Authorization", callersSigned}, 200, "PRIVATE"},
	} {
		status, body := r.post("/via/"+c.via+invoke, question, c.headers...)
		if got := <-records; status != c.status || got.Key != identity.Fingerprint(c.key) {
			t.Errorf("%s %v: got %d %s, under the key %q", c.via, c.headers, status, body, got.Key)
		}
	}
	r.Want(`claude_errors_total{class="auth",provider="aws.bedrock"} 3`)
}

func TestWithNoTokenOnlyLoopbackIsServed(t *testing.T) {
	for _, c := range []struct {
		peer, own string
		want      bool
	}{{"127.0.0.1:1", "127.0.0.1", true}, {"[::1]:1", "::1", true}, {"192.0.2.1:1", "192.0.2.2", false}, {"127.0.0.6:1", "192.0.2.2", false}} {
		ctx := context.WithValue(t.Context(), http.LocalAddrContextKey, &net.TCPAddr{IP: net.ParseIP(c.own)})
		req := httptest.NewRequestWithContext(ctx, http.MethodPost, invoke, nil)
		req.RemoteAddr = c.peer
		if objection := newAdmission(nil).objection(req); (objection == "") != c.want {
			t.Errorf("from %s to %s: %q", c.peer, c.own, objection)
		}
	}
}

func TestOnlyModelCallsAreSigned(t *testing.T) {
	r := newSigningRig(t, echoTarget)
	for request, want := range map[string]int{
		"POST /model/arn%3Aaws%3Abedrock%3A%3A1%3Aprofile%2Fa/converse-stream": 200,

		"POST /model/amazon.titan-embed-text-v2:0/invoke": 200,
		"POST /anthropic/v1/messages?beta=true":           200,
		"GET " + invoke:                                   403,
		"POST /async-invoke":                              403,
		"POST /guardrail/a/version/1/apply":               403,
		"POST /agents" + invoke:                           403,
		"POST /model/a/b/invoke":                          403,
		"POST /model/%2E%2E/invoke":                       403,
		"POST /v1/messages/batches":                       403,
	} {
		method, path, _ := strings.Cut(request, " ")
		if resp, body := r.whole(must(http.NewRequest(method, r.front.URL+"/via/open"+path, nil))); resp.StatusCode != want {
			t.Errorf("%s: got %d %s", request, resp.StatusCode, body)
		}
	}
}

func TestASignedAnswerStreamsAndHoldsNoRoom(t *testing.T) {
	long := strings.Replace(question, "Hi", strings.Repeat("0123456789", blockSize), 1)
	r := newSigningRig(t, func(w http.ResponseWriter, req *http.Request) {
		if got := must(io.ReadAll(req.Body)); req.ContentLength != int64(len(long)) || string(got) != long {
			t.Errorf("the upstream got another body, announced as %d bytes", req.ContentLength)
		}
		startStream(w, req)
		<-req.Context().Done()
	})
	resp := must(r.client.Post(r.front.URL+"/via/open/v1/messages", "application/json", struct{ io.Reader }{strings.NewReader(long)}))
	defer resp.Body.Close()
	must(io.ReadFull(resp.Body, make([]byte, len(streamStart))))
	if !r.proxy.bodies.room.TryAcquire(maxSignedBodies) {
		t.Error("the request still takes room")
	}
}

func TestARequestTooLargeToSignIsA413(t *testing.T) {
	r := newSigningRig(t, nil)
	large := strings.Repeat(" ", maxSignedBody+1)
	for _, body := range []io.Reader{strings.NewReader(large), struct{ io.Reader }{strings.NewReader(large)}} {
		resp, got := r.whole(must(http.NewRequest(http.MethodPost, r.front.URL+"/via/open"+invoke, body)))
		if resp.StatusCode != http.StatusRequestEntityTooLarge || !strings.Contains(string(got), "at most 32 MiB") {
			t.Errorf("got %d %s", resp.StatusCode, got)
		}
	}
	r.Want(`claude_errors_total{class="request",status="413"} 2`)
}

func TestBodiesPastTheBudgetWaitTheirTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget, held := newBodyBudget(), make(chan *heldBody, 3)
		large := strings.Repeat(" ", maxSignedBodies/3+1)
		for range 3 {
			go func() {
				held <- must(budget.hold(httptest.NewRequest(http.MethodPost, invoke, strings.NewReader(large))))
			}()
		}
		if synctest.Wait(); len(held) != 2 {
			t.Errorf("%d bodies are held", len(held))
		}
		must(io.Copy(io.Discard, <-held))
		if synctest.Wait(); len(held) != 2 {
			t.Error("a body that was sent made no room")
		}
	})
}

func TestServiceAndRegionComeFromTheHost(t *testing.T) {
	for host, want := range map[string]string{
		"bedrock-runtime.eu-west-1.amazonaws.com":                       "bedrock eu-west-1",
		"bedrock-runtime-fips.us-gov-west-1.amazonaws.com":              "bedrock us-gov-west-1",
		"vpce-0a1-b2.bedrock-runtime.ap-southeast-2.vpce.amazonaws.com": "bedrock ap-southeast-2",
		"bedrock-mantle.us-east-1.api.aws":                              "bedrock-mantle us-east-1",
		"my-egress-1.test":                                              "bedrock default",
	} {
		upstream := config.Upstream{URL: must(config.ParseBaseURL("https://" + host))}
		s := must(newSigner(nil, nil, upstream, func() (aws.Config, error) { return aws.Config{Region: "default"}, nil }))
		if got := s.service + " " + s.region; got != want {
			t.Errorf("%s: got %s", host, got)
		}
	}
}

func TestCredentialsAreRenewedBeforeTheyExpire(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the credential_process is cat")
	}
	dir := t.TempDir()
	issued, profile := filepath.Join(dir, "issued"), filepath.Join(dir, "config")
	must(0, os.WriteFile(profile, fmt.Appendf(nil, "[default]\ncredential_process = cat '%s'\n", issued), 0o600))
	useDummyAccount(t)
	for name, value := range map[string]string{"ACCESS_KEY_ID": "", "SECRET_ACCESS_KEY": "", "WEB_IDENTITY_TOKEN_FILE": "", "CONFIG_FILE": profile} {
		t.Setenv("AWS_"+name, value)
	}
	credentials := must(loadAWSAccount()).Credentials
	for _, c := range []struct {
		offered, want string
		life          time.Duration
	}{{"A", "A", renewAhead * 9 / 10}, {"B", "B", time.Hour}, {"C", "B", time.Hour}} {
		const answer = `{"Version":1,"AccessKeyId":%q,"SecretAccessKey":"dummy","Expiration":%q}`
		must(0, os.WriteFile(issued, fmt.Appendf(nil, answer, c.offered, time.Now().Add(c.life).Format(time.RFC3339)), 0o600))
		if got := must(credentials.Retrieve(t.Context())).AccessKeyID; got != c.want {
			t.Errorf("with %s on offer the key is %s, want %s", c.offered, got, c.want)
		}
	}
}
