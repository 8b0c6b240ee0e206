package sim

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// DefaultWorkspace has an id in responses, and none in the reports.
const DefaultWorkspace = "wrkspc_default"

// previewPrice is what the API charges for [Preview], though no list says so.
var previewPrice = price{20, 100, 2, 25, 40}

// A Bill is what the API charges an organization. It serves the Admin API's usage and cost reports, as Anthropic's docs describe them.
type Bill struct {
	AdminKey string
	// Discount is the share off every price.
	Discount float64
	// PageDays is the most buckets that a page has, whatever is asked.
	PageDays int

	charges []charge
}

// A charge is one line of the bill, for tokens, searches or something else.
type charge struct {
	day                    time.Time
	workspace, model, tier string
	costType, tokenType    string
	count                  int
	usd                    float64
}

// Charge adds a call, or a batch's items, to the bill, and returns what it came to.
// A call that broke off is charged in full, since the model had run.
func (b *Bill) Charge(at time.Time, c Call) (usd float64) {
	for _, item := range c.Items {
		if item.finishes() {
			usd += b.charge(at, c.Workspace, "batch", item)
		}
	}
	if c.Route == Messages && len(c.Attempts) > 0 {
		usd += b.charge(at, c.Workspace, "standard", c)
	}
	return usd
}

func (b *Bill) charge(at time.Time, workspace, tier string, c Call) (usd float64) {
	add := func(m Model, costType, tokenType string, count int, each float64) {
		line := charge{day: at.UTC().Truncate(24 * time.Hour), workspace: workspace, model: m.ID, tier: tier, costType: costType, tokenType: tokenType, count: count}
		line.usd = float64(count) * each * (1 - b.Discount)
		b.charges, usd = append(b.charges, line), usd+line.usd
	}
	ran := slices.Clone(c.Attempts)
	if c.Compaction != nil {
		ran = append(ran, Attempt{Model: c.last().Model, Usage: *c.Compaction})
	}
	if c.Advisor != nil {
		ran = append(ran, *c.Advisor)
	}
	for _, a := range ran {
		p, u, share := a.Model.price, a.Usage, 1e-6
		if a.Category != "" && a.billed() == "false" {
			continue
		}
		if a.Model == Preview {
			p = previewPrice
		}
		if tier == "batch" {
			share *= batchDiscount
		}
		add(a.Model, "tokens", "uncached_input_tokens", u.Input, p.input*share)
		add(a.Model, "tokens", "output_tokens", u.Output, p.output*share)
		add(a.Model, "tokens", "cache_read_input_tokens", u.CacheRead, p.cacheRead*share)
		add(a.Model, "tokens", "cache_creation.ephemeral_5m_input_tokens", u.CacheWrite5m, p.cacheWrite5m*share)
		add(a.Model, "tokens", "cache_creation.ephemeral_1h_input_tokens", u.CacheWrite1h, p.cacheWrite1h*share)
	}
	add(c.last().Model, "web_search", "", c.Searches, searchPrice)
	return usd
}

// ChargeCodeExecution adds a charge that no response tells of.
func (b *Bill) ChargeCodeExecution(at time.Time, workspace string, usd float64) {
	b.charges = append(b.charges, charge{day: at.UTC().Truncate(24 * time.Hour), workspace: workspace, costType: "code_execution", usd: usd})
}

type reportLine struct {
	Workspace *string `json:"workspace_id"`
	Model     *string `json:"model"`
	Tier      *string `json:"service_tier"`
	Geo       *string `json:"inference_geo"`
}

type usageResult struct {
	reportLine
	Input         int            `json:"uncached_input_tokens"`
	Output        int            `json:"output_tokens"`
	CacheRead     int            `json:"cache_read_input_tokens"`
	CacheCreation map[string]int `json:"cache_creation"`
	ServerToolUse map[string]int `json:"server_tool_use"`
}

type costResult struct {
	reportLine
	Amount    string  `json:"amount"`
	Currency  string  `json:"currency"`
	CostType  *string `json:"cost_type"`
	TokenType *string `json:"token_type"`
}

func orNull(text string, given bool) *string {
	if text == "" || text == DefaultWorkspace || !given {
		return nil
	}
	return &text
}

// ServeHTTP answers for the two reports, and for a workspace's name.
func (b *Bill) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	by := r.URL.Query()["group_by[]"]
	switch path := strings.TrimPrefix(r.URL.Path, "/v1/organizations/"); {
	case r.Header.Get("X-Api-Key") != b.AdminKey:
		adminError(w, http.StatusUnauthorized, "authentication_error", "invalid x-api-key")
	case r.Header.Get("Anthropic-Version") == "":
		adminError(w, http.StatusBadRequest, "invalid_request_error", "anthropic-version: header is required")
	case path == "workspaces/"+DefaultWorkspace:
		_, _ = w.Write([]byte(`{"type":"workspace","name":"Default"}`))
	case path == "usage_report/messages" && allIn(by, "workspace_id", "model", "api_key_id", "service_tier", "context_window", "inference_geo"):
		servePage(b, w, r, func(day time.Time) []*usageResult { return b.usageOn(day, by) })
	case path == "cost_report" && allIn(by, "workspace_id", "description"):
		servePage(b, w, r, func(day time.Time) []costResult { return b.costOn(day, by) })
	case by != nil:
		adminError(w, http.StatusBadRequest, "invalid_request_error", "group_by: not a dimension of this report")
	default:
		adminError(w, http.StatusNotFound, "not_found_error", "Not found")
	}
}

func allIn(names []string, known ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(known, name) })
}

func adminError(w http.ResponseWriter, status int, errorType, message string) {
	w.WriteHeader(status)
	_, _ = w.Write(encode(Call{Failure: &Failure{Type: errorType, Message: message}}.errorEnvelope()))
}

func servePage[Result any](b *Bill, w http.ResponseWriter, r *http.Request, resultsOn func(time.Time) []Result) {
	query := r.URL.Query()
	day, err := time.Parse(time.RFC3339, cmp.Or(strings.TrimPrefix(query.Get("page"), "page_"), query.Get("starting_at")))
	end, _ := time.Parse(time.RFC3339, query.Get("ending_at"))
	limit, _ := strconv.Atoi(cmp.Or(query.Get("limit"), "7"))
	if err != nil || limit < 1 || limit > 31 {
		adminError(w, http.StatusBadRequest, "invalid_request_error", "starting_at or limit is not valid")
		return
	}
	type bucket struct {
		Start   time.Time `json:"starting_at"`
		End     time.Time `json:"ending_at"`
		Results []Result  `json:"results"`
	}
	var page struct {
		Data    []bucket `json:"data"`
		HasMore bool     `json:"has_more"`
		Next    *string  `json:"next_page"`
	}
	// As the docs have it, a bucket must end before ending_at.
	end = end.AddDate(0, 0, -1)
	for ; day.Before(end) && len(page.Data) < min(limit, cmp.Or(b.PageDays, limit)); day = day.AddDate(0, 0, 1) {
		page.Data = append(page.Data, bucket{day, day.AddDate(0, 0, 1), append([]Result{}, resultsOn(day)...)})
	}
	page.HasMore = day.Before(end)
	page.Next = orNull("page_"+day.Format(time.RFC3339), page.HasMore)
	_ = json.NewEncoder(w).Encode(page)
}

func (b *Bill) usageOn(day time.Time, by []string) (results []*usageResult) {
	groups := map[string]*usageResult{}
	for _, c := range b.charges {
		if !c.day.Equal(day) || c.count == 0 {
			continue
		}
		line := reportLine{
			orNull(c.workspace, slices.Contains(by, "workspace_id")), orNull(c.model, slices.Contains(by, "model")),
			orNull(c.tier, slices.Contains(by, "service_tier")), orNull("global", slices.Contains(by, "inference_geo")),
		}
		key := string(encode(line))
		if groups[key] == nil {
			groups[key] = &usageResult{reportLine: line, CacheCreation: map[string]int{}, ServerToolUse: map[string]int{}}
			results = append(results, groups[key])
		}
		switch u := groups[key]; c.tokenType {
		case "uncached_input_tokens":
			u.Input += c.count
		case "output_tokens":
			u.Output += c.count
		case "cache_read_input_tokens":
			u.CacheRead += c.count
		case "":
			u.ServerToolUse["web_search_requests"] += c.count
		default:
			u.CacheCreation[strings.TrimPrefix(c.tokenType, "cache_creation.")] += c.count
		}
	}
	return results
}

func (b *Bill) costOn(day time.Time, by []string) (results []costResult) {
	places, cents := map[string]int{}, []float64{}
	for _, c := range b.charges {
		if !c.day.Equal(day) || c.usd == 0 {
			continue
		}
		described := slices.Contains(by, "description")
		tokens := described && c.costType == "tokens"
		line := costResult{
			reportLine: reportLine{orNull(c.workspace, slices.Contains(by, "workspace_id")), orNull(c.model, tokens), orNull(c.tier, tokens), orNull("global", tokens)},
			Currency:   "USD", CostType: orNull(c.costType, described), TokenType: orNull(c.tokenType, tokens),
		}
		key := string(encode(line))
		if _, ok := places[key]; !ok {
			places[key], results, cents = len(results), append(results, line), append(cents, 0)
		}
		cents[places[key]] += 100 * c.usd
	}
	for i := range results {
		results[i].Amount = strconv.FormatFloat(cents[i], 'f', 6, 64)
	}
	return results
}
