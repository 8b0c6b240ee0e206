package findings

import (
	"context"
	"maps"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

// A row is the totals of the calls that ended alike, and followed their parents alike.
type row struct {
	*calllog.Row
	job, version, provider, model              string
	stopReason, anomaly, fallback, fallbackVia string
	link, after, parentModel                   string
	cacheMiss, mistake                         string
	linked                                     bool
}

// rowFields are those that the log keeps totals by.
var rowFields = []string{
	"job", "version", "provider", "model", "stop_reason", "anomaly", "fallback", "fallback_via",
	"link", "after", "parent_model", "cache_miss", "mistake", "linked", "operation",
}

func rowOf(totals *calllog.Row) *row {
	v := totals.Values
	r := &row{totals, v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7], v[8], v[9], v[10], v[11], v[12], v[13] == "true"}
	if v[14] == call.OpCacheWarm {
		r.stopReason = "" // It asked for no answer.
	}
	return r
}

func readRows(ctx context.Context, log calllog.Reader, s calllog.Selection) (rows []*row, _ calllog.Coverage, err error) {
	table, err := log.Totals(ctx, s, rowFields)
	if err == nil && table.Coverage.Folded {
		table, err = totalsJobByJob(ctx, log, s)
	}
	for i := range table.Rows {
		rows = append(rows, rowOf(&table.Rows[i]))
	}
	return rows, table.Coverage, err
}

// totalsJobByJob is for a fleet with more rows than one answer holds.
func totalsJobByJob(ctx context.Context, log calllog.Reader, s calllog.Selection) (calllog.Table, error) {
	jobs, err := log.Totals(ctx, s, []string{"job"})
	all, filters := calllog.Table{Coverage: jobs.Coverage}, map[string][]string{}
	maps.Copy(filters, s.Filters)
	s.Filters = filters
	for i := 0; i < len(jobs.Rows) && err == nil; i++ {
		var one calllog.Table
		filters["job"] = jobs.Rows[i].Values
		one, err = log.Totals(ctx, s, rowFields)
		all.Rows, all.Coverage.Folded = append(all.Rows, one.Rows...), all.Coverage.Folded || one.Coverage.Folded
	}
	return all, err
}
