package web_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stopscope/stopscope/dashboards"
	"github.com/stopscope/stopscope/internal/server/web"
)

func newPage(t *testing.T, cfg web.Config) http.Handler {
	t.Helper()
	var err error
	cfg.Dashboards, err = dashboards.Generate(dashboards.Config{})
	check(t, err)
	page, err := web.New(cfg)
	check(t, err)
	return page
}

func ask(page http.Handler, method, path string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	page.ServeHTTP(w, httptest.NewRequest(method, path, nil))
	return w
}

func get(page http.Handler, path string) string { return ask(page, http.MethodGet, path).Body.String() }

func captured(pattern, text string) (found []string) {
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, m[1])
	}
	return found
}

func TestRoutes(t *testing.T) {
	page := newPage(t, web.Config{})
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
		"GET /assets/page.html":                   "404 text/plain",
		"GET /ui/dashboards/%3Cb%3E":              "404 text/plain",
		"POST /ui/incidents/not-outside-the-demo": "404 text/plain",
	} {
		method, path, _ := strings.Cut(route, " ")
		w := ask(page, method, path)
		if got := fmt.Sprint(w.Code, " ", w.Header().Get("Content-Type")); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s, want %s", route, got, want)
		}
		if policy := w.Header().Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has the policy %q", route, policy)
		}
	}
}

func TestEveryAssetIsReachedAndServed(t *testing.T) {
	page := newPage(t, web.Config{})
	const reference = `"(?:/assets|\.)/([\w.]+)"`
	reached := captured(reference, get(page, "/")+get(page, "/runbooks"))
	for i := 0; i < len(reached); i++ {
		w := ask(page, http.MethodGet, "/assets/"+reached[i])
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
		if name := filepath.Base(file); name != "page.html" && !slices.Contains(reached, name) {
			t.Errorf("nothing uses %s", file)
		}
	}
}

func TestEveryAlertHasItsRunbookAndColour(t *testing.T) {
	rules, err := os.ReadFile("../../../alerts/rules.yaml")
	check(t, err)
	page := newPage(t, web.Config{})
	runbooks := get(page, "/runbooks")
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

	styles, panels := get(page, "/assets/base.css"), get(page, "/ui/dashboards/stopscope-errors")+get(page, "/ui/dashboards/stopscope-overview")
	for _, layer := range captured(`layer: (\w+)`, string(rules)) {
		colour := captured(`\[data-layer="`+layer+`"\] { --colour: (#\w+)`, styles)
		if len(colour) != 1 || !strings.Contains(panels, colour[0]) {
			t.Errorf("the layer %s has the colour %v, which no panel has", layer, colour)
		}
	}
}

func TestEveryLinkOfTheManualOpens(t *testing.T) {
	page := newPage(t, web.Config{})
	reached := []string{"/runbooks"}
	for i := 0; i < len(reached); i++ {
		w := ask(page, http.MethodGet, reached[i])
		if w.Code != http.StatusOK {
			t.Errorf("%s: status %d", reached[i], w.Code)
		}
		for _, link := range captured(`<a href="([^"#]+)`, w.Body.String()) {
			if !strings.HasPrefix(link, "http") && !strings.HasPrefix(link, "/") {
				t.Errorf("%s links to %s, which leads nowhere", reached[i], link)
			} else if strings.HasPrefix(link, "/docs/") && !slices.Contains(reached, link) {
				reached = append(reached, link)
			}
		}
	}
	if !slices.Contains(reached, "/docs/alerts") {
		t.Errorf("the runbooks lead only to %v", reached)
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
	page := newPage(t, web.Config{Demo: &outage{}})
	for _, step := range []struct {
		method, name string
		want         int
	}{
		{http.MethodGet, "outage", http.StatusMethodNotAllowed},
		{http.MethodPost, "other", http.StatusNotFound},
		{http.MethodPost, "outage", http.StatusNoContent},
		{http.MethodPost, "outage", http.StatusConflict},
	} {
		if got := ask(page, step.method, "/ui/incidents/"+step.name).Code; got != step.want {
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
