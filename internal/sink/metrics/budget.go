package metrics

import (
	"fmt"
	"slices"
	"sync"

	"github.com/stopscope/stopscope/internal/call"
)

const (
	// maxGroups bounds the memory of all the jobs in a process, at about 20 series a group.
	maxGroups = 2500
	// seriesPerGroup is a group's share of the largest metric, tokens.
	seriesPerGroup = 5
)

// A Budget gives up declared labels before their series can fill a metric, or the memory.
//
// It counts groups: a job's combinations of label values, times its models. That product passes the limit
// long before the series exist, which matters because a series lives as long as its process. A label goes for
// every call and on every metric at once. If only new series lost it, errors, which are rare, would land
// under "other" while their successes kept their names.
//
// The zero value is ready. A nil Budget gives up nothing.
type Budget struct {
	mu     sync.Mutex
	jobs   map[*Counter]*usage
	groups int
	// widest has, by label, the most values that any job has given it. One job's first calls are too few to judge by.
	widest map[string]int
}

// usage is one job's.
type usage struct {
	combinations map[string][]call.Label
	models       map[string]bool
}

// groups is 0 if no label multiplies the job's series.
func (u *usage) groups() int {
	if len(u.combinations) < 2 {
		return 0
	}
	return len(u.combinations) * len(u.models)
}

// add leaves out the labels that have been given up.
func (u *usage) add(labels []call.Label, givenUp []string) {
	kept := slices.DeleteFunc(slices.Clone(labels), func(l call.Label) bool { return slices.Contains(givenUp, l.Name) })
	u.combinations[fmt.Sprintf("%q", kept)] = kept
}

// admit hears of each new series of requests.
func (b *Budget) admit(c *Counter, labels []call.Label, model string) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.jobs == nil {
		b.jobs, b.widest = map[*Counter]*usage{}, map[string]int{}
	}
	u := b.jobs[c]
	if u == nil {
		u = &usage{combinations: map[string][]call.Label{}, models: map[string]bool{}}
		b.jobs[c] = u
	}
	b.groups -= u.groups()
	u.models[model] = true
	u.add(labels, c.givenUp())
	b.groups += u.groups()
	for _, l := range labels {
		b.widest[l.Name] = max(b.widest[l.Name], c.userLabel(l.Name).values.size())
	}

	for u.groups()*seriesPerGroup > c.room {
		b.giveUpLabel(c)
	}
	for b.groups > maxGroups {
		largest := c
		for job, u := range b.jobs {
			if u.groups() > b.jobs[largest].groups() {
				largest = job
			}
		}
		b.giveUpLabel(largest)
	}
}

// giveUpLabel takes from a job the label with the most values or, of two with about as many, the one that was declared later.
// Early on, chance decides which of two equal labels has shown all its values.
func (b *Budget) giveUpLabel(c *Counter) {
	u, most := b.jobs[c], 0
	for _, labels := range u.combinations {
		for _, l := range labels {
			most = max(most, b.widest[l.Name])
		}
	}
	widest, place := "", -1
	for _, labels := range u.combinations {
		for i, l := range labels {
			if aboutAsMany := 5*b.widest[l.Name] >= 4*most; aboutAsMany && i > place {
				widest, place = l.Name, i
			}
		}
	}
	lost := append(slices.Clone(c.givenUp()), widest)
	if c.lost.Store(&lost); c.config.OnGiveUp != nil {
		c.config.OnGiveUp(lost)
	}

	b.groups -= u.groups()
	before := u.combinations
	u.combinations = map[string][]call.Label{}
	for _, labels := range before {
		u.add(labels, lost)
	}
	b.groups += u.groups()
}

// Release gives back a job's share, once it counts no more.
func (c *Counter) Release() {
	b := c.config.Budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if u := b.jobs[c]; u != nil {
		b.groups -= u.groups()
		delete(b.jobs, c)
	}
}
