package proxy

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"

	"github.com/stopscope/stopscope/internal/server/config"
)

// A signer sends calls on under the proxy's own AWS credentials, in place of the caller's.
type signer struct {
	base            http.RoundTripper
	bodies          *bodyBudget
	credentials     aws.CredentialsProvider
	service, region string
	v4              *v4.Signer
}

// renewAhead covers a request's way to AWS, and a slow clock. Left to itself the SDK signs with a role's
// credentials until their last instant, and the caller gets a 403 that no client retries.
const renewAhead = time.Minute

func loadAWSAccount() (aws.Config, error) {
	return awsconfig.LoadDefaultConfig(context.Background(), awsconfig.WithCredentialsCacheOptions(func(o *aws.CredentialsCacheOptions) {
		o.ExpiryWindow = max(o.ExpiryWindow, renewAhead)
	}))
}

func newSigner(base http.RoundTripper, bodies *bodyBudget, upstream config.Upstream, loadAccount func() (aws.Config, error)) (*signer, error) {
	account, err := loadAccount()
	if err != nil {
		return nil, err
	}
	s := &signer{base: base, bodies: bodies, credentials: account.Credentials, service: "bedrock", v4: v4.NewSigner()}
	host, inHost := strings.ToLower(upstream.URL.Hostname()), ""
	atAWS := strings.Contains(host, ".amazonaws.") || strings.HasSuffix(host, ".api.aws")
	for part := range strings.SplitSeq(host, ".") {
		if part == "bedrock-mantle" || part == "aws-external-anthropic" {
			s.service = part
		} else if atAWS && config.IsRegion(part) {
			inHost = part
		}
	}
	if s.region = cmp.Or(upstream.Region, inHost, account.Region); s.region == "" {
		return nil, errors.New("its URL names no AWS region: give it a region, or set AWS_REGION")
	}
	return s, nil
}

func (s *signer) RoundTrip(req *http.Request) (*http.Response, error) {
	body, err := s.bodies.hold(req)
	if errors.Is(err, errTooLargeToSign) {
		return refusal{http.StatusRequestEntityTooLarge, "request_too_large", err.Error()}.answer(req), nil
	} else if err != nil {
		return nil, err
	}
	defer body.release()
	credentials, err := s.retrieve(req.Context())
	if err != nil {
		return nil, err
	}

	signed, address := *req, *req.URL // Signing rewrites the query.
	signed.URL, signed.Header, signed.Trailer, signed.TransferEncoding = &address, http.Header{}, nil, nil
	if signed.Body, signed.ContentLength = body, body.size; body.size == 0 {
		signed.Body = nil
	}
	copyHeaders(signed.Header, req.Header, isSigned)
	if err := s.v4.SignHTTP(req.Context(), credentials, &signed, hex.EncodeToString(body.digest.Sum(nil)), s.service, s.region, time.Now()); err != nil {
		return nil, err
	}
	copyHeaders(signed.Header, req.Header, func(name string) bool { return !isSigned(name) && !isCallersOwn(name) })
	return s.base.RoundTrip(&signed)
}

func (s *signer) retrieve(ctx context.Context) (aws.Credentials, error) {
	credentials, err := s.credentials.Retrieve(ctx)
	if processErr := new(processcreds.ProviderError); errors.As(err, &processErr) {
		err = errors.New("the credential_process failed") // Its error quotes its output.
	}
	if err != nil {
		return credentials, fmt.Errorf("no AWS credentials to sign with: %w", err)
	}
	return credentials, nil
}

// isSigned leaves out the headers that something on the way might change.
func isSigned(name string) bool {
	return name == "Content-Type" || strings.HasPrefix(name, "X-Amzn-Bedrock-")
}

// isCallersOwn picks the caller's credentials and signature, and what asked for a body that the proxy now has.
func isCallersOwn(name string) bool {
	return strings.HasPrefix(name, "X-Amz-") || slices.Contains([]string{"Authorization", "X-Api-Key", "Expect"}, name)
}

func copyHeaders(to, from http.Header, wanted func(name string) bool) {
	for name, values := range from {
		if wanted(name) {
			to[name] = values
		}
	}
}
