package modelname

import "testing"

func TestFamily(t *testing.T) {
	const arn = "arn:aws:bedrock:us-east-1:111122223333:"
	for want, ids := range map[string][]string{
		"claude-haiku-4-5": {
			"claude-haiku-4-5", "claude-haiku-4-5-20251001", "claude-haiku-4-5@20251001", "claude-haiku-4-5-latest",
			"us.anthropic.claude-haiku-4-5-20251001-v1:0", "anthropic.claude-haiku-4-5-20251001-v1:0:200k", "anthropic/claude-haiku-4-5",
			"anthropic/claude-haiku-4.5", "anthropic/claude-4.5-haiku-20251001", "openrouter/anthropic/claude-haiku-4.5:thinking", "Claude-Haiku-4.5",
			"claude-haiku-4-5[1m]", "us.anthropic.claude-haiku-4-5-20251001-v1:0[1m]", "claude-haiku-4-5-20251001[1M]",
			"databricks-claude-haiku-4-5", "anthropic--claude-4.5-haiku", "claude-4-5-haiku",
			arn + "inference-profile/global.anthropic.claude-haiku-4-5-20251001-v1:0",
			"projects/secret/locations/global/publishers/anthropic/models/claude-haiku-4-5@20251001",
		},
		"claude-sonnet-4":       {"claude-sonnet-4-0", "claude-sonnet-4-20250514", "claude-4-sonnet", "claude-sonnet-4.0"},
		"claude-opus-4-6":       {"global.anthropic.claude-opus-4-6-v1", "anthropic/claude-opus-4.6-fast", "claude-4.6-opus-fast-20260407"},
		"claude-haiku-fast":     {"claude-haiku-fast"},
		"claude-3-5-sonnet":     {"claude-3-5-sonnet-v2@20241022"},
		"claude-3-5-haiku":      {"claude-3-5-haiku-latest", "anthropic/claude-3.5-haiku", "claude-haiku-3-5"},
		"claude-3-opus":         {"claude-3-opus-20240229"},
		"claude-mythos-preview": {"claude-mythos-preview", "claude-mythos-preview[1m]"},
		"claude-2.1":            {"claude-2.1"},
		"Team-Default":          {"Team-Default"},
		"claude-v2":             {"anthropic.claude-v2:1"},
		"my-claude-prod-v2":     {"my-claude-prod-v2"},
		"":                      {"", arn + "application-inference-profile/abc123", arn + "claude"},
	} {
		for _, id := range ids {
			if got := Family(id); got != want {
				t.Errorf("%s: got %q, want %q", id, got, want)
			}
		}
	}
}
