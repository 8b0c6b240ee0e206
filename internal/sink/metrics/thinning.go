package metrics

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
)

// The OTel SDK strips every label from a metric's series past its limit, which would hide a
// spend limit. So labels are given up here first. The user's labels and the workspace go one
// at a time, for every call and on every metric at once. If only new series lost them,
// errors, which are rare, would land under "other" while their successes kept their names.

const (
	// DefaultSeriesLimit is the OTel SDK's limit for one metric.
	DefaultSeriesLimit = 2000
	// RaisedSeriesLimit is the limit on a MeterProvider that Stopscope builds.
	RaisedSeriesLimit = 50_000

	// maxCombinations of label values are reached long before their series fill a metric.
	// Stopping there matters, since a series is exported for as long as the process lives.
	maxCombinations = 1000
	// maxSeriesInProcess bounds the memory of many jobs together.
	maxSeriesInProcess = 300_000
)

// How full a metric may get, in thousandths of the limit, before it loses something.
const (
	withAllLabels    = 600
	withOneLabel     = 800
	withAnyModel     = 875
	withListedModels = 950
)

// A thinner decides which labels are given up.
type thinner struct {
	recorder *Recorder
	limit    int
	// inProcess counts the series of all the recorders that share it, and held those of this one.
	inProcess *atomic.Int64
	held      atomic.Int64
	// combinations counts the origins seen since a label was last given up.
	combinations atomic.Int64
	lost         atomic.Pointer[[]string]

	mu sync.Mutex
	// next is the size of a metric at which another label goes, if there are several.
	next int
}

func (t *thinner) room(thousandths int) int { return t.limit * thousandths / 1000 }

func (t *thinner) givenUp() []string {
	if lost := t.lost.Load(); lost != nil {
		return *lost
	}
	return nil
}

// grew hears of each new series, and gives up labels if the metric is getting full.
func (t *thinner) grew(s *seriesSet, size int) {
	t.held.Add(1)
	crowded := t.inProcess.Add(1) > maxSeriesInProcess && size >= DefaultSeriesLimit
	if !s.metric.UserLabels {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	last := t.room(withOneLabel)
	t.next = cmp.Or(t.next, t.room(withAllLabels))
	full := size >= last || crowded
	if !full && size < t.next && t.combinations.Load() <= maxCombinations {
		return
	}
	kept, lost := t.varied(s), slices.Clone(t.givenUp())
	if len(kept) == 0 || len(kept) == 1 && !full {
		return
	}
	// Keeping a label that must go soon would use up the room of the ones that can stay.
	for fits := false; !fits; fits = len(kept) <= 1 || s.sizeWith(kept) <= last-size {
		lost, kept = append(lost, kept[0]), kept[1:]
	}
	t.next = max(t.next, (size+last)/2)
	t.combinations.Store(0)
	t.lost.Store(&lost)
}

// varied names the labels of a metric that could be given up to some effect, the one with the most values first.
func (t *thinner) varied(s *seriesSet) []string {
	r, counts := t.recorder, map[string]int{}
	if slices.Contains(s.metric.Labels, catalog.Workspace) {
		counts[catalog.Workspace.Name] = r.workspace.values.size()
	}
	r.origins.mu.RLock()
	for name, l := range r.origins.userLabels {
		counts[name] = l.values.size()
	}
	r.origins.mu.RUnlock()
	var names []string
	for name, count := range counts {
		if count > 1 && !slices.Contains(t.givenUp(), name) {
			names = append(names, name)
		}
	}
	// Of two with as many values, the one that was declared later goes first.
	slices.SortFunc(names, func(a, b string) int {
		return cmp.Or(counts[b]-counts[a], r.declaredAt(b)-r.declaredAt(a), cmp.Compare(a, b))
	})
	return names
}

// declaredAt is the furthest place that a label has among those of one call, or -1.
func (r *Recorder) declaredAt(name string) int {
	r.origins.mu.RLock()
	defer r.origins.mu.RUnlock()
	place := -1
	for _, o := range r.origins.byKey {
		place = max(place, slices.IndexFunc(o.user, func(l call.Label) bool { return l.Name == name }))
	}
	return place
}

// sizeWith estimates how many series the metric would grow to with only these of the labels that can be given up.
func (s *seriesSet) sizeWith(kept []string) int {
	workspaceAt := slices.Index(s.ownLabels, catalog.Workspace)
	combinations, rest := map[string]bool{}, map[seriesKey]bool{}
	s.mu.RLock()
	defer s.mu.RUnlock()
	for key := range s.byKey {
		combination, caller := "", call.Caller{Labels: key.origin.user}
		for _, name := range kept {
			combination += caller.Label(name) + "\n"
		}
		if workspaceAt >= 0 {
			if slices.Contains(kept, catalog.Workspace.Name) {
				combination += key.values[workspaceAt]
			}
			key.values[workspaceAt] = ""
		}
		key.origin = key.origin.bare
		combinations[combination], rest[key] = true, true
	}
	return len(combinations) * len(rest)
}

// Release gives back the recorder's share of the process's series. Call it once its MeterProvider is shut down.
func (r *Recorder) Release() { r.thinner.inProcess.Add(-r.thinner.held.Swap(0)) }
