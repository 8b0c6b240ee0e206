package bill

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/stopscope/stopscope/internal/apiclient"
)

const (
	// maxDays is the most buckets that a page may have.
	maxDays  = 31
	maxPage  = 256 << 20
	maxTries = 8
	// maxWait is for all the tries at one page.
	maxWait = 15 * time.Minute

	needsAdminKey = "the reports need an Admin API key (sk-ant-admin…) in ANTHROPIC_ADMIN_KEY, which an organization's admin can create in the Claude Console"
)

// An Admin reads Anthropic's Admin API.
type Admin struct {
	organizations *url.URL
	api           *apiclient.Client
	progress      func(string)
}

// NewAdmin refuses a key that is plainly of the wrong kind, without sending it. progress is told of each page and each wait.
func NewAdmin(base *url.URL, key string, progress func(string)) (*Admin, error) {
	switch key = strings.TrimSpace(key); {
	case key == "":
		return nil, errors.New("no key is set: " + needsAdminKey)
	case strings.HasPrefix(key, "sk-ant-api"):
		return nil, errors.New("that is a key for calling models: " + needsAdminKey)
	}
	a := &Admin{organizations: base.JoinPath("v1/organizations"), api: apiclient.New(key), progress: progress}
	a.api.Header.Set("X-Api-Key", key)
	a.api.Advice = map[int]string{
		http.StatusUnauthorized: "; " + needsAdminKey, http.StatusForbidden: "; " + needsAdminKey,
		http.StatusNotFound: "; check the base URL: the clouds and most gateways have no such report",
	}
	return a, nil
}

// A line is what the two reports' results share. Null reads as "".
type line struct {
	Workspace string `json:"workspace_id"`
	Model     string `json:"model"`
	Tier      string `json:"service_tier"`
	Geo       string `json:"inference_geo"`
}

type usageLine struct {
	line
	Input      int64 `json:"uncached_input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite struct {
		Short int64 `json:"ephemeral_5m_input_tokens"`
		Long  int64 `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`
	ServerTools struct {
		Searches int64 `json:"web_search_requests"`
	} `json:"server_tool_use"`
}

type costLine struct {
	line
	// Cents is a decimal in a string.
	Cents     json.Number `json:"amount"`
	Currency  string      `json:"currency"`
	CostType  string      `json:"cost_type"`
	TokenType string      `json:"token_type"`
}

// A bucket is one day of a report.
type bucket[Line any] struct {
	Day   time.Time `json:"starting_at"`
	Lines []Line    `json:"results"`
}

// A statement is both reports, for one range of days.
type statement struct {
	usage []bucket[usageLine]
	cost  []bucket[costLine]
}

func (a *Admin) statement(ctx context.Context, from, to time.Time) (s statement, err error) {
	s.usage, err = readReport[usageLine](ctx, a, "usage", "usage_report/messages", from, to, "workspace_id", "model", "service_tier", "inference_geo")
	if err == nil {
		s.cost, err = readReport[costLine](ctx, a, "cost", "cost_report", from, to, "workspace_id", "description")
	}
	return s, err
}

func readReport[Line any](ctx context.Context, a *Admin, name, path string, from, to time.Time, by ...string) (buckets []bucket[Line], err error) {
	address, query := a.organizations.JoinPath(path), url.Values{
		// The docs promise only the buckets that end before ending_at, so it is a day late.
		"starting_at": {from.Format(time.RFC3339)}, "ending_at": {to.Add(day).Format(time.RFC3339)},
		"bucket_width": {"1d"}, "limit": {fmt.Sprint(maxDays)}, "group_by[]": by,
	}
	for n := 1; ; n++ {
		var page struct {
			Data    *[]bucket[Line] `json:"data"`
			HasMore bool            `json:"has_more"`
			Next    string          `json:"next_page"`
		}
		a.progress(fmt.Sprintf("reading Anthropic's %s report from %s, page %d", name, address.Host, n))
		address.RawQuery = query.Encode()
		switch err = a.get(ctx, address, &page); {
		case err != nil:
		case page.Data == nil:
			err = errors.New("the answer has no data; check the base URL")
		case page.HasMore && (page.Next == "" || page.Next == query.Get("page") || n > 10*maxDays):
			err = errors.New("its pages do not lead to an end")
		}
		if err != nil {
			return nil, fmt.Errorf("the %s report: %w", name, err)
		}
		for _, b := range *page.Data {
			if b.Day = b.Day.UTC(); !b.Day.Before(from) && b.Day.Before(to) {
				buckets = append(buckets, b)
			}
		}
		if !page.HasMore {
			return buckets, nil
		}
		query.Set("page", page.Next)
	}
}

// findDefault says which of some ids is the default workspace's, or -1. Responses give it an id where the reports give it none.
func (a *Admin) findDefault(ctx context.Context, ids []string) int {
	return slices.IndexFunc(ids, func(id string) bool {
		var workspace struct{ Name string }
		err := a.get(ctx, a.organizations.JoinPath("workspaces", url.PathEscape(id)), &workspace)
		if answer, ok := errors.AsType[*apiclient.Error](err); err == nil || ok && answer.Type == "not_found_error" {
			return workspace.Name == "Default"
		}
		return len(ids) == 1 // The key may not read workspaces, and there is no other that it could be.
	})
}

// get tries again after a 429 or a 5xx, when the answer says to if it does.
func (a *Admin) get(ctx context.Context, address *url.URL, into any) error {
	var last error
	resp, err := backoff.Retry(ctx, func() (resp *http.Response, _ error) {
		resp, last = a.api.Get(ctx, address)
		switch answer, answered := errors.AsType[*apiclient.Error](last); {
		case !answered || answer.Status != http.StatusTooManyRequests && answer.Status < http.StatusInternalServerError:
			return resp, backoff.Permanent(last)
		case answer.RetryAfter > 0:
			return nil, &backoff.RetryAfterError{Duration: answer.RetryAfter}
		default:
			return nil, last
		}
	}, backoff.WithMaxTries(maxTries), backoff.WithMaxElapsedTime(maxWait), backoff.WithNotify(func(_ error, wait time.Duration) {
		a.progress(fmt.Sprintf("%v; trying again in %v", last, wait.Round(100*time.Millisecond)))
	}))
	if err != nil {
		return last
	}
	defer resp.Body.Close()
	if err := json.NewDecoder(io.LimitReader(resp.Body, maxPage)).Decode(into); err != nil {
		return fmt.Errorf("the answer cannot be read (%s); check the base URL", a.api.Shown(err.Error()))
	}
	return nil
}
