package web_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/stopscope/stopscope/dashboards"
	"github.com/stopscope/stopscope/internal/server/store"
)

const (
	day = 24 * time.Hour
	// queriesAtOnce is as in assets/api.js.
	queriesAtOnce = 4
)

// stepOfDay is what assets/time.js chooses for a day, by a panel's maxDataPoints.
var stepOfDay = map[int]time.Duration{60: 30 * time.Minute, 180: 10 * time.Minute}

var labelValues = regexp.MustCompile(`^label_values\((.*), (\w+)\)$`)

// requestsOf lists what the page asks for when it opens a dashboard on the day up to end.
func requestsOf(b *testing.B, dashboard []byte, end time.Time) (requests []string) {
	var board struct {
		Templating struct {
			List []struct{ Name, Type, Query string }
		}
		Panels []struct {
			MaxDataPoints int
			FieldConfig   struct {
				Defaults struct{ Custom struct{ DrawStyle string } }
			}
			Targets []struct {
				Expr    string
				Instant bool
			}
		}
	}
	check(b, json.Unmarshal(dashboard, &board))
	pairs := []string{"$group_by", "team", "$__range", "86400s"}
	for _, v := range board.Templating.List {
		pairs = append(pairs, "$"+v.Name, ".*")
	}
	expand := strings.NewReplacer(pairs...).Replace
	start := end.Add(-day)

	for _, v := range board.Templating.List {
		if m := labelValues.FindStringSubmatch(v.Query); m != nil {
			requests = append(requests, "label/"+m[2]+"/values?"+url.Values{"match[]": {expand(m[1])}, "start": unix(start), "end": unix(end)}.Encode())
		}
	}
	for _, p := range board.Panels {
		step := stepOfDay[p.MaxDataPoints]
		for _, t := range p.Targets {
			over := func(interval time.Duration) []string {
				text := strings.NewReplacer("$__interval", interval.String(), "$__rate_interval", (interval + 15*time.Second).String())
				return []string{text.Replace(expand(t.Expr))}
			}
			at := func(when time.Time, interval time.Duration) string {
				return "query?" + url.Values{"query": over(interval), "time": unix(when)}.Encode()
			}
			between := func(first, last time.Time) string {
				return "query_range?" + url.Values{"query": over(step), "start": unix(first), "end": unix(last), "step": {step.String()}}.Encode()
			}
			switch {
			case t.Instant:
				requests = append(requests, at(end, day))
			case p.FieldConfig.Defaults.Custom.DrawStyle == "bars":
				// The first and last bar are cut to the range.
				first, last := start.Add(step/2), end.Add(-step/2)
				requests = append(requests, at(first, step/2), between(first.Add(step), last), at(end, step/2))
			default:
				requests = append(requests, between(start, end))
			}
		}
	}
	return append(requests, "alerts")
}

func unix(t time.Time) []string { return []string{fmt.Sprint(t.Unix())} }

func fetch(server *httptest.Server, request string) (string, error) {
	resp, err := server.Client().Get(server.URL + "/api/v1/" + request)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if resp.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s", request, body)
	}
	return string(body), err
}

// BenchmarkDashboardLoad times every request of each dashboard, over a day of 2,000 series.
func BenchmarkDashboardLoad(b *testing.B) {
	folder, end := b.TempDir(), time.Now().Truncate(time.Second)
	writeHistory(b, folder, end.Add(-day-6*time.Hour), end) // The refusal baseline reads six hours more.
	db, err := store.Open(store.Config{Path: folder, Rules: []byte("groups: []"), Logger: zerolog.Nop()})
	check(b, err)
	defer db.Close()
	server := httptest.NewServer(db.Handler())
	defer server.Close()

	count := fmt.Sprintf(`query?query=count({job!=""})&time=%d`, end.Add(-day).Unix())
	if got, err := fetch(server, count); !strings.Contains(got, fmt.Sprintf(`"%d"`, seriesInTotal)) {
		b.Fatalf("the store does not see the history: %s, %v", got, err)
	}
	files, err := dashboards.Generate(dashboards.Config{Labels: []string{"team"}})
	check(b, err)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		b.Run(strings.TrimSuffix(name, ".json"), func(b *testing.B) {
			requests := requestsOf(b, files[name], end)
			for b.Loop() {
				var loading errgroup.Group
				loading.SetLimit(queriesAtOnce)
				for _, request := range requests {
					loading.Go(func() error { _, err := fetch(server, request); return err })
				}
				check(b, loading.Wait())
			}
		})
	}
}
