package pricing

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/modelname"
	"github.com/stopscope/stopscope/internal/yamlfile"
)

const (
	formatVersion = 1
	maxModels     = 1000
)

// Load returns the list prices with a user's YAML or JSON file laid over them.
func Load(path string) (*Table, error) {
	text, err := yamlfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("prices: %w", err)
	}
	table, err := Default().extend(text)
	if err != nil {
		return nil, fmt.Errorf("prices %s: %w", path, err)
	}
	return table, nil
}

func (t *Table) extend(text []byte) (*Table, error) {
	root, err := yamlfile.Parse(text, maxModels)
	if err != nil {
		return nil, err
	}

	next := *t
	next.families, next.spellings = map[listing]*model{}, map[listing]*model{}
	maps.Copy(next.families, t.families)
	var providers *yamlfile.Field
	err = root.Each(func(f yamlfile.Field) error {
		switch f.Name {
		case "version":
			if f.Value() != fmt.Sprint(formatVersion) {
				return f.Fault("this release reads version %d", formatVersion)
			}
			return nil
		case "as_of":
			next.AsOf = f.Value()
			return nil
		case "batch_factor":
			return f.Number(&next.batchFactor)
		case "web_search_per_thousand":
			return f.Number(&next.webSearch)
		case "models":
			return next.readModels(f, "")
		case "providers":
			providers = &f // They build on the models, which may come later.
			return nil
		default:
			return f.Unknown("version", "as_of", "batch_factor", "web_search_per_thousand", "models", "providers")
		}
	})
	if err == nil && providers != nil {
		err = providers.Each(func(f yamlfile.Field) error {
			if !slices.Contains(catalog.Provider.Values, f.Name) {
				return f.Unknown(catalog.Provider.Values...)
			}
			return next.readModels(f, f.Name)
		})
	}
	return &next, err
}

// readModels starts each model from what the table has for it, so that a file need hold only what differs.
// Any spelling stands for the whole family. Where a file has several, each keeps its own price.
func (t *Table) readModels(list yamlfile.Field, provider string) error {
	seen, families := map[string]string{}, map[listing]*model{}
	err := list.Each(func(f yamlfile.Field) error {
		spelling, family := spellingOf(f.Name), modelname.Family(f.Name)
		if earlier, ok := seen[spelling]; ok {
			return f.Fault("the same model as %q", earlier)
		}
		if spelling == "" || len(family) > catalog.MaxValueLength {
			return f.Fault("not a model's name")
		}
		seen[spelling] = f.Name
		m, known := &model{usFactor: 1, regionalFactor: 1}, t.find("", f.Name)
		if known != nil {
			*m = *known
		}
		if spelling != family {
			t.spellings[listing{provider, spelling}] = m
		}
		isVariant := known != nil && strings.Contains(spelling, "[") // The price of [1m] is not the plain model's.
		if at := (listing{provider, family}); spelling == family || family != "" && families[at] == nil && !isVariant {
			families[at] = m
		}
		return readModel(f, m, provider != "")
	})
	maps.Copy(t.families, families)
	return err
}

func readModel(entry yamlfile.Field, m *model, final bool) error {
	err := entry.Each(func(f yamlfile.Field) error {
		switch f.Name {
		case "fast":
			return f.Each(func(f yamlfile.Field) error { return readRate(f, &m.fast, final) })
		case "long_prompt":
			return f.Each(func(f yamlfile.Field) error { return readRate(f, &m.longPrompt, final) })
		case "long_prompt_above":
			var tokens float64
			err := f.Number(&tokens)
			m.longPromptAbove = int64(tokens)
			return err
		case "us_factor":
			return f.Number(&m.usFactor)
		case "regional_factor":
			return f.Number(&m.regionalFactor)
		default:
			return readRate(f, &m.standard, final, "fast", "long_prompt", "long_prompt_above", "us_factor", "regional_factor")
		}
	})
	if err == nil && m.longPrompt != (rates{}) && m.longPromptAbove == 0 && entry.Has("long_prompt") {
		return entry.Fault("long_prompt needs long_prompt_above")
	}
	return err
}

func readRate(f yamlfile.Field, r *rates, final bool, otherFields ...string) error {
	i := slices.Index(catalog.TokenType.Values, f.Name)
	if i < 0 {
		return f.Unknown(slices.Concat(catalog.TokenType.Values, otherFields)...)
	}
	r[i] = rate{known: true, final: final}
	return f.Number(&r[i].usd)
}
