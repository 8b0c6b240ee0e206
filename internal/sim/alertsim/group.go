package alertsim

import (
	"context"
	"errors"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/rules"
	"github.com/prometheus/prometheus/storage"
)

// LoadGroup gives a rule file's one group to Prometheus's own rules package, which reads and writes db.
func LoadGroup(t testing.TB, ruleFile []byte, db storage.Storage) *rules.Group {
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
	group := groups[rules.GroupKey(path, "stopscope")]
	// Until then a rule does not write when its alerts began, which their summaries read.
	for _, rule := range group.AlertingRules() {
		rule.SetRestored(true)
	}
	return group
}
