package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	toolkit "github.com/prometheus/exporter-toolkit/web"
	"github.com/rs/zerolog"
	"go.yaml.in/yaml/v3"

	"github.com/stopscope/stopscope/internal/server/access"
	"github.com/stopscope/stopscope/internal/server/config"
	"github.com/stopscope/stopscope/internal/server/host/sockets"
	"github.com/stopscope/stopscope/internal/yamlfile"
)

// WebConfig describes the listener for the UI, the metrics and the query API.
type WebConfig struct {
	ListenAddress string
	// ConfigFile is a Prometheus web configuration, for TLS and authentication.
	ConfigFile string
	// ExternalURL is the UI's address as others reach it.
	ExternalURL  string
	AllowedHosts []string
	// RoutePrefix defaults to the path of ExternalURL.
	RoutePrefix string
	// AnonymousRole is given to everyone. What is no role gives nothing.
	AnonymousRole access.Role
	// TraceURL has {trace_id} in it, or is empty.
	TraceURL string
}

var traceTemplate = regexp.MustCompile(`^https?://\S+\{trace_id\}`)

type site struct {
	WebConfig
	listener net.Listener
	server   *http.Server
	url      string
	gate     *access.Gate
	protection
	hosts []string
}

// A protection is what a web configuration turns on.
type protection struct{ encrypted, passwords bool }

func openSite(web WebConfig, file *config.Live, logger zerolog.Logger) (*site, error) {
	s := &site{WebConfig: web}
	listenHost, _, _ := net.SplitHostPort(web.ListenAddress)
	s.hosts = append([]string{listenHost}, web.AllowedHosts...)
	if web.ExternalURL != "" {
		u, err := url.Parse(web.ExternalURL)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
			return nil, errors.New("--web.external-url: want an http or https URL")
		}
		s.hosts = append(s.hosts, u.Hostname())
		s.RoutePrefix = cmp.Or(web.RoutePrefix, u.Path)
	}
	if web.TraceURL != "" && !traceTemplate.MatchString(web.TraceURL) {
		return nil, errors.New("--web.trace-url: want an http or https URL with {trace_id} in it")
	}
	var err error
	if s.RoutePrefix, err = cleanPrefix(s.RoutePrefix); err != nil {
		return nil, err
	}
	if s.protection, err = readProtection(web.ConfigFile); err != nil {
		return nil, fmt.Errorf("--web.config.file: %s", strings.Join(strings.Fields(err.Error()), " "))
	}
	if err := s.openGate(file, logger); err != nil {
		return nil, err
	}
	if s.listener, err = listen("--web.listen-address", web.ListenAddress); err != nil {
		return nil, err
	}
	s.url = "http://" + reachableAt(s.listener.Addr())
	if s.encrypted {
		s.url = "https://" + reachableAt(s.listener.Addr())
	}
	s.url += s.RoutePrefix
	return s, nil
}

// openGate keeps the gate in step with the configuration file.
func (s *site) openGate(file *config.Live, logger zerolog.Logger) error {
	s.gate = &access.Gate{Log: logger, HasPasswords: func() bool {
		now, _ := parseProtection(s.ConfigFile) // The toolkit too reads the file at each request.
		return now.passwords
	}}
	if s.AnonymousRole.Valid() {
		s.gate.Anonymous = s.AnonymousRole
	}
	return file.Subscribe(func(file *config.File) (func(), error) {
		return func() {
			s.gate.SetPolicy(file.Access)
			if file.Access != nil && s.AnonymousRole == access.Admin {
				logger.Warn().Msg("--web.anonymous-role=admin lets everyone in, so the access section protects nothing")
			}
		}, nil
	})
}

// readProtection checks a web configuration, and reports what it turns on.
func readProtection(path string) (protection, error) {
	if err := toolkit.Validate(path); err != nil {
		text, _ := os.ReadFile(path)
		return protection{}, yamlfile.WithLikelyCause(err, text)
	}
	return parseProtection(path)
}

func parseProtection(path string) (protection, error) {
	if path == "" {
		return protection{}, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return protection{}, err
	}
	var file struct {
		TLS struct {
			Cert     string `yaml:"cert"`
			CertFile string `yaml:"cert_file"`
		} `yaml:"tls_server_config"`
		Users map[string]string `yaml:"basic_auth_users"`
	}
	err = yaml.Unmarshal(text, &file)
	return protection{encrypted: cmp.Or(file.TLS.Cert, file.TLS.CertFile) != "", passwords: len(file.Users) > 0}, err
}

func (s *site) serve(content http.Handler, ready *atomic.Bool, logger zerolog.Logger) {
	// The probes say nothing private, and come under whatever name the prober uses.
	mux := http.NewServeMux()
	mux.HandleFunc("GET /-/healthy", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "healthy\n") })
	mux.HandleFunc("GET /-/ready", func(w http.ResponseWriter, _ *http.Request) {
		if !ready.Load() {
			http.Error(w, "starting or stopping", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ready\n")
	})
	mux.Handle("/", sameSiteOnly(s.hosts, s.gate.Guard(content)))
	routes := under(s.RoutePrefix, mux)
	s.server = newServer(routes, logger)
	// The toolkit puts its password check around the handler just before it serves, and this is the one hook after that.
	s.server.BaseContext = func(net.Listener) context.Context {
		s.server.Handler = s.gate.Bypass(s.server.Handler, routes)
		return context.Background()
	}

	if s.ConfigFile != "" && s.protection == (protection{}) {
		logger.Warn().Str("file", s.ConfigFile).Msg("--web.config.file turns on neither TLS nor authentication, so it protects nothing")
	}
	if !s.encrypted && !isLoopback(s.listener.Addr()) {
		logger.Warn().Str("address", s.listener.Addr().String()).
			Msg("the UI and metrics are reachable from other machines without TLS, so tokens and passwords cross that network unencrypted; see --web.config.file")
	}
	go func() {
		toolkitLog := slog.New(zerolog.NewSlogHandler(logger.Level(max(zerolog.WarnLevel, logger.GetLevel()))))
		err := toolkit.Serve(sockets.ForWeb().Limit(s.server, s.listener), s.server, &toolkit.FlagConfig{WebConfigFile: &s.ConfigFile}, toolkitLog)
		if !errors.Is(err, http.ErrServerClosed) {
			logger.Error().Err(err).Msg("the UI and metrics are no longer served")
		}
	}()
}

func (s *site) close() error {
	if s.server != nil {
		return s.server.Close()
	}
	return s.listener.Close()
}

// newServer limits only the time for headers: a stream may last as long as it likes.
func newServer(handler http.Handler, logger zerolog.Logger) *http.Server {
	sampled := logger.Sample(&zerolog.BurstSampler{Burst: 5, Period: 10 * time.Second})
	return &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 30 * time.Second,
		// Longer than clients keep a connection, so that they never pick one that is being closed.
		IdleTimeout: 15 * time.Minute,
		ErrorLog:    log.New(sampled.With().Str(zerolog.LevelFieldName, zerolog.LevelWarnValue).Logger(), "", 0),
	}
}
