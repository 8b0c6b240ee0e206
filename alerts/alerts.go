// Package alerts generates Stopscope's Prometheus rules. The exporter evaluates
// the same file that Prometheus or Mimir gets, so each alert is defined once.
package alerts

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/stopscope/stopscope/internal/alertdef"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/promq"
	"github.com/stopscope/stopscope/internal/threshold"
)

// Config adapts the rules to one installation. Start from [DefaultConfig].
// Shares are fractions: 0.05 is 5%.
type Config struct {
	Objective          float64  `name:"alert.objective" default:"0.99" help:"Share of requests that should end without an infrastructure error."`
	ClientErrorShare   float64  `name:"alert.client-error-share" default:"0.05" help:"Share of requests above which rate limits, auth failures or bad requests alert."`
	Headroom           float64  `name:"alert.headroom" default:"0.1" help:"Share of a rate limit that should stay unused."`
	RefusalSpikeFactor float64  `name:"alert.refusal-spike-factor" default:"3" help:"How many times its usual refusal rate a job must reach for a spike."`
	UnrescuedShare     float64  `name:"alert.unrescued-share" default:"0.02" help:"Share of calls above which unrescued refusals alert."`
	BatchRefusalShare  float64  `name:"alert.batch-refusal-share" default:"0.05" help:"Share of batch items above which refusals alert."`
	TruncationShare    float64  `name:"alert.truncation-share" default:"0.05" help:"Share of answers above which cut-off ones alert."`
	BudgetShare        float64  `name:"alert.budget-share" default:"0.8" help:"Share of a budget at which it is at risk, whatever its forecast."`
	SurgeUSD           float64  `name:"alert.surge-usd" default:"10" help:"Dollars an hour below which a job's spending is never a surge."`
	DownJobs           string   `name:"alert.down-jobs" placeholder:"REGEXP" help:"Jobs that should always run. StopscopeDown fires when one has no instance left."`
	GroupBy            []string `name:"alert.group-by" placeholder:"LABEL" help:"Declared labels such as team, or provider, whose values each get their own alerts."`
	RunbookURL         string   `name:"alert.runbook-url" placeholder:"URL" help:"Address of the runbook page that alerts link to."`
	DashboardURL       string   `name:"alert.dashboard-url" placeholder:"URL" help:"Address of the Grafana, or the exporter's page, that alerts link to."`
	// Selector holds label matchers, such as env="prod", that are added to every query on Stopscope's metrics.
	Selector string `kong:"-"`
	// Overrides change thresholds for some calls. Each threshold comes from the first that matches and has it.
	Overrides []Override `kong:"-"`
}

// The addresses that compose.yaml publishes. They stand in for empty URLs.
const (
	defaultRunbookURL   = "http://localhost:4381/runbooks"
	defaultDashboardURL = "http://localhost:3000"
)

// DefaultConfig returns the settings of the committed rules.yaml.
func DefaultConfig() Config {
	return Config{
		Objective: 0.99, ClientErrorShare: 0.05, Headroom: 0.1,
		RefusalSpikeFactor: 3, UnrescuedShare: 0.02, BatchRefusalShare: 0.05, TruncationShare: 0.05,
		BudgetShare: 0.8, SurgeUSD: 10,
	}
}

const header = `# Written by "exporter generate". Change its flags rather than this file; see docs/alerts.md.
#
# stopscope       has the alerts, each below the series that it reads.
# stopscope-slow  has the windows of an hour or more, the baselines, and ClaudeSpendSurge.
# stopscope-sums  turns counters into stopscope:METRIC:increase, the events since the sample before.
#                 The other groups and the dashboards read only those.
#
# X:count5m is the number of events in 5 minutes, and is absent if there were none.
# X:share5m is that count over the job's requests ("exposed") or, for answers, over its completed calls.
# X:latch keeps the last news while there is none, so that an alert holds between sparse calls.
#
# StopscopeDown is here only with --alert.down-jobs.
`

// Rules returns a Prometheus rule file, or says which settings are wrong.
func Rules(cfg Config) ([]byte, error) {
	cfg.RunbookURL = cmp.Or(cfg.RunbookURL, defaultRunbookURL)
	cfg.DashboardURL = strings.TrimRight(cmp.Or(cfg.DashboardURL, defaultDashboardURL), "/")
	if err := cfg.check(); err != nil {
		return nil, err
	}
	selector, err := promq.ParseSelector(cfg.Selector)
	if err != nil {
		return nil, err
	}

	b := newBuilder(cfg, selector)
	for _, a := range alertdef.All {
		// Short jobs end by design, so none is watched unless it is named.
		if a != alertdef.Down || cfg.DownJobs != "" {
			b.alert(a)
		}
	}
	b.sumCounters()
	return b.file(header)
}

func (c Config) check() error {
	values := c.thresholds()
	values["budget_share"] = c.BudgetShare
	for _, name := range slices.Sorted(maps.Keys(values)) {
		value := values[name]
		if err := threshold.Check(name, value); err != nil {
			return fmt.Errorf("alert.%s is %v; %w", strings.ReplaceAll(name, "_", "-"), value, err)
		}
	}
	for i, o := range c.Overrides {
		if err := threshold.CheckOverride(o.Match, o.Thresholds); err != nil {
			return fmt.Errorf("alerts, entry %d: %w", i+1, err)
		}
	}
	if _, err := regexp.Compile(c.DownJobs); err != nil {
		return fmt.Errorf("alert.down-jobs: %w", err)
	}
	if err := threshold.CheckGroupable(slices.DeleteFunc(slices.Clone(c.GroupBy), isProvider)...); err != nil {
		return fmt.Errorf("alert.group-by: %w", err)
	}
	return cmp.Or(
		checkBaseURL("alert.runbook-url", c.RunbookURL, "#"),
		checkBaseURL("alert.dashboard-url", c.DashboardURL, "?#"),
	)
}

func isProvider(label string) bool { return label == catalog.Provider.Prom() }

// checkBaseURL refuses the characters that would break what is appended, and
// braces, which Prometheus would run as a template.
func checkBaseURL(flag, address, forbidden string) error {
	u, err := url.Parse(address)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" {
		return fmt.Errorf("%s must be an address that starts with http:// or https://", flag)
	}
	if i := strings.IndexAny(address, forbidden+"{} "); i >= 0 {
		return fmt.Errorf("%s must not contain %q", flag, address[i])
	}
	return nil
}
