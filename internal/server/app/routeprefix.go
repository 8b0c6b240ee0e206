package app

import (
	"errors"
	"net/http"
	"path"
	"regexp"
	"strings"
)

var plainPath = regexp.MustCompile(`^[\w./~@:+-]*$`)

// cleanPrefix gives "" for the root, and else a path with a slash before it and none after.
func cleanPrefix(prefix string) (string, error) {
	if !plainPath.MatchString(prefix) || strings.Contains(prefix, "://") {
		return "", errors.New("--web.route-prefix, which defaults to the path of --web.external-url: want a plain path, such as /stopscope")
	}
	return strings.TrimSuffix(path.Clean("/"+prefix), "/"), nil
}

// under serves everything below a prefix. The probes stay at the root too, so that a supervisor need not know it.
func under(prefix string, everything http.Handler) http.Handler {
	if prefix == "" {
		return everything
	}
	mux := http.NewServeMux()
	mux.Handle(prefix+"/", http.StripPrefix(prefix, everything))
	mux.Handle("/-/healthy", everything)
	mux.Handle("/-/ready", everything)
	mux.Handle("/{$}", http.RedirectHandler(prefix+"/", http.StatusFound))
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "Every route is under "+prefix+"/ (--web.route-prefix).", http.StatusNotFound)
	})
	return mux
}
