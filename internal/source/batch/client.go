package batch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/stopscope/stopscope/internal/buildinfo"
)

// apiVersion is the older one, which takes every request that the newer does, and also temperature, top_p and top_k.
const apiVersion = "2023-06-01"

// maxAnswer bounds a batch object or an error body.
const maxAnswer = 1 << 20

var batchID = regexp.MustCompile(`^msgbatch_[A-Za-z0-9_-]{1,200}$`)

// IsID reports whether text has the form of a batch's id.
func IsID(text string) bool { return batchID.MatchString(text) }

// A Client calls the Message Batches API. It never repeats a call.
type Client struct {
	batches *url.URL
	header  http.Header
	secret  string
	http    *http.Client
}

// NewClient reads the credentials and ANTHROPIC_CUSTOM_HEADERS from the environment, as the official SDKs do.
func NewClient(base *url.URL, getenv func(string) string) (*Client, error) {
	c := &Client{batches: base.JoinPath("v1/messages/batches"), header: http.Header{}}
	c.header.Set("Anthropic-Version", apiVersion)
	c.header.Set("User-Agent", "stopscope/"+buildinfo.Version())
	if c.secret = strings.TrimSpace(getenv("ANTHROPIC_API_KEY")); c.secret != "" {
		c.header.Set("X-Api-Key", c.secret)
	} else if c.secret = strings.TrimSpace(getenv("ANTHROPIC_AUTH_TOKEN")); c.secret != "" {
		c.header.Set("Authorization", "Bearer "+c.secret)
	} else {
		return nil, errors.New("no key is set: put it in ANTHROPIC_API_KEY, or a token in ANTHROPIC_AUTH_TOKEN")
	}
	for line := range strings.Lines(getenv("ANTHROPIC_CUSTOM_HEADERS")) {
		if name, value, ok := strings.Cut(line, ":"); ok {
			c.header.Set(strings.TrimSpace(name), strings.TrimSpace(value))
		} else if strings.TrimSpace(line) != "" {
			return nil, errors.New(`ANTHROPIC_CUSTOM_HEADERS takes one "Name: value" a line`)
		}
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = 10 * time.Minute
	c.http = &http.Client{Transport: transport, CheckRedirect: checkRedirect}
	return c, nil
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

// batchObject is the API's description of a batch.
type batchObject struct {
	ID     string `json:"id"`
	Status string `json:"processing_status"`
	Counts struct {
		Processing, Succeeded, Errored, Canceled, Expired int
	} `json:"request_counts"`
	ArchivedAt string `json:"archived_at"`
}

// Results starts the download of a batch that has ended. The caller closes it.
func (c *Client) Results(ctx context.Context, id string) (Input, io.Closer, error) {
	in := Input{Name: id}
	resp, err := c.get(ctx, id)
	if err != nil {
		return in, nil, in.failed(err)
	}
	batch, err := readBatchObject(resp)
	n := batch.Counts
	in.Items = n.Processing + n.Succeeded + n.Errored + n.Canceled + n.Expired
	switch {
	case err != nil:
		return in, nil, in.failed(err)
	case batch.Status != "ended":
		return in, nil, fmt.Errorf("%s has not ended, so it has no results yet: it is %s, with %s", id, c.shown(batch.Status), counted(in.Items, "request"))
	case batch.ArchivedAt != "":
		return in, nil, fmt.Errorf("%s is archived: the API keeps results for 29 days from a batch's creation", id)
	}
	// Not results_url, which would send the key wherever the answer says, and past a gateway.
	if resp, err = c.get(ctx, id, "results"); err != nil {
		return in, nil, in.failed(err)
	}
	in.Reader, in.Size = resp.Body, max(resp.ContentLength, 0)
	return in, resp.Body, nil
}

func (c *Client) get(ctx context.Context, path ...string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.batches.JoinPath(path...).String(), nil)
	if err != nil {
		return nil, err
	}
	req.Header = c.header.Clone()
	return c.do(req)
}

// do returns a 2xx response, an *apiError, or why no response came.
func (c *Client) do(req *http.Request) (*http.Response, error) {
	resp, err := c.http.Do(req)
	if located := (*url.Error)(nil); errors.As(err, &located) {
		err = located.Err // The URL of a redirect may be signed.
	}
	if err != nil {
		return nil, fmt.Errorf("no answer from %s: %s", c.batches.Host, c.shown(err.Error()))
	}
	if resp.StatusCode/100 == 2 {
		return resp, nil
	}
	defer resp.Body.Close()
	var answer struct {
		Error struct{ Type, Message string }
	}
	_ = json.NewDecoder(io.LimitReader(resp.Body, maxAnswer)).Decode(&answer) // A gateway's page has only its status to tell.
	text := fmt.Sprintf("%s answered %d", c.batches.Host, resp.StatusCode)
	if e := answer.Error; e.Type != "" {
		text += fmt.Sprintf(" %s: %s", c.shown(e.Type), c.shown(e.Message))
	} else if name := http.StatusText(resp.StatusCode); name != "" {
		text += " " + name
	}
	if id := resp.Header.Get("Request-Id"); id != "" {
		text += fmt.Sprintf(" (request %s)", c.shown(id))
	}
	return nil, &apiError{status: resp.StatusCode, text: text + adviceByStatus[resp.StatusCode]}
}

var adviceByStatus = map[int]string{
	http.StatusUnauthorized: "; check ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN",
	http.StatusNotFound:     "; check the id, the key's workspace and the base URL",
}

type apiError struct {
	status int
	text   string
}

func (e *apiError) Error() string { return e.text }

// shown makes a server's words fit to print. Some gateways quote the key that they reject.
func (c *Client) shown(text string) string {
	return fmt.Sprintf("%.500s", Printable(strings.ReplaceAll(text, c.secret, "[key]")))
}

func readBatchObject(resp *http.Response) (batchObject, error) {
	defer resp.Body.Close()
	var batch batchObject
	if err := json.NewDecoder(io.LimitReader(resp.Body, maxAnswer)).Decode(&batch); err != nil || batch.ID == "" {
		return batch, fmt.Errorf("the answer had status %d but did not describe a batch; check the base URL", resp.StatusCode)
	}
	return batch, nil
}
