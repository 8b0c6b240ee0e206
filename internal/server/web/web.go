// Package web serves the exporter's UI: the generated Grafana dashboards,
// drawn in the browser, with alerts, the call log and the manual beside them.
package web

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"
)

// Config holds what the UI shows. Charts and alerts come from /api/v1/, which the caller mounts beside it.
type Config struct {
	// Dashboards is the result of dashboards.Generate.
	Dashboards map[string][]byte
	// ProxyURL is what clients set ANTHROPIC_BASE_URL to.
	ProxyURL string
	// History and Calls say whether the query API and the call log's are mounted.
	History, Calls bool
	// RunbookURL is empty if the UI's own runbooks are the ones to use.
	RunbookURL string
	// Halted says why the figures and alerts are not live, or returns "". It may be nil.
	Halted func(context.Context) string
	// Faults returns sentences for a banner. It may be nil.
	Faults func() []string
	// TraceURL is the address of a trace in the user's viewer, with {trace_id} in place of its id. It may be empty.
	TraceURL string
	// MayAdminister says whether to offer a reader what only an admin may do. If it is nil, every reader may.
	MayAdminister func(*http.Request) bool
	// Demo is nil outside the demo.
	Demo Demo
}

// A Demo is simulated traffic whose incidents can be started by hand.
type Demo interface {
	Incidents() []Incident
	Start(name string) error
}

// An Incident is something that can go wrong in the demo.
type Incident struct {
	Name        string `json:"name"`
	Title       string `json:"title"`
	Description string `json:"description"`
	Active      bool   `json:"active"`
	// Scripted is set while it is being played without having been asked for.
	Scripted bool `json:"scripted"`
	// Next is when the script next plays it.
	Next time.Time `json:"next"`
}

//go:embed assets
var assets embed.FS

//go:embed *.html
var templateFiles embed.FS

var templates = template.Must(template.ParseFS(templateFiles, "*.html"))

// policy allows the UI its own files and API, and nothing inline.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

type server struct {
	Config
	byUID map[string]json.RawMessage
}

// New returns the handler to mount at "/".
func New(cfg Config) (http.Handler, error) {
	s := &server{Config: cfg, byUID: map[string]json.RawMessage{}}
	for _, name := range slices.Sorted(maps.Keys(cfg.Dashboards)) {
		var head struct{ UID string }
		if err := json.Unmarshal(cfg.Dashboards[name], &head); err != nil {
			return nil, fmt.Errorf("dashboard %s: %w", name, err)
		}
		if head.UID == "" || s.byUID[head.UID] != nil {
			return nil, fmt.Errorf("dashboard %s needs a uid of its own", name)
		}
		s.byUID[head.UID] = cfg.Dashboards[name]
	}
	if len(s.byUID) == 0 {
		return nil, errors.New("the UI needs at least one dashboard")
	}

	mux := http.NewServeMux()
	mux.HandleFunc("GET /runbooks", func(w http.ResponseWriter, r *http.Request) { serveManual(w, r, "runbooks") })
	mux.HandleFunc("GET /docs", serveContents)
	mux.HandleFunc("GET /docs/{$}", serveContents)
	mux.HandleFunc("GET /docs/{page}", func(w http.ResponseWriter, r *http.Request) { serveManual(w, r, r.PathValue("page")) })
	for _, view := range []string{"/{$}", "/alerts", "/findings", "/calls", "/conversations", "/conversation", "/breakdown", "/budgets"} {
		mux.HandleFunc("GET "+view, serveApp)
	}
	mux.HandleFunc("GET /d/{uid}", s.known(serveApp))
	mux.HandleFunc("GET /assets/{file}", serveAsset)
	mux.HandleFunc("GET /ui/dashboards/{uid}", s.known(func(w http.ResponseWriter, r *http.Request) {
		writeJSON(w, s.byUID[r.PathValue("uid")])
	}))
	mux.HandleFunc("GET /ui/status", s.serveStatus)
	if cfg.Demo != nil {
		mux.HandleFunc("POST /ui/incidents/{name}", s.startIncident)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", policy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("Cache-Control", "no-cache")
		mux.ServeHTTP(w, r)
	}), nil
}

// rootFrom leads from the request's address to the UI's root. With every link relative, the UI
// works under any path prefix, even one that a reverse proxy strips.
func rootFrom(r *http.Request) string {
	if depth := strings.Count(r.URL.EscapedPath(), "/") - 1; depth > 0 {
		return strings.Repeat("../", depth)
	}
	return "./"
}

func serveApp(w http.ResponseWriter, r *http.Request) {
	render(w, "app.html", struct{ Root string }{rootFrom(r)})
}

func render[T any](w http.ResponseWriter, name string, data T) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_ = templates.ExecuteTemplate(w, name, data) // It fails only when the reader has left.
}

// assetTypes overrides the system's table: Windows may call a script plain text, which a browser will not run.
var assetTypes = map[string]string{".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml"}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("file")
	contentType, ok := assetTypes[path.Ext(name)]
	if !ok {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", contentType)
	http.ServeFileFS(w, r, assets, "assets/"+name)
}

func (s *server) known(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if s.byUID[r.PathValue("uid")] == nil {
			http.Error(w, "There is no such dashboard. The overview is at /.", http.StatusNotFound)
			return
		}
		next(w, r)
	}
}

// status is what the UI asks for at each refresh, beside its queries.
type status struct {
	// Now lets the UI query by the clock that stamped the samples.
	Now        int64      `json:"now"`
	ProxyURL   string     `json:"proxyUrl"`
	Simulated  bool       `json:"simulated"`
	Faults     []string   `json:"faults,omitempty"`
	History    bool       `json:"history"`
	Calls      bool       `json:"calls"`
	RunbookURL string     `json:"runbookUrl,omitempty"`
	TraceURL   string     `json:"traceUrl,omitempty"`
	ReadOnly   bool       `json:"readOnly"`
	Halted     string     `json:"halted,omitempty"`
	Incidents  []Incident `json:"incidents,omitempty"`
}

func (s *server) serveStatus(w http.ResponseWriter, r *http.Request) {
	st := status{
		Now: time.Now().UnixMilli(), ProxyURL: s.ProxyURL, Simulated: s.Demo != nil, History: s.History, Calls: s.Calls, RunbookURL: s.RunbookURL,
		TraceURL: s.TraceURL, ReadOnly: s.MayAdminister != nil && !s.MayAdminister(r),
	}
	if s.Faults != nil {
		st.Faults = s.Faults()
	}
	if s.Halted != nil {
		st.Halted = s.Halted(r.Context())
	}
	if s.Demo != nil {
		st.Incidents = s.Demo.Incidents()
	}
	writeJSON(w, st)
}

func (s *server) startIncident(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	if !slices.ContainsFunc(s.Demo.Incidents(), func(i Incident) bool { return i.Name == name }) {
		http.Error(w, "There is no such incident.", http.StatusNotFound)
		return
	}
	if err := s.Demo.Start(name); err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

func writeJSON[T any](w http.ResponseWriter, value T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // It fails only when the reader has left.
}
