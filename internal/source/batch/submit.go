package batch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/stopscope/stopscope/internal/apiclient"
	"github.com/stopscope/stopscope/internal/words"
)

// Submit creates a batch and returns its id. The API cannot tell a repeat from a new batch, so
// the request is sent once at most, and an error says whether the batch may exist all the same.
func (c *Client) Submit(ctx context.Context, body *Body) (string, error) {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	// The request has no GetBody, without which net/http cannot send it again.
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.batches.String(), body.Reader())
	if err != nil {
		return "", err
	}
	req.Header, req.ContentLength = c.api.Header.Clone(), body.Size()
	req.Header.Set("Content-Type", "application/json")

	began := time.Now()
	resp, err := c.api.Do(req)
	if err == nil {
		var batch batchObject
		if batch, err = readBatchObject(resp); err == nil {
			return c.api.Shown(batch.ID), nil
		}
	}
	var answer *apiclient.Error
	rejected := errors.As(err, &answer) && answer.Status/100 == 4 && !gatewayGaveUp[answer.Status]
	if rejected || !connected.Load() {
		return "", fmt.Errorf("no batch was created: %w", err)
	}
	return "", fmt.Errorf("the batch may or may not have been created: %w; before you submit again, "+
		"look in the Console or at GET /v1/messages/batches for a batch of %s created at about %s",
		err, words.Counted(body.Requests(), "request"), began.UTC().Format(time.RFC3339))
}

// gatewayGaveUp has the 4xx statuses that do not prove that the API turned the request down.
var gatewayGaveUp = map[int]bool{http.StatusRequestTimeout: true, 499: true}
