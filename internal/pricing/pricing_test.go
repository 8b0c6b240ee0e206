package pricing

import (
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/outcome"
	"github.com/stopscope/stopscope/internal/wire"
)

const million = 1_000_000

func loadText(t *testing.T, text string) (*Table, error) {
	path := filepath.Join(t.TempDir(), "prices.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func TestPrice(t *testing.T) {
	table, err := Load("testdata/format1.yaml")
	if err != nil {
		t.Fatal(err)
	}
	each := call.Tokens{million, million, million, million, million}
	house := outcome.Spend{Model: "house-model", Tokens: each}
	for name, c := range map[string]struct {
		spend    outcome.Spend
		terms    Terms
		usd      float64
		unpriced int64
	}{
		"every type":                  {house, Terms{}, 15, 0},
		"batch and US multiply":       {house, Terms{Batch: true, US: true}, 15 * 0.4 * 1.5, 0},
		"a provider's own price":      {house, Terms{Provider: call.ProviderBedrock}, 21, 0},
		"fast, with one price known":  {house, Terms{Fast: true}, 10, 4 * million},
		"an advisor is never fast":    {outcome.Spend{Model: "house-model", Kind: call.KindAdvisor, Tokens: each}, Terms{Fast: true}, 15, 0},
		"at the long-prompt boundary": {outcome.Spend{Model: "house-model", Tokens: call.Tokens{5 * million}}, Terms{}, 5, 0},
		"cache reads cross it":        {outcome.Spend{Model: "house-model", Tokens: call.Tokens{5 * million, 0, 1}}, Terms{}, 500, 1},
		"an override keeps the rest":  {outcome.Spend{Model: "claude-haiku-4-5@20251001", Tokens: call.Tokens{million, million}}, Terms{}, 1 + 4, 0},
		"an unlisted model":           {outcome.Spend{Model: "later", Tokens: each}, Terms{}, 0, 5 * million},
		"free tokens need no price":   {outcome.Spend{Model: "later", Billed: call.Free, Tokens: each}, Terms{}, 0, 0},
	} {
		cost, usd := table.Price(c.spend, c.terms), 0.0
		for _, part := range cost.USD {
			usd += part
		}
		if math.Abs(usd-c.usd) > 1e-9 || cost.Unpriced != c.unpriced {
			t.Errorf("%s: got $%v and %d unpriced, want $%v and %d", name, usd, cost.Unpriced, c.usd, c.unpriced)
		}
	}
	if got := table.ToolCost(wire.ServerTool{Name: "web_search", Requests: 500}); got != 4 || table.AsOf != "2027-01-15" {
		t.Errorf("500 searches cost $%v as of %s", got, table.AsOf)
	}
	if got := Default().Price(outcome.Spend{Model: "claude-haiku-4-5", Tokens: each}, Terms{}).USD[call.Output]; got != 5 {
		t.Errorf("loading a file changed the built-in price to %v", got)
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
  `+profile+`: {input: 70, output: 1}
providers:
  aws.bedrock:
    claude-haiku-4-5: {input: 2}
`)
	if err != nil {
		t.Fatal(err)
	}
	regional := Terms{Provider: call.ProviderBedrock, Regional: true}
	for _, c := range []struct {
		model         string
		terms         Terms
		input, output float64
	}{
		{"claude-sonnet-4-5", regional, 3.3, 16.5},
		{"claude-opus-4-5", regional, 5.5, 27.5},
		{"claude-sonnet-4", regional, 3, 15},
		{"claude-sonnet-4-6", Terms{Regional: true, US: true}, 3.3, 16.5},
		{"eu.anthropic.claude-haiku-4-5-20251001-v1:0", regional, 2, 5.5},
		{"claude-haiku-4-5", Terms{Provider: call.ProviderVertex, Regional: true}, 1.1, 5.5},
		{"anthropic/claude-opus-4.6", Terms{}, 20, 25},
		{"claude-opus-4-6", Terms{}, 30, 25},
		{"claude-4.6-opus-20260205", Terms{}, 40, 25},
		{"claude-opus-4-6[1m]", Terms{}, 30, 25},
		{"claude-opus-4-7", Terms{}, 50, 25},
		{"claude-opus-4-8[1m]", Terms{}, 60, 25},
		{"claude-opus-4-8", Terms{}, 5, 25},
		{profile, Terms{}, 70, 1},
	} {
		got := table.Price(outcome.Spend{Model: c.model, Tokens: call.Tokens{million, million}}, c.terms).USD
		if math.Abs(got[call.Input]-c.input)+math.Abs(got[call.Output]-c.output) > 1e-9 {
			t.Errorf("%s, %+v: got %v, want %v and %v", c.model, c.terms, got, c.input, c.output)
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
	for name, text := range map[string]string{
		"Notepad":            "\uFEFF" + strings.TrimSpace(strings.ReplaceAll(clean, "\n", "\r\n")),
		"PowerShell":         string(wide),
		"a number in quotes": strings.Replace(clean, "1.5", `"1.5"`, 1),
		"document markers":   "---\n" + clean + "---\n",
		"JSON with tabs":     "{\n\t\"models\": {\n\t\t\"house-model\": {\"input\": 1.5}\n\t}\n}\n",
	} {
		if got, err := loadText(t, text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got another table, or %v", name, err)
		}
	}
}

func TestBadFileNamesItsLineAndField(t *testing.T) {
	for text, want := range map[string]string{
		"":                                                   "the file is empty",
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
