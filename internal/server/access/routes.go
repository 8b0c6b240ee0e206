package access

import (
	"net/http"
	"sync"
)

// routes says what each route needs. One that is not listed is closed to all but admins,
// so list each by its own pattern, and never by a prefix.
var routes = map[string]permission{
	"POST /v1/metrics": send,
	"POST /v1/logs":    send,
	"POST /v1/traces":  send,

	"GET /metrics": scrape,

	"GET /{$}":                 view,
	"GET /alerts":              view,
	"GET /assets/{file}":       view,
	"GET /breakdown":           view,
	"GET /budgets":             view,
	"GET /calls":               view,
	"GET /conversation":        view,
	"GET /conversations":       view,
	"GET /d/{uid}":             view,
	"GET /docs":                view,
	"GET /docs/{$}":            view,
	"GET /docs/{page}":         view,
	"GET /findings":            view,
	"GET /runbooks":            view,
	"GET /ui/dashboards/{uid}": view,
	"GET /ui/status":           view,

	// Prometheus's query API takes its parameters by POST too.
	"GET /api/v1/alerts":               view,
	"POST /api/v1/alerts":              view,
	"GET /api/v1/label/{name}/values":  view,
	"POST /api/v1/label/{name}/values": view,
	"GET /api/v1/labels":               view,
	"POST /api/v1/labels":              view,
	"GET /api/v1/query":                view,
	"POST /api/v1/query":               view,
	"GET /api/v1/query_range":          view,
	"POST /api/v1/query_range":         view,

	"GET /api/v1/alerts/history": view,
	"GET /api/v1/budgets":        view,
	"GET /api/v1/calls":          view,
	"GET /api/v1/calls/explain":  view,
	"GET /api/v1/calls/fields":   view,
	"GET /api/v1/calls/totals":   view,
	"GET /api/v1/findings":       view,
	"GET /api/v1/silences":       view,

	"GET /api/v1/backup":           administer,
	"POST /api/v1/calls/erase":     administer,
	"POST /api/v1/silences":        administer,
	"DELETE /api/v1/silences/{id}": administer,
	"POST /ui/incidents/{name}":    administer,
}

// matcher reads a path as the server's own mux will.
var matcher = sync.OnceValue(func() *http.ServeMux {
	mux := http.NewServeMux()
	for pattern := range routes {
		mux.Handle(pattern, http.NotFoundHandler())
	}
	return mux
})

func neededFor(r *http.Request) permission {
	_, pattern := matcher().Handler(r)
	if needed, listed := routes[pattern]; listed {
		return needed
	}
	return administer
}
