package episode

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// BenchmarkList reads from 400 days of 100 episodes each, among 40 jobs.
func BenchmarkList(b *testing.B) {
	const episodes = 40_000
	store, now := Store(filepath.Join(b.TempDir(), FileName)), time.Now()
	var rows []Row
	for i := range episodes {
		start := now.Add(-Retention / episodes * time.Duration(episodes-i))
		e := Episode{
			ID: fmt.Sprint(i), Labels: map[string]string{"alertname": "ClaudeRefusalSpike", "job": fmt.Sprint("job-", i%40)}, Start: start, End: start.Add(time.Minute),
			Annotations: map[string]string{SummaryAnnotation: strings.Repeat("As long as a cause. ", 90)},
		}
		rows = append(rows, e.Row())
	}
	if err := store.Save(b.Context(), rows); err != nil {
		b.Fatal(err)
	}
	for name, c := range map[string]struct {
		Query
		want int
	}{
		"a week":         {Query{From: now.AddDate(0, 0, -7)}, 700},
		"all":            {Query{}, 1000},
		"all of one job": {Query{Labels: map[string][]string{"job": {"job-7"}}}, 1000},
	} {
		b.Run(name, func(b *testing.B) {
			c.To, c.Limit = now, 1000
			for b.Loop() {
				if got, err := store.List(b.Context(), c.Query); err != nil || len(got) != c.want {
					b.Fatalf("got %d episodes (%v), want %d", len(got), err, c.want)
				}
			}
			if info, err := os.Stat(string(store)); err == nil {
				b.ReportMetric(float64(info.Size())/1e6, "MB")
			}
		})
	}
}
