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
