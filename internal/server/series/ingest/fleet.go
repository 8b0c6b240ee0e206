package ingest

import (
	"context"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/server/host/limits"
)

const (
	// A process that began this long before its first sample here has totals from before the history.
	newFor = limits.MaxBehind
	// A silent process is forgotten when its series have left tsdb's memory, and a pooled one once no resend is possible.
	forgetAfter       = 3 * time.Hour
	forgetPooledAfter = newFor + limits.MaxAhead
)

// A fleet is what is remembered of the processes that send Stopscope's metrics.
type fleet struct {
	jobs      map[string]*job
	processes map[processID]*process
	// own holds the ids that this process writes under.
	own map[processID]bool
	// weight is the senders' use of their quota.
	weight float64
	// pool is the instance that pooled processes share. It is new at each start, so its counters never reset.
	pool string
	// sealed is the last time at which no increase may be written, since it may have been rolled up.
	sealed int64
	// rolledUp is the end of the last period that upkeep has dealt with.
	rolledUp int64
	// clock is the time of the last sample of [summed.Clock].
	clock int64
}

func newFleet(start time.Time) *fleet {
	return &fleet{
		jobs: map[string]*job{}, processes: map[processID]*process{}, own: map[processID]bool{},
		pool: "pool-" + strconv.FormatInt(start.UnixMilli(), 36), sealed: start.UnixMilli() - 1,
	}
}

type job struct {
	processes int
	weight    float64
	rate      minuteCount
	// shared has the job's summed and pooled series, by the hash of their labels.
	shared map[uint64]*sharedSeries
}

type processID struct{ job, instance string }

// anyJob lets a random instance id be known again under a job that a Collector has renamed.
func (id processID) anyJob() processID {
	if strings.HasPrefix(id.instance, catalog.RandomInstance) {
		id.job = ""
	}
	return id
}

type process struct {
	id     processID
	job    *job
	pooled bool
	// joinedLate is set if its first totals are not news. They came at metAt.
	joinedLate bool
	metAt      int64
	heardAt    time.Time
	weight     float64
	// readings has each series' last sample, by the hash of its labels.
	readings map[uint64]reading
}

type reading struct {
	t int64
	v float64
	// admitted is false for one that was recalled from the history, and has had no sample since.
	admitted  bool
	sum, pool *sharedSeries
}

func (f *fleet) charge(j *job, weight float64) {
	j.weight += weight
	f.weight += weight
}

// meet remembers a process, starting from the last samples that the history has of it.
func (f *fleet) meet(id processID, first sample, known []sample, isSender bool, quota Quota) *process {
	j := f.jobs[id.job]
	if j == nil {
		j = &job{shared: map[uint64]*sharedSeries{}}
		f.jobs[id.job] = j
	}
	p := &process{id: id, job: j, readings: map[uint64]reading{}}
	stored := false
	for _, s := range known {
		p.readings[s.labels.Hash()] = reading{t: s.t, v: s.v}
		stored = stored || !catalogued[s.labels.Get(model.MetricNameLabel)].neverPooled
	}
	// If only what is never pooled was stored, its counters were pooled, and their last values are gone.
	p.joinedLate = isSender && !stored && (len(known) > 0 || first.start > 0 && first.t-first.start > newFor.Milliseconds())
	p.pooled = isSender && !stored && quota.pools(j.weight, f.weight)
	j.processes++
	f.processes[id] = p
	return p
}

// forget frees what the processes hold of the quota.
func (f *fleet) forget(processes ...*process) {
	for _, p := range processes {
		if f.processes[p.id] != p {
			continue
		}
		delete(f.processes, p.id)
		f.charge(p.job, -p.weight)
		for _, r := range p.readings {
			f.leave(p, r.sum)
			f.leave(p, r.pool)
		}
		if p.job.processes--; p.job.processes == 0 {
			delete(f.jobs, p.id.job)
		}
	}
}

func (f *fleet) forgetSilent(now time.Time) {
	for _, p := range f.processes {
		if silence := now.Sub(p.heardAt); silence > forgetAfter || p.pooled && silence > forgetPooledAfter {
			f.forget(p)
		}
	}
}

// lastSamples finds where a process's counters stood before this one's restart, or before a long silence.
func lastSamples(ctx context.Context, db storage.Queryable, id processID, first sample) (last []sample, err error) {
	for _, back := range []time.Duration{10 * time.Minute, 3 * time.Hour, 24 * time.Hour, 7 * 24 * time.Hour} {
		since := first.t - back.Milliseconds()
		if last, err = lastSince(ctx, db, id, since); err != nil || len(last) > 0 || since < first.start {
			break
		}
	}
	return last, err
}

func lastSince(ctx context.Context, db storage.Queryable, id processID, since int64) (last []sample, err error) {
	q, err := db.Querier(since, math.MaxInt64)
	if err != nil {
		return nil, err
	}
	defer q.Close()
	set := q.Select(ctx, false, nil,
		labels.MustNewMatcher(labels.MatchEqual, model.JobLabel, id.job), labels.MustNewMatcher(labels.MatchEqual, model.InstanceLabel, id.instance), isCatalogued)
	var samples chunkenc.Iterator
	for set.Next() {
		s := sample{labels: set.At().Labels()}
		for samples = set.At().Iterator(samples); samples.Next() != chunkenc.ValNone; {
			if t, v := samples.At(); !math.IsNaN(v) {
				s.t, s.v = t, v
			}
		}
		if err := samples.Err(); err != nil {
			return nil, err
		}
		last = append(last, s)
	}
	return last, set.Err()
}
