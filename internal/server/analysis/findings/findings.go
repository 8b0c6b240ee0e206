// Package findings reads the call log for what is worth fixing, job by job, and for what followed each stop reason.
package findings

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/pricing"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

// defaultRange is read when a query gives no start.
const defaultRange = 7 * 24 * time.Hour

// A Report is the API's answer.
type Report struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// CostUSD is that of all the selected calls.
	CostUSD float64 `json:"cost_usd"`
	// Findings are in order of dollars, and then of calls.
	Findings  []Finding  `json:"findings"`
	FollowUps []FollowUp `json:"follow_ups"`
	// Unlinked counts the answers whose source could not tell what followed them.
	Unlinked int64            `json:"unlinked"`
	Coverage calllog.Coverage `json:"coverage"`
}

// A Finding is one thing to fix in one job.
type Finding struct {
	Job     string `json:"job"`
	Kind    string `json:"kind"`
	Group   string `json:"group"`
	Title   string `json:"title"`
	Summary string `json:"summary"`
	Fix     string `json:"fix"`

	Calls int64 `json:"calls"`
	// Share is of the calls that it could have hit, in the releases that have it.
	Share float64 `json:"share"`
	USD   float64 `json:"usd"`
	// Version is the first of those releases in the range, and Since its first such call.
	Version string    `json:"version"`
	Since   time.Time `json:"since"`

	Model   string `json:"model,omitempty"`
	Retires string `json:"retires,omitempty"`
	// Filters list the calls. Where nothing followed a call, they list all that ended as it did.
	Filters map[string][]string `json:"filters"`
}

// Find reports on the selected calls. By default they are those of the last week.
func Find(ctx context.Context, log calllog.Reader, s calllog.Selection, prices *pricing.Table, now time.Time) (*Report, error) {
	filters, err := filtersOf(s)
	if err != nil {
		return nil, err
	}
	if s.To.IsZero() {
		s.To = now
	}
	if s.From.IsZero() {
		s.From = s.To.Add(-defaultRange)
	}
	if !s.From.Before(s.To) {
		return nil, calllog.BadRequest("from must be before to")
	}
	rows, coverage, err := readRows(ctx, log, s)
	if err != nil {
		return nil, err
	}
	report := &Report{From: s.From.UTC(), To: s.To.UTC(), Findings: []Finding{}, FollowUps: followUps(rows), Coverage: coverage}
	jobs := map[string][]*row{}
	for _, r := range rows {
		jobs[r.job] = append(jobs[r.job], r)
		if report.CostUSD += r.CostUSD; r.stopReason != "" && !r.linked {
			report.Unlinked += r.Calls
		}
	}
	report.CostUSD = call.RoundRate(report.CostUSD)
	for name, rows := range jobs {
		for _, f := range append(newJob(name, rows).faults(), retirements(rows, prices, now)...) {
			own := f.Filters
			f.Job, f.Filters = name, maps.Clone(filters)
			maps.Copy(f.Filters, own)
			f.Filters["job"] = []string{name}
			report.Findings = append(report.Findings, f)
		}
	}
	slices.SortFunc(report.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(b.USD, a.USD), cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.Job, b.Job), cmp.Compare(a.Summary, b.Summary))
	})
	return report, nil
}

// callerFields stay the same along a conversation. A filter on any other would hide what followed a call.
var callerFields = []string{"job", "provider", "workspace", "key", "user", "session", "billing"}

// filtersOf writes a selection's filters as a query has them.
func filtersOf(s calllog.Selection) (map[string][]string, error) {
	all := map[string][]string{}
	for suffix, filters := range map[string]map[string][]string{"": s.Filters, "!": s.Except} {
		for name, values := range filters {
			if !slices.Contains(callerFields, name) && !strings.HasPrefix(name, call.LabelPrefix) {
				return nil, calllog.BadRequest(fmt.Sprintf("findings cannot be filtered by %.80q: want %s or a label", name, strings.Join(callerFields, ", ")))
			}
			all[name+suffix] = values
		}
	}
	return all, nil
}
