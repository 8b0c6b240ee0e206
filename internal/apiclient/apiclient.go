// Package apiclient sends the commands' own requests to Anthropic's API, and keeps their key out of redirects and messages.
package apiclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/stopscope/stopscope/internal/buildinfo"
)

// apiVersion is the older one, which takes every request that the newer does, and also temperature, top_p and top_k.
const apiVersion = "2023-06-01"

const maxErrorBody = 1 << 20

// A Client never repeats a request.
type Client struct {
	// Header goes with each request. The caller puts the key in it.
	Header http.Header
	// Advice ends the error for a status.
	Advice map[int]string

	secret string
	http   *http.Client
}

// New returns a client that will not show the secret.
func New(secret string) *Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = 10 * time.Minute
	return &Client{
		Header: http.Header{"Anthropic-Version": {apiVersion}, "User-Agent": {"stopscope/" + buildinfo.Version()}},
		secret: secret, http: &http.Client{Transport: transport, CheckRedirect: checkRedirect},
	}
}

// checkRedirect lets a download move, but not the key. net/http would keep X-Api-Key for any host.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	first := earlier[0]
	if first.Method != http.MethodGet || len(earlier) > 5 {
		return http.ErrUseLastResponse
	}
	if next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host {
		next.Header = http.Header{}
	}
	return nil
}

// Get is [Client.Do] for an address.
func (c *Client) Get(ctx context.Context, address *url.URL) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	req.Header = c.Header.Clone()
	return c.Do(req)
}

// Do returns a 2xx response, an [*Error], or why no response came.
func (c *Client) Do(req *http.Request) (*http.Response, error) {
	resp, err := c.http.Do(req)
	if located := (*url.Error)(nil); errors.As(err, &located) {
		err = located.Err // The URL of a redirect may be signed.
	}
	if err != nil {
		return nil, fmt.Errorf("no answer from %s: %s", req.URL.Host, c.Shown(err.Error()))
	}
	if resp.StatusCode/100 == 2 {
		return resp, nil
	}
	defer resp.Body.Close()
	var answer struct {
		Error struct{ Type, Message string }
	}
	_ = json.NewDecoder(io.LimitReader(resp.Body, maxErrorBody)).Decode(&answer) // A gateway's page has only its status to tell.
	text := fmt.Sprintf("%s answered %d", req.URL.Host, resp.StatusCode)
	if e := answer.Error; e.Type != "" {
		text += fmt.Sprintf(" %s: %s", c.Shown(e.Type), c.Shown(e.Message))
	} else if name := http.StatusText(resp.StatusCode); name != "" {
		text += " " + name
	}
	if id := resp.Header.Get("Request-Id"); id != "" {
		text += fmt.Sprintf(" (request %s)", c.Shown(id))
	}
	return nil, &Error{Status: resp.StatusCode, Type: answer.Error.Type, RetryAfter: retryAfter(resp.Header.Get("Retry-After")), text: text + c.Advice[resp.StatusCode]}
}

func retryAfter(value string) time.Duration {
	if at, err := http.ParseTime(value); err == nil {
		return time.Until(at)
	}
	wait, _ := time.ParseDuration(value + "s")
	return wait
}

// An Error is an answer that is not a 2xx.
type Error struct {
	Status int
	// Type is empty unless the body was the API's own.
	Type string
	// RetryAfter is above 0 if the answer said how long to wait.
	RetryAfter time.Duration
	text       string
}

func (e *Error) Error() string { return e.text }

// Shown makes a server's words fit to print. Some gateways quote the key that they reject.
func (c *Client) Shown(text string) string {
	return fmt.Sprintf("%.500s", Printable(strings.ReplaceAll(text, c.secret, "[key]")))
}

// Printable escapes whatever a terminal would act on or hide.
func Printable(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r != utf8.RuneError && strconv.IsPrint(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		}
		text = text[size:]
	}
	return out.String()
}
