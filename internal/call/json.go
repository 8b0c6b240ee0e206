package call

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// maxAttemptsBytes holds more attempts than a response is read for, and maxAttempts keeps a list of {} from taking more memory.
const (
	maxAttemptsBytes = 1 << 20
	maxAttempts      = 2048
)

// JSON is the flat form: the time, [Fields], each label, and the attempts.
func (r *Record) JSON() []byte {
	b := r.Time.UTC().AppendFormat([]byte(`{"time":"`), time.RFC3339Nano)
	b = append(b, '"')
	for _, f := range Fields {
		b = AppendMember(b, f.Name, f.Format(r), f.Kind)
	}
	for _, l := range r.Labels {
		b = AppendMember(b, LabelPrefix+l.Name, l.Value, Text)
	}
	b = append(append(b, `,"attempts":`...), r.AttemptsJSON()...)
	return append(b, '}')
}

// AppendMember adds a name and a formatted value to a JSON object that has been opened.
func AppendMember(object []byte, name, value string, kind Kind) []byte {
	if object[len(object)-1] != '{' {
		object = append(object, ',')
	}
	object = append(appendString(object, name), ':')
	if kind == Text {
		return appendString(object, value)
	}
	return append(object, value...)
}

func appendString(b []byte, s string) []byte {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			quoted, _ := json.Marshal(s)
			return append(b, quoted...)
		}
	}
	return append(append(append(b, '"'), s...), '"')
}

type attemptJSON struct {
	Model          string     `json:"model"`
	Kind           string     `json:"kind"`
	Billed         string     `json:"billed"`
	Category       string     `json:"category,omitempty"`
	Phase          string     `json:"phase,omitempty"`
	Iteration      int        `json:"iteration,omitempty"`
	Result         string     `json:"result,omitempty"`
	Input          int64      `json:"input_tokens"`
	Output         int64      `json:"output_tokens"`
	CacheRead      int64      `json:"cache_read_tokens"`
	CacheWrite5m   int64      `json:"cache_write_5m_tokens"`
	CacheWrite1h   int64      `json:"cache_write_1h_tokens"`
	CostUSD        float64    `json:"cost_usd"`
	UnpricedTokens int64      `json:"unpriced_tokens"`
	Tools          []toolJSON `json:"tools,omitempty"`

	TokenCostUSD [TokenTypes]float64 `json:"token_cost_usd,omitzero"`
	PricedAs     string              `json:"priced_as,omitempty"`
	Steps        []Tokens            `json:"steps,omitempty"`
}

type toolJSON struct {
	Name     string  `json:"name"`
	Requests int64   `json:"requests"`
	CostUSD  float64 `json:"cost_usd"`
}

// AttemptsJSON is the attempts as a JSON list.
func (r *Record) AttemptsJSON() []byte {
	list := make([]attemptJSON, len(r.Attempts))
	for i := range r.Attempts {
		a := &r.Attempts[i]
		list[i] = attemptJSON{
			a.Model.Name, a.Kind, a.Billed, a.Category, a.Refusal.Phase, a.Refusal.Iteration, a.Refusal.Result,
			a.Tokens[Input], a.Tokens[Output], a.Tokens[CacheRead], a.Tokens[CacheWrite5m], a.Tokens[CacheWrite1h],
			a.CostUSD, a.UnpricedTokens, nil, a.TokenCostUSD, a.PricedAs, a.Steps,
		}
		for _, tool := range a.Tools {
			list[i].Tools = append(list[i].Tools, toolJSON(tool))
		}
	}
	text, _ := json.Marshal(list) // Costs are finite.
	return text
}

// ParseAttempts reads [Record.AttemptsJSON].
func ParseAttempts(text string) (attempts []Attempt, err error) {
	var list []attemptJSON
	if len(text) > maxAttemptsBytes || strings.Count(text, "{") > maxAttempts || json.Unmarshal([]byte(text), &list) != nil {
		return nil, fmt.Errorf("attempts must be a JSON list of at most %d KiB", maxAttemptsBytes>>10)
	}
	for _, j := range list {
		a := Attempt{
			Model: Model{Name: CleanText(j.Model)}, Kind: CleanText(j.Kind), Billed: CleanText(j.Billed), Category: CleanText(j.Category),
			Refusal: Refusal{CleanText(j.Phase), j.Iteration, CleanText(j.Result)},
			Tokens:  Tokens{j.Input, j.Output, j.CacheRead, j.CacheWrite5m, j.CacheWrite1h},
			CostUSD: j.CostUSD, UnpricedTokens: j.UnpricedTokens,
			TokenCostUSD: j.TokenCostUSD, PricedAs: CleanText(j.PricedAs), Steps: j.Steps,
		}
		for _, tool := range j.Tools {
			a.Tools = append(a.Tools, ToolUse{CleanText(tool.Name), tool.Requests, tool.CostUSD})
		}
		if !a.isPlausible() {
			return nil, errors.New("an attempt's tokens or cost are negative or absurd")
		}
		attempts = append(attempts, a)
	}
	return attempts, nil
}

func (a *Attempt) isPlausible() bool {
	ok := plausible(a.CostUSD) && plausible(float64(a.UnpricedTokens))
	var steps Tokens
	for _, step := range a.Steps {
		ok = ok && slices.Min(step[:]) >= 0 && slices.Max(step[:]) <= maxNumber
		steps.Add(step)
	}
	for i, n := range a.Tokens {
		ok = ok && plausible(float64(n)) && plausible(a.TokenCostUSD[i])
	}
	for _, tool := range a.Tools {
		ok = ok && plausible(float64(tool.Requests)) && plausible(tool.CostUSD)
	}
	return ok && (len(a.Steps) == 0 || steps == a.Tokens)
}
