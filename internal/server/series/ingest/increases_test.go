package ingest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/server/series/rollup"
	"github.com/stopscope/stopscope/internal/summed"
)

func TestOneJobsLabelsTakeOnlyItsShareOfMemory(t *testing.T) {
	requests, _ := summed.Of(catalog.Requests)
	day := newCounting(3000)
	for job, c := range map[string]struct{ length, want int }{"short": {10, 1000}, "long": {1600, 250}} {
		kept := 0
		for i := range 2000 {
			ls := labels.FromStrings("job", job, "team", fmt.Sprint(i, strings.Repeat("x", c.length)))
			if day.find(requests, rollup.ByLabel, labels.NewBuilder(ls)).labels.Get("team") != catalog.Other {
				kept++
			}
		}
		if kept != c.want {
			t.Errorf("%s: %d series kept their label, want %d", job, kept, c.want)
		}
	}
}
