package access

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/stopscope/stopscope/internal/call"
)

// A Client is how a command asks a running exporter. Embed it in the command, for its flags.
type Client struct {
	URL       string `name:"url" default:"http://127.0.0.1:4381" help:"The running exporter's UI."`
	TokenFile string `name:"token-file" placeholder:"FILE" help:"File that holds an admin's token, if the exporter has an access section."`
}

// Do sends a request to a path such as /api/v1/backup, with body as JSON. Any status but 2xx is an error that has the exporter's reason.
func (c Client) Do(ctx context.Context, method, path string, body io.Reader) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(c.URL, "/")+path, body)
	if err != nil || req.URL.Scheme != "http" && req.URL.Scheme != "https" {
		return nil, errors.New("--url: want an http or https URL, such as http://127.0.0.1:4381")
	}
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if c.TokenFile != "" {
		tokens, err := ReadTokens(c.TokenFile)
		if err != nil {
			return nil, fmt.Errorf("--token-file: %w", err)
		}
		req.Header.Set("Authorization", "Bearer "+tokens[0])
	}
	// A redirect leads to a sign-in page, whose 200 would pass for the answer.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("no exporter answers at %s (--url): %w", req.URL.Host, failed.Err)
	}
	if err != nil || resp.StatusCode/100 == 2 {
		return resp, err
	}
	defer func() { _ = resp.Body.Close() }()
	reason, _ := io.ReadAll(io.LimitReader(resp.Body, 1<<10))
	words := strings.Fields(string(reason))
	for i, word := range words {
		words[i] = call.CleanText(word)
	}
	if resp.StatusCode == http.StatusUnauthorized {
		words = append(words, "This command takes it from --token-file.")
	}
	return nil, fmt.Errorf("the exporter answered %d: %s", resp.StatusCode, strings.Join(words, " "))
}
