package web_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stopscope/stopscope/dashboards"
	"github.com/stopscope/stopscope/docs"
	"github.com/stopscope/stopscope/internal/server/web"
)

func newUI(t *testing.T, cfg web.Config) http.Handler {
	t.Helper()
	var err error
	cfg.Dashboards, err = dashboards.Generate(dashboards.Config{})
	check(t, err)
	ui, err := web.New(cfg)
	check(t, err)
	return ui
}

func ask(ui http.Handler, method, path string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	ui.ServeHTTP(w, httptest.NewRequest(method, path, nil))
	return w
}

func get(ui http.Handler, path string) string { return ask(ui, http.MethodGet, path).Body.String() }

func captured(pattern, text string) (found []string) {
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, m[1])
	}
	return found
}

func TestRoutes(t *testing.T) {
	ui := newUI(t, web.Config{})
	for route, want := range map[string]string{
		"GET /":                                   "200 text/html",
		"GET /d/stopscope-cost":                   "200 text/html",
		"GET /calls":                              "200 text/html",
		"GET /breakdown":                          "200 text/html",
		"GET /docs/nothing":                       "404 text/plain",
		"GET /runbooks":                           "200 text/html",
		"GET /assets/main.js":                     "200 text/javascript",
		"GET /ui/dashboards/stopscope-cost":       "200 application/json",
		"GET /d/nothing":                          "404 text/plain",
		"GET /assets/nothing.js":                  "404 text/plain",
		"GET /docs":                               "200 text/html",
		"GET /docs/":                              "200 text/html",
		"GET /assets/app.html":                    "404 text/plain",
		"GET /ui/dashboards/%3Cb%3E":              "404 text/plain",
		"POST /ui/incidents/not-outside-the-demo": "404 text/plain",
	} {
		method, path, _ := strings.Cut(route, " ")
		w := ask(ui, method, path)
		if got := fmt.Sprint(w.Code, " ", w.Header().Get("Content-Type")); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s, want %s", route, got, want)
		}
		if policy := w.Header().Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has the policy %q", route, policy)
		}
	}
}

func TestEveryAssetIsReachedAndServed(t *testing.T) {
	ui := newUI(t, web.Config{})
	const reference = `"\./(?:assets/)?(\w+\.\w+)"`
	reached := captured(reference, get(ui, "/")+get(ui, "/runbooks"))
	for i := 0; i < len(reached); i++ {
		w := ask(ui, http.MethodGet, "/assets/"+reached[i])
		if w.Code != http.StatusOK {
			t.Errorf("%s: status %d", reached[i], w.Code)
		}
		for _, name := range captured(reference, w.Body.String()) {
			if !slices.Contains(reached, name) {
				reached = append(reached, name)
			}
		}
	}
	files, err := filepath.Glob("assets/*")
	check(t, err)
	for _, file := range files {
		if name := filepath.Base(file); !slices.Contains(reached, name) {
			t.Errorf("nothing uses %s", file)
		}
	}
}

func TestEveryAlertHasItsRunbookAndColour(t *testing.T) {
	rules, err := os.ReadFile("../../../alerts/rules.yaml")
	check(t, err)
	ui := newUI(t, web.Config{})
	runbooks := get(ui, "/runbooks")
	names := captured(`alert: (\w+)`, string(rules))
	if len(names) == 0 {
		t.Fatal("found no alerts")
	}
	for _, name := range names {
		if heading := fmt.Sprintf(`id="%s">%s<`, strings.ToLower(name), name); !strings.Contains(runbooks, heading) {
			t.Errorf("the runbooks lack %s", heading)
		}
	}
	for _, link := range captured(`<a href="([^"]*)"`, runbooks) {
		if anchor, ok := strings.CutPrefix(link, "#"); ok && !strings.Contains(runbooks, `id="`+anchor+`"`) || strings.Contains(link, ".md") {
			t.Errorf("the link %s leads nowhere", link)
		}
	}

	styles, panels := get(ui, "/assets/base.css"), get(ui, "/ui/dashboards/stopscope-errors")+get(ui, "/ui/dashboards/stopscope-overview")
	for _, layer := range captured(`layer: (\w+)`, string(rules)) {
		colour := captured(`\[data-layer="`+layer+`"\] { --colour: (#\w+)`, styles)
		if len(colour) != 1 || !strings.Contains(panels, colour[0]) {
			t.Errorf("the layer %s has the colour %v, which no panel has", layer, colour)
		}
	}
}

func TestEveryLinkOpensUnderAPathPrefix(t *testing.T) {
	ui := http.StripPrefix("/tools/claude", newUI(t, web.Config{}))
	reached := []string{"/tools/claude/", "/tools/claude/d/stopscope-cost", "/tools/claude/docs"}
	for i := 0; i < len(reached); i++ {
		w := ask(ui, http.MethodGet, reached[i])
		if w.Code != http.StatusOK {
			t.Errorf("%s: status %d", reached[i], w.Code)
		}
		for _, link := range captured(`<[a-z]+ [^>]*(?:href|src)="([^"#]+)`, w.Body.String()) {
			target, err := (&url.URL{Path: reached[i]}).Parse(link)
			check(t, err)
			if target.Host == "" && !slices.Contains(reached, target.Path) {
				reached = append(reached, target.Path)
			}
		}
	}
	for _, name := range docs.Names() {
		if !slices.Contains(reached, "/tools/claude/docs/"+name) {
			t.Errorf("nothing leads to the page %s", name)
		}
	}
}

func TestTheManualHasContentsAndLabelledCells(t *testing.T) {
	ui := newUI(t, web.Config{})
	for path, want := range map[string]string{
		"/docs/":           `<a href="../docs/dashboards#grafana">Grafana</a>`,
		"/docs/dashboards": `<td data-heading="Colour">purple</td>`,
	} {
		if !strings.Contains(get(ui, path), want) {
			t.Errorf("%s lacks %s", path, want)
		}
	}
}

func TestOnlyAViewerIsReadOnly(t *testing.T) {
	for want, mayAdminister := range map[string]func(*http.Request) bool{
		`"readOnly":true`:  func(*http.Request) bool { return false },
		`"readOnly":false`: nil,
	} {
		if got := get(newUI(t, web.Config{MayAdminister: mayAdminister}), "/ui/status"); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

type outage struct{ active bool }

func (o *outage) Incidents() []web.Incident {
	return []web.Incident{{Name: "outage", Active: o.active}}
}

func (o *outage) Start(string) error {
	if o.active {
		return errors.New("it is on already")
	}
	o.active = true
	return nil
}

func TestIncidentsStartOnceAndOnlyByPost(t *testing.T) {
	ui := newUI(t, web.Config{Demo: &outage{}})
	for _, step := range []struct {
		method, name string
		want         int
	}{
		{http.MethodGet, "outage", http.StatusMethodNotAllowed},
		{http.MethodPost, "other", http.StatusNotFound},
		{http.MethodPost, "outage", http.StatusNoContent},
		{http.MethodPost, "outage", http.StatusConflict},
	} {
		if got := ask(ui, step.method, "/ui/incidents/"+step.name).Code; got != step.want {
			t.Errorf("%s %s: got %d, want %d", step.method, step.name, got, step.want)
		}
	}
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
