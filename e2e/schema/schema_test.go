//go:build e2e

// Package schema_test holds the generated dashboards against Grafana's JSON schemas.
package schema_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/stopscope/stopscope/dashboards"
)

type schemas struct {
	dir      string
	compiler *jsonschema.Compiler
}

func load(t *testing.T) schemas {
	conformance := os.Getenv("CONFORMANCE_DIR")
	if conformance == "" {
		t.Skip("CONFORMANCE_DIR does not point at Grafana's schemas")
	}
	return schemas{filepath.Join(conformance, "grafana-schema"), jsonschema.NewCompiler()}
}

// byName finds the matchers of overrides. Their options are a
// string, but the schema renders Grafana's "any value" as "any object".
var byName = regexp.MustCompile(`("id": "by(?:Name|Regexp|Type)"),\s*"options": "[^"]+"`)

func (s schemas) validate(t *testing.T, kind, definition string, data []byte) error {
	t.Helper()
	schema, err := s.compiler.Compile(filepath.Join(s.dir, kind+".jsonschema.json") + "#/definitions/" + definition)
	if err != nil {
		t.Fatalf("set CONFORMANCE_DIR to the folder that holds grafana-schema: %v", err)
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(byName.ReplaceAll(data, []byte("$1"))))
	if err != nil {
		t.Fatal(err)
	}
	return schema.Validate(value)
}

func TestDashboardsFitTheSchemas(t *testing.T) {
	s := load(t)
	for _, cfg := range []dashboards.Config{{}, {Selector: `env="prod"`, Labels: []string{"team", "feature"}}} {
		files, err := dashboards.Generate(cfg)
		if err != nil {
			t.Fatal(err)
		}
		for name, data := range files {
			if err := s.validate(t, "dashboard", "Dashboard", data); err != nil {
				t.Errorf("%s: %v", name, err)
			}
			// The dashboard's schema leaves each kind of panel's own settings open.
			var board struct {
				Panels []struct {
					Type, Title string
					Options     json.RawMessage
					FieldConfig struct {
						Defaults struct{ Custom json.RawMessage }
					}
				}
			}
			if err := json.Unmarshal(data, &board); err != nil {
				t.Fatal(err)
			}
			for _, p := range board.Panels {
				if p.Type == "row" {
					continue
				}
				if err := s.validate(t, p.Type, "Options", p.Options); err != nil {
					t.Errorf("%s, %s: %v", name, p.Title, err)
				}
				if custom := p.FieldConfig.Defaults.Custom; custom != nil {
					if err := s.validate(t, p.Type, "FieldConfig", custom); err != nil {
						t.Errorf("%s, %s: %v", name, p.Title, err)
					}
				}
			}
		}
	}
}

func TestSchemaRejectsAnUnknownVariableType(t *testing.T) {
	files, err := dashboards.Generate(dashboards.Config{})
	if err != nil {
		t.Fatal(err)
	}
	spoilt := bytes.Replace(files["cost.json"], []byte(`"type": "custom"`), []byte(`"type": "choice"`), 1)
	if load(t).validate(t, "dashboard", "Dashboard", spoilt) == nil {
		t.Error("a spoilt dashboard passed")
	}
}
