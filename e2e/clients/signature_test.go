//go:build e2e

package clients

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var signedHeaders = regexp.MustCompile(`SignedHeaders=([^,]+)`)

// checkSignature works out SigV4 from the request as it arrived, with none of the AWS SDK's code.
func checkSignature(r *http.Request, body []byte) error {
	got, date := r.Header.Get("Authorization"), r.Header.Get("X-Amz-Date")
	listed := signedHeaders.FindStringSubmatch(got)
	if listed == nil || len(date) < 8 || r.Header.Get("X-Amz-Security-Token") != proxySession {
		return fmt.Errorf("not signed in the proxy's session: %v", r.Header)
	}
	names := strings.Split(listed[1], ";")
	for name := range r.Header {
		if name = strings.ToLower(name); strings.HasPrefix(name, "x-amz-") && !slices.Contains(names, name) {
			return fmt.Errorf("%s is not signed", name)
		}
	}

	// Every service but S3 escapes the path a second time.
	path, query, _ := strings.Cut(r.RequestURI, "?")
	lines := []string{r.Method, strings.ReplaceAll(url.QueryEscape(path), "%2F", "/"), query}
	headers := r.Header.Clone()
	headers.Set("Host", r.Host)
	for _, name := range names {
		lines = append(lines, name+":"+strings.Join(headers.Values(name), ","))
	}
	lines = append(lines, "", listed[1], fmt.Sprintf("%x", sha256.Sum256(body)))

	scope := []string{date[:8], region, "bedrock", "aws4_request"}
	toSign := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", date, strings.Join(scope, "/"), sha256.Sum256([]byte(strings.Join(lines, "\n"))))
	digest := []byte("AWS4" + proxySecret)
	for _, step := range append(scope, toSign) {
		mac := hmac.New(sha256.New, digest)
		mac.Write([]byte(step))
		digest = mac.Sum(nil)
	}
	want := fmt.Sprintf("AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%x", proxyKeyID, strings.Join(scope, "/"), listed[1], digest)
	if got != want || !slices.Contains(names, "host") {
		return fmt.Errorf("the signature is\n%s, want\n%s", got, want)
	}
	return nil
}
