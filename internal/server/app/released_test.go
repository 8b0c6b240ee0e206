package app

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"math"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stopscope/stopscope/dashboards"
	"github.com/stopscope/stopscope/internal/server/series/store"
)

// The data folders in testdata were written by releases, so they are never written again. Each has 25 answers
// of $0.002, 4 free refusals, a 529 and a spend limit, whose alert was still firing. In fdf1692's, half of the
// runs were a service that sent OTLP. cef5183's also has the calls, a budget and a silence.
var releasedFolders = map[string]struct{ file, writtenAt string }{
	"fdf1692": {"format1.zip", "1798301820"},
	"cef5183": {"cef5183.zip", "1798601942"},
}

func unzipFolder(t *testing.T, release string) string {
	archive, folder := must(zip.OpenReader("testdata/"+releasedFolders[release].file)), t.TempDir()
	defer archive.Close()
	must(0, os.CopyFS(folder, archive))
	return folder
}

func TestTheDashboardsShowAReleasedDataFolder(t *testing.T) {
	for release, released := range releasedFolders {
		t.Run(release, func(t *testing.T) {
			e := start(t, Config{Storage: &store.Config{Path: unzipFolder(t, release)}, Labels: []string{"team"}}, http.NotFound)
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
				_, body := fetch(http.DefaultClient, "GET", e.pageURL+"/api/v1/query?time="+released.writtenAt+"&query="+url.QueryEscape(query))
				if got := gjson.Get(body, "data.result.#.value.1").Array(); len(got) != 1 || math.Abs(got[0].Float()-c.want) > 1e-9 {
					t.Errorf("%s of team %s is %s, want %v", c.panel, c.team, body, c.want)
				}
			}
			if _, body := fetch(http.DefaultClient, "GET", e.pageURL+"/api/v1/alerts"); !strings.Contains(body, "ClaudeSpendLimitReached") {
				t.Errorf("the firing alert is lost: %s", body)
			}
		})
	}
}

func TestAReleasedFoldersCallsBudgetAndSilenceCarryOver(t *testing.T) {
	folder := unzipFolder(t, "cef5183")
	silences := filepath.Join(folder, "silences.json")
	// Else the silence would run out one day, and the test with it.
	must(0, os.WriteFile(silences, bytes.ReplaceAll(must(os.ReadFile(silences)), []byte(`":"202`), []byte(`":"212`)), 0o600))
	file := filepath.Join(t.TempDir(), "stopscope.yaml")
	must(0, os.WriteFile(file, []byte("version: 1\nbudgets: [{name: payments, match: {label.team: payments}, usd: 100, period: month}]"), 0o600))
	e := start(t, Config{ConfigFile: file, Storage: &store.Config{Path: folder}, Calls: CallsConfig{Retention: 100 * 365 * 24 * time.Hour}},
		func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(529) })
	fetch(http.DefaultClient, "POST", e.proxyURL+"/job/new/v1/messages")

	for _, c := range []struct{ route, path, want string }{
		{"calls/totals?by=job&job=checkout", "total.[calls,errors,cost_usd]", "[11,1,0.02]"},
		{"calls/totals?by=user&user=u2", "total.[calls,refusals,cost_usd]", "[19,4,0.03]"},
		{"calls?request_id=req_1", "calls.#.[job,user,session,label\\.team]", `[["checkout","u1","s-u1","payments"]]`},
		{"calls?job=new", "calls.#.status", "[529]"},
		{"silences", "silences.#.[match.job,reason]", `[["search","load test"]]`},
		{"budgets", "budgets.#.[name,limit_usd]", `[["payments",100]]`},
	} {
		if _, body := fetch(http.DefaultClient, "GET", e.pageURL+"/api/v1/"+c.route); gjson.Get(body, c.path).Raw != c.want {
			t.Errorf("%s gives %s, want %s at %s", c.route, body, c.want, c.path)
		}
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
