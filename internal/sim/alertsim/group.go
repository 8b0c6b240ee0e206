package alertsim

import (
	"context"
	"errors"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/rules"
	"github.com/prometheus/prometheus/storage"

	"github.com/stopscope/stopscope/internal/summed"
)

// A Server runs a rule file in Prometheus's own rules package.
type Server struct {
	t testing.TB
	// Groups are in the order in which they are evaluated: the sums, the slow group, the alerts.
	Groups []*rules.Group
	due    []time.Time
}

// Storage is what rules need of a database.
type Storage interface {
	storage.Queryable
	storage.AppendableV2
}

// Load returns a server that reads and writes db.
func Load(t testing.TB, ruleFile []byte, db Storage) *Server {
	t.Helper()
	path := filepath.Join(t.TempDir(), "rules.yaml")
	written := os.WriteFile(path, ruleFile, 0o600)
	groups, errs := rules.NewManager(&rules.ManagerOptions{
		QueryFunc: rules.EngineQueryFunc(newEngine(), db), Queryable: db, AppendableV2: db,
		Parser: parser.NewParser(parser.Options{}), ExternalURL: &url.URL{}, Logger: slog.Default(),
		NotifyFunc: func(context.Context, string, ...*rules.Alert) {},
	}).LoadGroups(tick, labels.EmptyLabels(), "", nil, false, path)
	if err := errors.Join(append(errs, written)...); err != nil {
		t.Fatal(err)
	}
	s := &Server{t: t, due: make([]time.Time, len(groups))}
	for _, name := range []string{summed.RuleGroup, "stopscope-slow", "stopscope"} {
		s.Groups = append(s.Groups, groups[rules.GroupKey(path, name)])
	}
	for _, rule := range s.AlertingRules() {
		rule.SetRestored(true) // Until then a rule does not write ALERTS.
	}
	return s
}

// Evaluate runs the groups that are due.
func (s *Server) Evaluate(at time.Time) {
	s.t.Helper()
	for i, group := range s.Groups {
		if at.Before(s.due[i]) {
			continue
		}
		s.due[i] = at.Add(group.Interval())
		group.Eval(s.t.Context(), at)
		for _, rule := range group.Rules() {
			if err := rule.LastError(); err != nil {
				s.t.Fatalf("%s: %v", rule.Name(), err)
			}
		}
	}
}

// AlertingRules lists those of every group.
func (s *Server) AlertingRules() (all []*rules.AlertingRule) {
	for _, group := range s.Groups {
		all = append(all, group.AlertingRules()...)
	}
	return all
}
