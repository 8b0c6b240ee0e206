package sdk_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/bedrock"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/vertex"
	"github.com/aws/aws-sdk-go-v2/aws"
	signer "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/stopscope/stopscope/internal/metrictest"
	"github.com/stopscope/stopscope/internal/sim"
	"github.com/stopscope/stopscope/internal/wire/wiretest"
)

var dummyAWS = aws.Config{Region: "us-east-1", Credentials: credentials.NewStaticCredentialsProvider("AKIDUMMY", "dummy", "")}

// platform sends every request to handler on loopback, whatever its host, beneath the observing transport.
func platform(t *testing.T, handler http.HandlerFunc) (*http.Client, *metrictest.Meters) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return observed(t, roundTripFunc(func(r *http.Request) (*http.Response, error) {
		r = r.Clone(r.Context())
		r.Host, r.URL.Scheme, r.URL.Host = r.URL.Host, "http", server.Listener.Addr().String()
		return server.Client().Transport.RoundTrip(r)
	}))
}

// verifySigV4 signs the request again as it arrived.
func verifySigV4(t *testing.T, r *http.Request) {
	parts := regexp.MustCompile(`/us-east-1/([\w-]+)/aws4_request, SignedHeaders=([^,]+),`).FindStringSubmatch(r.Header.Get("Authorization"))
	if parts == nil {
		t.Errorf("the request is not signed: %v", r.Header)
		return
	}
	again := must(http.NewRequest(r.Method, "https://"+r.Host+r.RequestURI, nil))
	for name := range strings.SplitSeq(parts[2], ";") {
		if name == "content-length" {
			again.ContentLength = r.ContentLength
		} else if name != "host" {
			again.Header[http.CanonicalHeaderKey(name)] = r.Header.Values(name)
		}
	}
	sum := sha256.Sum256(must(io.ReadAll(r.Body)))
	at := must(time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date")))
	err := signer.NewSigner().SignHTTP(r.Context(), must(dummyAWS.Credentials.Retrieve(r.Context())), again, hex.EncodeToString(sum[:]), parts[1], "us-east-1", at)
	if err != nil || again.Header.Get("Authorization") != r.Header.Get("Authorization") {
		t.Errorf("the signature does not verify: %v", err)
	}
}

// fakeAPI answers in the form that the request asks for, on any platform.
func fakeAPI(w http.ResponseWriter, r *http.Request, body []byte) {
	switch {
	case strings.HasSuffix(r.URL.Path, "-stream"):
		w.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
		flush(w, string(wiretest.AsBedrock([]byte(streamStart+streamEnd))))
	case bytes.Contains(body, []byte(`"stream":true`)):
		w.Header().Set("Content-Type", "text/event-stream")
		flush(w, streamStart+streamEnd)
	default:
		w.Header().Set("Content-Type", "application/json")
		flush(w, refusal)
	}
}

func params(model string) anthropic.MessageNewParams {
	return anthropic.MessageNewParams{
		Model: model, MaxTokens: 9,
		Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("Hi"))},
	}
}

func TestOfficialSDKOnEachPlatform(t *testing.T) {
	dummyGoogle := &google.Credentials{TokenSource: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: "dummy"})}
	key, nowhere := option.WithAPIKey("dummy"), option.WithBaseURL("https://platform.invalid")
	for name, c := range map[string]struct {
		provider, model string
		signed          bool
		options         []option.RequestOption
	}{
		"Claude API":             {"anthropic", "claude-opus-5", false, []option.RequestOption{key, nowhere}},
		"Claude Platform on AWS": {"anthropic", "claude-opus-5", false, []option.RequestOption{key, option.WithBaseURL("https://aws-external-anthropic.us-east-1.invalid")}},
		"Bedrock InvokeModel":    {"aws.bedrock", "us.anthropic.claude-opus-5-v1:0", true, []option.RequestOption{bedrock.WithConfig(dummyAWS), nowhere}},
		"Bedrock Messages":       {"aws.bedrock", "anthropic.claude-opus-5", false, []option.RequestOption{key, option.WithBaseURL("https://bedrock-mantle.us-east-1.invalid/anthropic")}},
		"Vertex":                 {"gcp.vertex_ai", "claude-opus-5@20260101", false, []option.RequestOption{vertex.WithCredentials(t.Context(), "global", "project", dummyGoogle), nowhere}},
		"Foundry":                {"azure.ai.inference", "claude-opus-5", false, []option.RequestOption{key, option.WithBaseURL("https://example.services.ai.azure.com/anthropic")}},
	} {
		t.Run(name, func(t *testing.T) {
			httpClient, meters := platform(t, func(w http.ResponseWriter, r *http.Request) {
				body := must(io.ReadAll(r.Body))
				if r.Body = io.NopCloser(bytes.NewReader(body)); c.signed {
					verifySigV4(t, r)
				} else if r.Header.Get("Authorization") != "Bearer dummy" {
					t.Errorf("the request is not authorised: %v", r.Header)
				}
				fakeAPI(w, r, body)
			})
			// The HTTP client comes first: Vertex wraps the one that it finds.
			client := anthropic.NewClient(append([]option.RequestOption{option.WithoutEnvironmentDefaults(), option.WithHTTPClient(httpClient)}, c.options...)...)

			if message := must(client.Messages.New(t.Context(), params(c.model))); message.StopReason != "refusal" {
				t.Errorf("the SDK got %q", message.StopReason)
			}
			stream := client.Messages.NewStreaming(t.Context(), params(c.model))
			for stream.Next() {
			}
			if err := errors.Join(stream.Err(), stream.Close()); err != nil {
				t.Fatal(err)
			}
			labels := `provider="` + c.provider + `",model="claude-opus-5"`
			meters.Want(`claude_requests_total 2`, `claude_refusals_total{`+labels+`} 1`,
				`claude_stop_reasons_total{stop_reason="end_turn",`+labels+`} 1`, `claude_tokens_total{type="output",`+labels+`} 4`)
		})
	}
}

func TestOfficialSDKRetriesASpendLimitUnread(t *testing.T) {
	httpClient, meters := platform(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After-Ms", "1")
		w.WriteHeader(http.StatusTooManyRequests)
		flush(w, spendLimit)
	})
	client := anthropic.NewClient(option.WithoutEnvironmentDefaults(), option.WithHTTPClient(httpClient), option.WithAPIKey("dummy"),
		option.WithBaseURL("https://api.invalid"))
	if _, err := client.Messages.New(t.Context(), params("claude-opus-5")); err == nil || !strings.Contains(err.Error(), "enforced_spend_limit_reached") {
		t.Errorf("the SDK got %v", err)
	}
	meters.Want(`claude_errors_total{class="spend_limit",cause="tier_cap"} 3`, `claude_retries_total 2`)
}

func TestAWSSDK(t *testing.T) {
	const profile = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/abc123"
	var respondWith func(http.ResponseWriter, *http.Request)
	httpClient, meters := platform(t, func(w http.ResponseWriter, r *http.Request) {
		verifySigV4(t, r)
		respondWith(w, r)
	})
	config := dummyAWS
	config.HTTPClient, config.RetryMaxAttempts, config.BaseEndpoint = httpClient, 1, aws.String("https://platform.invalid")
	client := bedrockruntime.NewFromConfig(config)
	invoke := func(ctx context.Context, model string) error {
		_, err := client.InvokeModel(ctx, &bedrockruntime.InvokeModelInput{ModelId: &model, Body: []byte(`{}`)})
		return err
	}

	respondWith = func(w http.ResponseWriter, r *http.Request) { fakeAPI(w, r, nil) }
	if err := invoke(t.Context(), profile); err != nil {
		t.Fatal(err)
	}
	meters.Want(`claude_stop_reasons_total{provider="aws.bedrock",model="claude-opus-5",stop_reason="refusal"} 1`)

	respondWith = func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Amzn-ErrorType", "ThrottlingException:http://internal.amazon.com/coral/com.amazon.bedrock/")
		http.Error(w, `{"message":"Too many requests."}`, http.StatusTooManyRequests)
	}
	if err := invoke(t.Context(), profile); !errors.As(err, new(*types.ThrottlingException)) {
		t.Errorf("the SDK got %v", err)
	}
	meters.Want(`claude_errors_total{class="rate_limit",type="ThrottlingException",cause="",model="other"} 1`)

	respondWith = func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
		flush(w, string(wiretest.AsBedrock([]byte(streamStart)))+string(wiretest.Frame(`{"message":"It broke."}`,
			":message-type", "exception", ":exception-type", "modelStreamErrorException", ":content-type", "application/json")))
	}
	stream := must(client.InvokeModelWithResponseStream(t.Context(), &bedrockruntime.InvokeModelWithResponseStreamInput{
		ModelId: aws.String("arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.anthropic.claude-opus-5-v1:0"), Body: []byte(`{}`),
	})).GetStream()
	events := 0
	for range stream.Events() {
		events++
	}
	if err := stream.Close(); events != 2 || !errors.As(err, new(*types.ModelStreamErrorException)) {
		t.Errorf("the SDK got %d events and %v", events, err)
	}
	meters.Want(`claude_errors_total{class="infrastructure",type="modelStreamErrorException",status="200",model="claude-opus-5"} 1`)

	for _, s := range meters.All() {
		for name, value := range s.Labels {
			if strings.Contains(value, "123456789012") {
				t.Errorf("%s has the account id in %s", s.Name, name)
			}
		}
	}
}

func TestTheAWSSDKsConverseStreamIsCounted(t *testing.T) {
	script := sim.Call{Dialect: sim.Converse, Model: sim.Haiku, Stream: true, StopReason: "tool_use", Content: sim.ToolCall,
		Attempts: []sim.Attempt{{Model: sim.Haiku, Usage: sim.Usage{Input: 1_000_000, Output: 7, CacheWrite1h: 5}}}}
	client, meters := observed(t, sim.Memory{Now: time.Now})
	bedrock := bedrockruntime.New(bedrockruntime.Options{
		Region: "eu-west-1", BaseEndpoint: aws.String(sim.Origin), HTTPClient: client,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: "dummy", SecretAccessKey: "dummy"}, nil
		}),
	})
	stream := must(bedrock.ConverseStream(sim.WithCall(t.Context(), script),
		&bedrockruntime.ConverseStreamInput{ModelId: aws.String("eu.anthropic.claude-haiku-4-5-20251001-v1:0")})).GetStream()
	defer stream.Close()
	var output int32
	for event := range stream.Events() {
		if last, ok := event.(*types.ConverseStreamOutputMemberMetadata); ok {
			output = *last.Value.Usage.OutputTokens
		}
	}
	if err := stream.Err(); err != nil || output != 7 {
		t.Fatalf("the SDK read %d output tokens, and the error %v", output, err)
	}
	meters.Want(`claude_stop_reasons_total{provider="aws.bedrock",model="claude-haiku-4-5",stop_reason="tool_use"} 1`,
		`claude_tokens_total{type="cache_write_1h"} 5`, `claude_cost_usd_total{type="input"} 1.1`)
}
