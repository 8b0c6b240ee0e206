package app

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	toolkit "github.com/prometheus/exporter-toolkit/web"
	"github.com/rs/zerolog"
	"go.yaml.in/yaml/v3"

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
}

type site struct {
	WebConfig
	listener net.Listener
	server   *http.Server
	url      string
	// authenticated is set when there is a way to tell who is asking.
	encrypted, authenticated bool
	hosts                    []string
}

func openSite(config WebConfig) (*site, error) {
	s := &site{WebConfig: config}
	listenHost, _, _ := net.SplitHostPort(config.ListenAddress)
	s.hosts = append([]string{listenHost}, config.AllowedHosts...)
	if config.ExternalURL != "" {
		u, err := url.Parse(config.ExternalURL)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
			return nil, errors.New("--web.external-url: want an http or https URL")
		}
		s.hosts = append(s.hosts, u.Hostname())
	}
	var err error
	if s.encrypted, s.authenticated, err = readProtection(config.ConfigFile); err != nil {
		return nil, fmt.Errorf("--web.config.file: %s", strings.Join(strings.Fields(err.Error()), " "))
	}
	if s.listener, err = listen("--web.listen-address", config.ListenAddress); err != nil {
		return nil, err
	}
	s.url = "http://" + reachableAt(s.listener.Addr())
	if s.encrypted {
		s.url = "https://" + reachableAt(s.listener.Addr())
	}
	return s, nil
}

// readProtection checks a web configuration, and reports what it turns on.
func readProtection(path string) (encrypted, authenticated bool, err error) {
	if path == "" {
		return false, false, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return false, false, err
	}
	if err := toolkit.Validate(path); err != nil {
		return false, false, yamlfile.WithLikelyCause(err, text)
	}
	var file struct {
		TLS struct {
			Cert       string `yaml:"cert"`
			CertFile   string `yaml:"cert_file"`
			ClientAuth string `yaml:"client_auth_type"`
		} `yaml:"tls_server_config"`
		Users map[string]string `yaml:"basic_auth_users"`
	}
	err = yaml.Unmarshal(text, &file)
	return cmp.Or(file.TLS.Cert, file.TLS.CertFile) != "", len(file.Users) > 0 || file.TLS.ClientAuth == "RequireAndVerifyClientCert", err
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
	mux.Handle("/", sameSiteOnly(s.hosts, content))
	s.server = newServer(mux, logger)

	if s.ConfigFile != "" && !s.encrypted && !s.authenticated {
		logger.Warn().Str("file", s.ConfigFile).Msg("--web.config.file turns on neither TLS nor authentication, so it protects nothing")
	}
	if protected := s.encrypted && s.authenticated; !protected && !isLoopback(s.listener.Addr()) {
		logger.Warn().Str("address", s.listener.Addr().String()).
			Msg("the UI and metrics are reachable from other machines without both TLS and authentication; see --web.config.file")
	}
	go func() {
		toolkitLog := slog.New(zerolog.NewSlogHandler(logger.Level(max(zerolog.WarnLevel, logger.GetLevel()))))
		err := toolkit.Serve(sockets.ForPage().Limit(s.server, s.listener), s.server, &toolkit.FlagConfig{WebConfigFile: &s.ConfigFile}, toolkitLog)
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
