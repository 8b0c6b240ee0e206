package catalog

import (
	"strings"
	"testing"
)

func TestCheckUserLabels(t *testing.T) {
	for names, want := range map[string]string{
		"team feature cost_centre version":                    "",
		"budget user session key source reason prompt client": "", // Users could declare these before Stopscope used them.
		"model":             "reserved",
		"job":               "reserved",
		"le":                "reserved",
		"error_type":        "reserved",
		"Team":              "lower-case",
		"cost-centre":       "lower-case",
		"__name__":          "lower-case",
		"team team":         "twice",
		"a b c d e f g h i": "the limit is 8",
	} {
		err := CheckUserLabels(strings.Fields(names))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", names, err, want)
		}
	}
}
