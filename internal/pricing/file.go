package pricing

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stopscope/stopscope/internal/call"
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
	for i, warning := range table.Warnings {
		table.Warnings[i] = fmt.Sprintf("prices %s: %s", path, warning)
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
			if version := 0.0; f.Number(&version) != nil || version != formatVersion {
				return f.Fault("this release reads version %d", formatVersion)
			}
			return nil
		case "as_of":
			next.AsOf = f.Value()
			return nil
		case "batch_factor":
			return f.Number(&next.batchFactor)
		case "govcloud_factor":
			return f.Number(&next.govCloudFactor)
		case "discounts":
			return next.readDiscounts(f)
		case "web_search_per_thousand":
			return f.Number(&next.webSearch)
		case "models":
			return next.readModels(f, "")
		case "providers":
			providers = &f // They build on the models, which may come later.
			return nil
		default:
			return f.Unknown("version", "as_of", "batch_factor", "govcloud_factor", "web_search_per_thousand", "discounts", "models", "providers")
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

func (t *Table) readDiscounts(list yamlfile.Field) error {
	if list.Value() != "" {
		return list.Fault("want a share for each provider, such as {anthropic: 0.2}")
	}
	t.discounts = map[string]float64{}
	return list.Each(func(f yamlfile.Field) error {
		if !slices.Contains(catalog.Provider.Values, f.Name) {
			return f.Unknown(catalog.Provider.Values...)
		}
		var share float64
		if f.Number(&share) != nil || share >= 1 {
			return f.Fault("want a share below 1, such as 0.2 for 20%% off, not %q", f.Value())
		}
		t.discounts[f.Name] = share
		return nil
	})
}

// readModels starts each model from what the table has for it, so that a file need hold only what differs.
// Any spelling stands for the whole family. Where a file has several, each keeps its own price.
func (t *Table) readModels(list yamlfile.Field, provider string) error {
	seen, families := map[string]string{}, map[listing]*model{}
	err := list.Each(func(f yamlfile.Field) error {
		spelling, family := SpellingOf(f.Name), modelname.Family(f.Name)
		if earlier, ok := seen[spelling]; ok {
			return f.Fault("the same model as %q", earlier)
		}
		if spelling == "" || len(family) > catalog.MaxValueLength {
			return f.Fault("not a model's name")
		}
		seen[spelling] = f.Name
		m, known := &model{usFactor: 1, regionalFactor: 1}, t.find("", family, spelling)
		if known != nil {
			*m = *known
		}
		if spelling != family {
			t.spellings[listing{provider, spelling}] = m
		}
		isFast := modelname.IsFast(spelling)
		if isFast { // Such an entry's prices are those of fast mode.
			m.standard = m.fast
			defer func() { m.fast = m.standard }()
		}
		isVariant := isFast || known != nil && strings.Contains(spelling, "[") // The price of [1m] is not the plain model's.
		if at := (listing{provider, family}); spelling == family || family != "" && families[at] == nil && !isVariant {
			families[at] = m
		}
		err := readModel(f, m, provider)
		if missing := m.standard.missing(); missing != nil && (known == nil || m.standard != known.standard) {
			t.Warnings = append(t.Warnings, f.Fault("no price for %s, so those tokens will be unpriced", strings.Join(missing, ", ")).Error())
		}
		return err
	})
	maps.Copy(t.families, families)
	return err
}

func readModel(entry yamlfile.Field, m *model, provider string) error {
	final := provider != ""
	err := entry.Each(func(f yamlfile.Field) error {
		switch f.Name {
		case "retires":
			date, _, _ := strings.Cut(f.Value(), "T") // The Models API gives a time.
			day, err := time.Parse(time.DateOnly, date)
			if err != nil {
				return f.Fault("want a date such as 2027-01-22, not %q", f.Value())
			}
			m.retires, m.retiresOn = day, cmp.Or(provider, call.ProviderAnthropic)
			return nil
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
			return readRate(f, &m.standard, final, "fast", "long_prompt", "long_prompt_above", "us_factor", "regional_factor", "retires")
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

// missing names the types of token that have no price.
func (r *rates) missing() (types []string) {
	for i := range r {
		if !r[i].known {
			types = append(types, catalog.TokenType.Values[i])
		}
	}
	return types
}
