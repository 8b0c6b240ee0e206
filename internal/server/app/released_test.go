package app

import (
	"archive/zip"
	"encoding/json"
	"math"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stopscope/stopscope/dashboards"
	"github.com/stopscope/stopscope/internal/server/series/store"
)

// testdata/format1.zip is a data folder that release fdf1692 wrote, so it is never written again.
// Two runs of the proxy and two of a service that sent OTLP made 25 answers of $0.002, 4 free
// refusals, a 529 and a spend limit, whose alert was still firing.
const format1WrittenAt = "1798301820"

func TestTheDashboardsShowAReleasedDataFolder(t *testing.T) {
	archive := must(zip.OpenReader("testdata/format1.zip"))
	defer archive.Close()
	folder := t.TempDir()
	if err := os.CopyFS(folder, archive); err != nil {
		t.Fatal(err)
	}
	e := start(t, Config{Storage: &store.Config{Path: folder}, Labels: []string{"team"}}, http.NotFound)

	for _, c := range []struct {
		board, panel, team string
		want               float64
	}{
		{"cost", "Estimated cost", ".*", 0.05},
		{"cost", "Estimated cost", "payments", 0.02},
		{"cost", "Output tokens", ".*", 5000},
		{"refusals", "Refusals", ".*", 4},
		{"errors", "Infrastructure errors", ".*", 1},
		{"errors", "Spend-limit errors", ".*", 1},
	} {
		query := strings.NewReplacer("$__range", "1h", "$job", ".*", "$provider", ".*", "$model", ".*", "$team", c.team).
			Replace(panelQuery(t, c.board, c.panel))
		_, body := fetch(http.DefaultClient, "GET", e.pageURL+"/api/v1/query?time="+format1WrittenAt+"&query="+url.QueryEscape(query))
		var answer struct {
			Data struct {
				Result []struct{ Value [2]json.Number }
			}
		}
		if err := json.Unmarshal([]byte(body), &answer); err != nil || len(answer.Data.Result) != 1 {
			t.Fatalf("%s: %s", c.panel, body)
		}
		if got := must(strconv.ParseFloat(answer.Data.Result[0].Value[1].String(), 64)); math.Abs(got-c.want) > 1e-9 {
			t.Errorf("%s of team %s is %v, want %v", c.panel, c.team, got, c.want)
		}
	}
	if _, body := fetch(http.DefaultClient, "GET", e.pageURL+"/api/v1/alerts"); !strings.Contains(body, "ClaudeSpendLimitReached") {
		t.Errorf("the firing alert is lost: %s", body)
	}
}

func panelQuery(t *testing.T, board, title string) string {
	t.Helper()
	var model struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
	}
	if err := json.Unmarshal(must(dashboards.Generate(dashboards.Config{Labels: []string{"team"}}))[board+".json"], &model); err != nil {
		t.Fatal(err)
	}
	for _, panel := range model.Panels {
		if panel.Title == title && len(panel.Targets) > 0 {
			return panel.Targets[0].Expr
		}
	}
	t.Fatalf("%s has no panel %q", board, title)
	return ""
}
