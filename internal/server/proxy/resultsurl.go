package proxy

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/wire"
)

// The Python and TypeScript SDKs download a batch's results from the address that the
// batch names, which leads past the proxy. On request, the proxy puts its own there.

// maxBatchList is well above a full page of batches.
const maxBatchList = 4 << 20

var resultsURL = regexp.MustCompile(`("results_url":\s*")[^"\\]*(/v1/messages/batches/[\w-]+/results")`)

func describesBatches(req *http.Request) bool {
	route := wire.RouteOf(req.Method, req.URL)
	return route.Operation == call.OpBatches && route.ResultsOf == "" && req.Method == http.MethodGet
}

type resultsBaseKey struct{}

// askToPointResults has pointResults put base into the response to a request.
func askToPointResults(ctx context.Context, header http.Header, base string) context.Context {
	header.Set("Accept-Encoding", "identity")
	return context.WithValue(ctx, resultsBaseKey{}, base)
}

// pointResults leaves a body as it is if it is too long, or breaks off.
func pointResults(resp *http.Response) error {
	base, asked := resp.Request.Context().Value(resultsBaseKey{}).(string)
	if !asked || resp.StatusCode != http.StatusOK || resp.Header.Get("Content-Encoding") != "" {
		return nil
	}
	text, err := io.ReadAll(io.LimitReader(resp.Body, maxBatchList))
	if err == nil && len(text) < maxBatchList {
		text = resultsURL.ReplaceAll(text, []byte("${1}"+strings.ReplaceAll(base, "$", "$$")+"${2}"))
		resp.ContentLength = int64(len(text))
		resp.Header.Set("Content-Length", strconv.Itoa(len(text)))
	}
	rest := io.Reader(resp.Body)
	if err != nil {
		rest = brokenReader{err}
	}
	resp.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(text), rest), resp.Body}
	return nil
}

type brokenReader struct{ err error }

func (b brokenReader) Read([]byte) (int, error) { return 0, b.err }
