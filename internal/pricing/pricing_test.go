package pricing

import (
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/modelname"
)

const million = 1_000_000

func loadText(t *testing.T, text string) (*Table, error) {
	path := filepath.Join(t.TempDir(), "prices.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

// A usage is a model's id and what it used.
type usage struct {
	id, kind, billed string
	tokens           call.Tokens
	searches         int64
}

func (u usage) priced(table *Table, provider string, terms call.Terms) call.Attempt {
	a := call.Attempt{
		Model: call.Model{Name: modelname.Family(u.id)}, PricedAs: SpellingOf(u.id), Kind: u.kind, Billed: u.billed, Tokens: u.tokens,
		Tools: []call.ToolUse{{Name: WebSearch, Requests: u.searches}},
	}
	table.PriceAttempt(&a, provider, terms)
	return a
}

var each = call.Tokens{million, million, million, million, million}

func TestPrice(t *testing.T) {
	table, err := Load("testdata/format1.yaml")
	if err != nil {
		t.Fatal(err)
	}
	house := usage{id: "house-model", tokens: each}
	for name, c := range map[string]struct {
		usage    usage
		provider string
		terms    call.Terms
		usd      float64
		unpriced int64
	}{
		"every type":                  {house, "", 0, 15, 0},
		"batch and US multiply":       {house, "", call.TermBatch | call.TermUS, 15 * 0.4 * 1.5, 0},
		"a provider's own price":      {house, call.ProviderBedrock, 0, 21, 0},
		"fast, with one price known":  {house, "", call.TermFast, 10, 4 * million},
		"an advisor is never fast":    {usage{id: "house-model", kind: call.KindAdvisor, tokens: each}, "", call.TermFast, 15, 0},
		"at the long-prompt boundary": {usage{id: "house-model", tokens: call.Tokens{5 * million}}, "", 0, 5, 0},
		"cache reads cross it":        {usage{id: "house-model", tokens: call.Tokens{5 * million, 0, 1}}, "", 0, 500, 1},
		"an override keeps the rest":  {usage{id: "claude-haiku-4-5@20251001", tokens: call.Tokens{million, million}}, "", 0, 1 + 4, 0},
		"an unlisted model":           {usage{id: "later", tokens: each}, "", 0, 0, 5 * million},
		"free tokens need no price":   {usage{id: "later", billed: call.Free, tokens: each, searches: 9}, "", 0, 0, 0},
		"searches":                    {usage{searches: 500}, "", 0, 4, 0},
	} {
		if a := c.usage.priced(table, c.provider, c.terms); math.Abs(a.CostUSD-c.usd) > 1e-9 || a.UnpricedTokens != c.unpriced {
			t.Errorf("%s: got $%v and %d unpriced, want $%v and %d", name, a.CostUSD, a.UnpricedTokens, c.usd, c.unpriced)
		}
	}
	if table.AsOf != "2027-01-15" {
		t.Errorf("the prices are as of %s", table.AsOf)
	}
	if got := (usage{id: "claude-haiku-4-5", tokens: each}).priced(Default(), "", 0).TokenCostUSD[call.Output]; got != 5 {
		t.Errorf("loading a file changed the built-in price to %v", got)
	}
}

func TestDiscounts(t *testing.T) {
	table, err := loadText(t, `
discounts: {anthropic: 0.2, aws.bedrock: 0.1}
models:
  house-model: {input: 10, output: 10, cache_read: 10, cache_write_5m: 10, cache_write_1h: 10}
providers:
  aws.bedrock:
    claude-haiku-4-5: {input: 2}
`)
	if err != nil || table.Warnings != nil {
		t.Fatal(err, table.Warnings)
	}
	const sonnetList = 3 + 15 + 0.3 + 3.75 + 6
	sonnet := usage{id: "claude-sonnet-4-6", tokens: each}
	for name, c := range map[string]struct {
		usage    usage
		provider string
		terms    call.Terms
		usd      float64
	}{
		"every type of token":       {sonnet, call.ProviderAnthropic, 0, 0.8 * sonnetList},
		"with the batch's":          {sonnet, call.ProviderAnthropic, call.TermBatch, 0.4 * sonnetList},
		"searches":                  {usage{searches: 1000}, call.ProviderAnthropic, 0, 8},
		"the file's own model":      {usage{id: "house-model", tokens: each}, call.ProviderAnthropic, 0, 40},
		"each provider has its own": {sonnet, call.ProviderBedrock, call.TermRegional, 0.9 * 1.1 * sonnetList},
		"GovCloud":                  {sonnet, call.ProviderBedrock, call.TermRegional | call.TermGovCloud, 0.9 * 1.2 * sonnetList},
		"or none":                   {sonnet, call.ProviderVertex, 0, sonnetList},
		"not a provider's price":    {usage{id: "claude-haiku-4-5", tokens: call.Tokens{million, million}}, call.ProviderBedrock, 0, 2 + 0.9*5},
	} {
		if got := c.usage.priced(table, c.provider, c.terms).CostUSD; math.Abs(got-c.usd) > 1e-9 {
			t.Errorf("%s: got $%v, want $%v", name, got, c.usd)
		}
	}
}

func TestANewModelWithoutCachePricesGetsAWarning(t *testing.T) {
	table, err := loadText(t, "models:\n  claude-haiku-4-5: {input: 2}\n  claude-next: {input: 1, output: 5, cache_read: 0.1}\n")
	const want = `prices.yaml: line 3: "models.claude-next": no price for cache_write_5m, cache_write_1h, so those tokens will be unpriced`
	if err != nil || len(table.Warnings) != 1 || !strings.HasSuffix(table.Warnings[0], want) {
		t.Errorf("got %q, %v", table.Warnings, err)
	}
}

func TestEachProviderHasItsOwnRetirementDate(t *testing.T) {
	table, err := loadText(t, "providers:\n  aws.bedrock:\n    claude-opus-4-5: {retires: \"2027-06-01T00:00:00Z\"}\n")
	if err != nil {
		t.Fatal(err)
	}
	for provider, want := range map[string]string{call.ProviderAnthropic: "2027-01-22", call.ProviderBedrock: "2027-06-01", call.ProviderVertex: ""} {
		if day, ok := table.Retires(provider, "claude-opus-4-5"); ok != (want != "") || ok && day.Format(time.DateOnly) != want {
			t.Errorf("%s: got %v, %v, want %q", provider, day, ok, want)
		}
	}
}

func TestRegionsAndSpellings(t *testing.T) {
	const profile = "arn:aws:bedrock:us-east-1:111122223333:application-inference-profile/abc"
	table, err := loadText(t, `
models:
  claude-opus-4.6: {input: 20}
  claude-opus-4-6: {input: 30}
  anthropic/claude-4.6-opus: {input: 40}
  claude-opus-4.7: {input: 50}
  claude-opus-4-8[1m]: {input: 60}
  claude-opus-5-fast: {input: 11}
  `+profile+`: {input: 70, output: 1}
providers:
  aws.bedrock:
    claude-haiku-4-5: {input: 2}
`)
	if err != nil {
		t.Fatal(err)
	}
	type where struct {
		provider string
		terms    call.Terms
	}
	regional := where{call.ProviderBedrock, call.TermRegional}
	for _, c := range []struct {
		model         string
		where         where
		input, output float64
	}{
		{"claude-sonnet-4-5", regional, 3.3, 16.5},
		{"claude-opus-4-5", regional, 5.5, 27.5},
		{"claude-sonnet-4", regional, 3, 15},
		{"claude-sonnet-4-6", where{"", call.TermRegional | call.TermUS}, 3.3, 16.5},
		{"eu.anthropic.claude-haiku-4-5-20251001-v1:0", regional, 2, 5.5},
		{"claude-haiku-4-5", where{call.ProviderVertex, call.TermRegional}, 1.1, 5.5},
		{"anthropic/claude-opus-4.6", where{}, 20, 25},
		{"claude-opus-4-6", where{}, 30, 25},
		{"claude-4.6-opus-20260205", where{}, 40, 25},
		{"claude-opus-4-6[1m]", where{}, 30, 25},
		{"claude-opus-4-7", where{}, 50, 25},
		{"anthropic/claude-opus-5-fast", where{"", call.TermFast}, 11, 50},
		{"claude-opus-5", where{}, 5, 25},
		{"claude-opus-4-8[1m]", where{}, 60, 25},
		{"claude-opus-4-8", where{}, 5, 25},
		{profile, where{}, 70, 1},
	} {
		got := usage{id: c.model, tokens: call.Tokens{million, million}}.priced(table, c.where.provider, c.where.terms).TokenCostUSD
		if math.Abs(got[call.Input]-c.input)+math.Abs(got[call.Output]-c.output) > 1e-9 {
			t.Errorf("%s, %+v: got %v, want %v and %v", c.model, c.where, got, c.input, c.output)
		}
	}
	if table.Lists("", profile) || table.Lists("", "claude-opus-4.6") {
		t.Error("a name that is no family's is listed, and would become a label")
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "models:\n  house-model:\n    input: 1.5\n"
	want, err := loadText(t, clean)
	if err != nil || !want.Lists("", "house-model") {
		t.Fatal(err)
	}
	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\uFEFF"+clean)))
	want.Warnings = nil // They name lines.
	for name, text := range map[string]string{
		"Notepad":                "\uFEFF" + strings.TrimSpace(strings.ReplaceAll(clean, "\n", "\r\n")),
		"PowerShell":             string(wide),
		"a number in quotes":     strings.Replace(clean, "1.5", `"1.5"`, 1),
		"a version with a point": clean + "version: 1.0\n",
		"document markers":       "---\n" + clean + "---\n",
		"JSON with tabs":         "{\n\t\"models\": {\n\t\t\"house-model\": {\"input\": 1.5}\n\t}\n}\n",
	} {
		got, err := loadText(t, text)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got.Warnings = nil; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got another table", name)
		}
	}
}

func TestBadFileNamesItsLineAndField(t *testing.T) {
	for text, want := range map[string]string{
		"":                                                   "the file is empty",
		"discounts: {anthropic: 20}\n":                       `"discounts.anthropic": want a share below 1, such as 0.2 for 20% off`,
		"discounts: {anthropic: 20%}\n":                      `"discounts.anthropic": want a share below 1`,
		"discounts: {bedrock: 0.1}\n":                        `"discounts.bedrock": not one of anthropic,`,
		"discounts: 0.2\n":                                   `"discounts": want a share for each provider`,
		"models:\n  m: {retires: soon}\n":                    `"models.m.retires": want a date`,
		"- a\n":                                              "line 1: want lines of the form name: value",
		"version: 2\n":                                       `line 1: "version": this release reads version 1`,
		"model:\n  m: {}\n":                                  `line 1: "model": not one of version,`,
		"models:\n  m:\n    inptu: 1\n":                      `line 3: "models.m.inptu": not one of input,`,
		"models:\n  m:\n    input: $3\n":                     `line 3: "models.m.input": want a number`,
		"models:\n  m:\n    input: 2,50\n":                   `line 3: "models.m.input": want a number`,
		"models:\n  m:\n    input: -1\n":                     `line 3: "models.m.input": want a number`,
		"models:\n  m:\n    input: .nan\n":                   `line 3: "models.m.input": want a number`,
		"models:\n  m:\n    input:\n":                        `line 3: "models.m.input": want a number`,
		"models:\n  m: {input: 2,50}\n":                      `line 2: "models.m.50": not one of`,
		"models:\n  m: {}\n  m: {}\n":                        `line 3: "models.m": already defined at line 2`,
		"providers:\n  bedrock: {}\n":                        `line 2: "providers.bedrock": not one of anthropic,`,
		"version: 1\n---\nversion: 1\n":                      "line 2: a second YAML document",
		"models:\n\tm: {}\n":                                 "line 2",
		strings.Repeat("#", 1<<20+1):                         "larger than 1 MiB",
		"models:\n  m:\n    long_prompt: {input: 1}\n":       `line 2: "models.m": long_prompt needs long_prompt_above`,
		"models:\n  claude-x: {}\n  claude-x-20270101: {}\n": `line 3: "models.claude-x-20270101": the same model as "claude-x"`,
	} {
		if _, err := loadText(t, text); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "prices.yaml") {
			t.Errorf("%.60q: got %v, want %s", text, err, want)
		}
	}
}
