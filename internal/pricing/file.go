package pricing

import (
	"fmt"
	"maps"
	"slices"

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
	next.models, next.byProvider = map[string]*model{}, map[string]map[string]*model{}
	maps.Copy(next.models, t.models)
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
			return readModels(f, next.models, t.models)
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
			next.byProvider[f.Name] = map[string]*model{}
			return readModels(f, next.byProvider[f.Name], next.models)
		})
	}
	return &next, err
}

// readModels starts each model from its entry in base, so that a file need hold only what differs.
func readModels(list yamlfile.Field, into, base map[string]*model) error {
	seen := map[string]string{}
	return list.Each(func(f yamlfile.Field) error {
		family := modelname.Family(f.Name)
		if earlier, ok := seen[family]; ok {
			return f.Fault("the same model as %q", earlier)
		}
		if family == "" || len(family) > catalog.MaxValueLength {
			return f.Fault("not a model's name")
		}
		seen[family] = f.Name
		m := model{standard: noRates, fast: noRates, longPrompt: noRates, usFactor: 1}
		if known := base[family]; known != nil {
			m = *known
		}
		into[family] = &m
		return readModel(f, &m)
	})
}

func readModel(entry yamlfile.Field, m *model) error {
	err := entry.Each(func(f yamlfile.Field) error {
		switch f.Name {
		case "fast":
			return f.Each(func(f yamlfile.Field) error { return readRate(f, &m.fast) })
		case "long_prompt":
			return f.Each(func(f yamlfile.Field) error { return readRate(f, &m.longPrompt) })
		case "long_prompt_above":
			var tokens float64
			err := f.Number(&tokens)
			m.longPromptAbove = int64(tokens)
			return err
		case "us_factor":
			return f.Number(&m.usFactor)
		default:
			return readRate(f, &m.standard, "fast", "long_prompt", "long_prompt_above", "us_factor")
		}
	})
	if err == nil && m.longPrompt != noRates && m.longPromptAbove == 0 && entry.Has("long_prompt") {
		return entry.Fault("long_prompt needs long_prompt_above")
	}
	return err
}

func readRate(f yamlfile.Field, r *rates, otherFields ...string) error {
	i := slices.Index(catalog.TokenType.Values, f.Name)
	if i < 0 {
		return f.Unknown(slices.Concat(catalog.TokenType.Values, otherFields)...)
	}
	return f.Number(&r[i])
}
