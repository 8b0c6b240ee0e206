//go:build e2e

// Package clients drives real SDKs through the real binary, with the base URLs that docs/proxy.md gives.
//
// It needs Node.js 22, and a Python with anthropic, openai and boto3. CLIENTS_BIN may name the folder that holds both.
package clients

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/foundry"
	"github.com/google/go-cmp/cmp"

	"github.com/stopscope/stopscope/e2e/internal/rig"
)

const (
	apiKey = "dummy-api-key"
	token  = "dummy-token-of-the-proxy"
	region = "eu-west-1"

	proxyKeyID, proxySecret, proxySession = "AKIDPROXY", "dummy-proxy-secret", "dummy-proxy-session"
	callerKeyID, callerSession            = "AKIDCALLER", "dummy-caller-session"

	configuration = `version: 1
upstreams:
  bedrock: {url: %[1]s, sign: sigv4}
  guarded: {url: %[1]s, sign: sigv4, token_file: tokens}
  foundry: {url: %[1]s/anthropic, provider: azure.ai.inference}
keys:
  %[2]s: {name: shared-key}
  %[3]s: {name: caller-role}
  %[4]s: {name: proxy-token}
`
)

// awsOffline keeps an AWS SDK from the user's own profiles and from any metadata service.
var awsOffline = []string{
	"AWS_REGION=" + region, "AWS_DEFAULT_REGION=" + region, "AWS_EC2_METADATA_DISABLED=true",
	"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
}

func fingerprint(key string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(key)))[:12] }

func startExporter(t *testing.T) *rig.Exporter {
	dir, api := t.TempDir(), startAPI(t)
	binary, err := rig.BuildExporter(dir)
	rig.Check(t, err)
	path := filepath.Join(dir, "stopscope.yaml")
	rig.Check(t, os.WriteFile(path, fmt.Appendf(nil, configuration, api, fingerprint(apiKey), fingerprint(callerKeyID), fingerprint(token)), 0o600))
	rig.Check(t, os.WriteFile(filepath.Join(dir, "tokens"), []byte(token+"\n"), 0o600))
	return rig.StartExporter(t, binary, api, slices.Concat(awsOffline, []string{
		"STOPSCOPE_CONFIG=" + path, "OTEL_METRIC_EXPORT_INTERVAL=200", "AWS_PROFILE=",
		"AWS_ACCESS_KEY_ID=" + proxyKeyID, "AWS_SECRET_ACCESS_KEY=" + proxySecret, "AWS_SESSION_TOKEN=" + proxySession,
	})...)
}

// run gives a client no variable of the user's, and returns what it printed.
func run(t *testing.T, command string, env ...string) (string, error) {
	words := strings.Fields(command)
	cmd := exec.CommandContext(t.Context(), filepath.Join(os.Getenv("CLIENTS_BIN"), words[0]), words[1:]...)
	cmd.Env = slices.Concat(awsOffline, []string{
		"ANTHROPIC_API_KEY=" + apiKey, "OPENAI_API_KEY=" + apiKey,
		"AWS_ACCESS_KEY_ID=" + callerKeyID, "AWS_SECRET_ACCESS_KEY=dummy", "AWS_SESSION_TOKEN=" + callerSession,
	}, env)
	var complaints strings.Builder
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%w: %s", err, &complaints)
	}
	return string(out), err
}

// A row is the totals of one job's calls.
type row struct {
	Provider, Model  string
	KeyName          string `json:"label.key_name"`
	Calls, Completed int
	InputTokens      int `json:"input_tokens"`
	OutputTokens     int `json:"output_tokens"`
}

// wantTwoAnswers checks a job's records and metrics.
func wantTwoAnswers(t *testing.T, e *rig.Exporter, job, provider, keyName string) {
	t.Helper()
	want := []row{{provider, "claude-opus-5", keyName, 2, 2, 6, 8}}
	rig.Eventually(t, rig.Patience, func() error {
		resp, err := http.Get(e.WebURL + "/api/v1/calls/totals?by=provider,model,label.key_name&job=" + job)
		rig.Check(t, err)
		defer resp.Body.Close()
		var totals struct{ Rows []row }
		rig.Check(t, json.NewDecoder(resp.Body).Decode(&totals))
		if diff := cmp.Diff(want, totals.Rows); diff != "" {
			return fmt.Errorf("in the call log:\n%s", diff)
		}
		got, err := rig.Query(t.Context(), e.WebURL, fmt.Sprintf(`sum(claude_stop_reasons_total{job=%q,provider=%q,stop_reason="end_turn"})`, job, provider))
		if err == nil && got["{}"] != 2 {
			return fmt.Errorf("the stop reasons are %v", got)
		}
		return err
	})
}

func TestRealClients(t *testing.T) {
	rig.InstallPackages(t, ".")
	e := startExporter(t)
	const bedrockURL, withToken = "AWS_ENDPOINT_URL_BEDROCK_RUNTIME=BASE", " AWS_BEARER_TOKEN_BEDROCK=" + token

	for job, c := range map[string]struct{ command, env, provider, keyName string }{
		"anthropic":         {"python3 clients.py anthropic", "ANTHROPIC_BASE_URL=BASE/job/JOB", "anthropic", "shared-key"},
		"openai":            {"python3 clients.py openai", "OPENAI_BASE_URL=BASE/job/JOB/v1", "anthropic", "shared-key"},
		"anthropic-bedrock": {"python3 clients.py anthropic-bedrock", "ANTHROPIC_BEDROCK_BASE_URL=BASE/via/bedrock/job/JOB", "aws.bedrock", "caller-role"},
		"anthropic-token":   {"python3 clients.py anthropic-bedrock", "ANTHROPIC_BEDROCK_BASE_URL=BASE/via/guarded/job/JOB" + withToken, "aws.bedrock", "proxy-token"},
		"boto3-invoke":      {"python3 clients.py invoke", bedrockURL + "/via/bedrock/job/JOB", "aws.bedrock", "caller-role"},
		"boto3-converse":    {"python3 clients.py converse", bedrockURL + "/job/JOB/via/bedrock", "aws.bedrock", "caller-role"},
		"boto3-arn":         {"python3 clients.py converse-arn", bedrockURL + "/via/bedrock/job/JOB", "aws.bedrock", "caller-role"},
		"boto3-token":       {"python3 clients.py converse", bedrockURL + "/via/guarded/job/JOB" + withToken, "aws.bedrock", "proxy-token"},
		"vercel":            {"node clients.js anthropic", "ANTHROPIC_BASE_URL=BASE/job/JOB/v1", "anthropic", "shared-key"},
		"vercel-bedrock":    {"node clients.js bedrock", bedrockURL + "/via/bedrock/job/JOB", "aws.bedrock", "caller-role"},
		"vercel-token":      {"node clients.js bedrock", bedrockURL + "/via/guarded/job/JOB" + withToken, "aws.bedrock", "proxy-token"},
	} {
		t.Run(job, func(t *testing.T) {
			env := strings.NewReplacer("=BASE", "="+e.ProxyURL, "JOB", job).Replace(c.env)
			if out, err := run(t, c.command, strings.Fields(env)...); err != nil || out != "Hello\nHello\n" {
				t.Fatalf("the client printed %q, %v", out, err)
			}
			wantTwoAnswers(t, e, job, c.provider, c.keyName)
		})
	}

	t.Run("go-foundry", func(t *testing.T) {
		t.Setenv("ANTHROPIC_FOUNDRY_BASE_URL", e.ProxyURL+"/via/foundry/job/go-foundry")
		client, err := foundry.NewClient(foundry.ClientConfig{APIKey: apiKey})
		rig.Check(t, err)
		question := anthropic.MessageNewParams{Model: "claude-opus-5", MaxTokens: 16, Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("Hi"))}}
		whole, err := client.Messages.New(t.Context(), question)
		rig.Check(t, err)
		var streamed anthropic.Message
		stream := client.Messages.NewStreaming(t.Context(), question)
		for stream.Next() {
			rig.Check(t, streamed.Accumulate(stream.Current()))
		}
		rig.Check(t, stream.Err())
		if got := whole.Content[0].Text + streamed.Content[0].Text; got != "HelloHello" {
			t.Errorf("the client got %q", got)
		}
		wantTwoAnswers(t, e, "go-foundry", "azure.ai.inference", "shared-key")
	})

	t.Run("boto3 shows the proxy's own errors", func(t *testing.T) {
		for via, words := range map[string]string{"guarded": "only with one of its tokens", "bedrok": `no upstream named "bedrok"`} {
			_, err := run(t, "python3 clients.py converse", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME="+e.ProxyURL+"/via/"+via)
			if err == nil || !strings.Contains(err.Error(), words) {
				t.Errorf("via %s: %v", via, err)
			}
		}
	})
}
