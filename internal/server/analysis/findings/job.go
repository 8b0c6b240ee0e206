package findings

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

// A job is the totals of one service.
type job struct {
	name string
	calllog.Row
	// releases are in the order of their first calls.
	releases []*release
}

type release struct {
	version string
	first   time.Time
	rows    []*row
}

func newJob(name string, rows []*row) *job {
	j, byVersion := &job{name: name}, map[string]*release{}
	for _, r := range rows {
		j.Add(r.Row)
		if byVersion[r.version] == nil {
			byVersion[r.version] = &release{version: r.version, first: r.First}
		}
		of := byVersion[r.version]
		if of.rows = append(of.rows, r); r.First.Before(of.first) {
			of.first = r.First
		}
	}
	j.releases = slices.SortedFunc(maps.Values(byVersion), func(a, b *release) int {
		return cmp.Or(a.first.Compare(b.first), cmp.Compare(a.version, b.version))
	})
	return j
}

// A tally counts one kind of finding.
type tally struct {
	// hits are the calls that have it, but for the number that were followed up.
	hits, followed int64
	// eligible are the calls that could have had it, which go by a noun. Turns are those of them that
	// continue another, and openings the hits with no parent.
	eligible, turns, openings int64
	noun                      string

	usd      float64
	unpriced bool
	// written counts the hits' tokens that were cached for five minutes.
	written int64
	first   time.Time
}

func (t *tally) countHit(r *row, usd float64) {
	if t.hits == 0 || r.First.Before(t.first) {
		t.first = r.First
	}
	t.hits, t.usd, t.written = t.hits+r.Calls, t.usd+usd, t.written+r.Tokens[call.CacheWrite5m]
	t.unpriced = t.unpriced || r.UnpricedTokens > 0
}

func (t *tally) countUnfollowed(noun string, r *row, needsFollowUp, followsUp bool) {
	if t.noun = noun; r.linked && needsFollowUp {
		t.countHit(r, r.CostUSD)
		t.eligible += r.Calls
	}
	if followsUp {
		t.followed += r.Calls
	}
}

func (t *tally) harmed() int64 { return max(0, t.hits-t.followed) }

func (j *job) faults() (found []Finding) {
	for i := range kinds {
		k, all, byRelease := &kinds[i], tally{}, make([]tally, len(j.releases))
		for i, release := range j.releases {
			for _, r := range release.rows {
				k.count(&all, r)
				k.count(&byRelease[i], r)
			}
		}
		if all.harmed() > 0 && k.matters(&all, j) {
			found = append(found, j.describe(k, &all, byRelease))
		}
	}
	return found
}

func (j *job) describe(k *kind, all *tally, byRelease []tally) Finding {
	f := Finding{
		Kind: k.name, Group: k.group, Title: k.title, Fix: k.fix, Filters: k.filters,
		Calls: all.harmed(), USD: call.RoundRate(all.usd * float64(all.harmed()) / float64(all.hits)),
	}
	noun, eligible := cmp.Or(all.noun, "calls"), func(t *tally) float64 { return float64(t.eligible) }
	if all.turns > 0 && 2*all.openings < all.hits {
		noun, eligible = "turns", func(t *tally) float64 { return float64(t.turns) }
	}

	// A release has it if its share is at least half the range's, so a stray call in an earlier one is no beginning.
	first, last, harmed, among := -1, 0, 0.0, 0.0
	for i := range byRelease {
		if t := &byRelease[i]; t.harmed() > 0 && 2*float64(t.harmed())*eligible(all) >= float64(all.harmed())*eligible(t) {
			if last, harmed, among = i, harmed+float64(t.harmed()), among+eligible(t); first < 0 {
				first = i
			}
		}
	}
	f.Share, f.Version, f.Since = harmed/among, j.releases[first].version, byRelease[first].first.UTC()

	where := fmt.Sprintf("%s of its %s", percent(f.Share), noun)
	if f.Version != "" && first > 0 {
		where += " since " + f.Version
	} else if f.Version != "" {
		where += " since " + f.Version + " or earlier"
	}
	f.Summary = fmt.Sprintf("%s %s. %s", jobName(j.name), fmt.Sprintf(k.does, where), harm(f, all.unpriced))
	if newest := len(byRelease) - 1; last < newest && byRelease[newest].harmed() == 0 &&
		f.Share*eligible(&byRelease[newest]) >= expectedToTell && j.releases[newest].version != "" {
		f.Summary += fmt.Sprintf(" It has not happened in %s.", j.releases[newest].version)
	}
	return f
}

// expectedToTell is how many hits a release must have been due, for none to mean that it is fixed.
const expectedToTell = 10
