package batch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/stopscope/stopscope/internal/apiclient"
	"github.com/stopscope/stopscope/internal/words"
)

// maxAnswer bounds a batch object.
const maxAnswer = 1 << 20

var batchID = regexp.MustCompile(`^msgbatch_[A-Za-z0-9_-]{1,200}$`)

// IsID reports whether text has the form of a batch's id.
func IsID(text string) bool { return batchID.MatchString(text) }

// A Client calls the Message Batches API. It never repeats a call.
type Client struct {
	batches *url.URL
	api     *apiclient.Client
}

// NewClient reads the credentials and ANTHROPIC_CUSTOM_HEADERS from the environment, as the official SDKs do.
func NewClient(base *url.URL, getenv func(string) string) (*Client, error) {
	key, token := strings.TrimSpace(getenv("ANTHROPIC_API_KEY")), strings.TrimSpace(getenv("ANTHROPIC_AUTH_TOKEN"))
	c := &Client{batches: base.JoinPath("v1/messages/batches"), api: apiclient.New(cmp.Or(key, token))}
	c.api.Advice = adviceByStatus
	switch {
	case key != "":
		c.api.Header.Set("X-Api-Key", key)
	case token != "":
		c.api.Header.Set("Authorization", "Bearer "+token)
	default:
		return nil, errors.New("no key is set: put it in ANTHROPIC_API_KEY, or a token in ANTHROPIC_AUTH_TOKEN")
	}
	for line := range strings.Lines(getenv("ANTHROPIC_CUSTOM_HEADERS")) {
		if name, value, ok := strings.Cut(line, ":"); ok {
			c.api.Header.Set(strings.TrimSpace(name), strings.TrimSpace(value))
		} else if strings.TrimSpace(line) != "" {
			return nil, errors.New(`ANTHROPIC_CUSTOM_HEADERS takes one "Name: value" a line`)
		}
	}
	return c, nil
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
	resp, err := c.api.Get(ctx, c.batches.JoinPath(id))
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
		return in, nil, fmt.Errorf("%s has not ended, so it has no results yet: it is %s, with %s", id, c.api.Shown(batch.Status), words.Counted(in.Items, "request"))
	case batch.ArchivedAt != "":
		return in, nil, fmt.Errorf("%s is archived: the API keeps results for 29 days from a batch's creation", id)
	}
	// Not results_url, which would send the key wherever the answer says, and past a gateway.
	if resp, err = c.api.Get(ctx, c.batches.JoinPath(id, "results")); err != nil {
		return in, nil, in.failed(err)
	}
	in.Reader, in.Size = resp.Body, max(resp.ContentLength, 0)
	return in, resp.Body, nil
}

var adviceByStatus = map[int]string{
	http.StatusUnauthorized: "; check ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN",
	http.StatusNotFound:     "; check the id, the key's workspace and the base URL",
}

func readBatchObject(resp *http.Response) (batchObject, error) {
	defer resp.Body.Close()
	var batch batchObject
	if err := json.NewDecoder(io.LimitReader(resp.Body, maxAnswer)).Decode(&batch); err != nil || batch.ID == "" {
		return batch, fmt.Errorf("the answer had status %d but did not describe a batch; check the base URL", resp.StatusCode)
	}
	return batch, nil
}
