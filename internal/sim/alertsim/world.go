package alertsim

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
)

const (
	day = 24 * time.Hour
	// tick is the exporter's interval for both exports and evaluations.
	tick = 10 * time.Second
	// Neither keeps to the clock's round numbers. Each happens this long before its tick ends.
	exportLead, evaluationLead = 7 * time.Second, 3 * time.Second

	// dailySwing puts the traffic at 40% of its mean at midnight, and 160% at noon.
	dailySwing = 0.6
	// restartEvery is the mean time between a process's restarts.
	restartEvery = 12 * time.Hour
)

// An incident is what departs from healthy traffic for a time.
type incident struct {
	chances []chance
	// headroom, if set, is the mean share of the rate limit that is left.
	headroom float64
	// slower and longer, if set, multiply the time that answers take: for the same tokens, or for as many more.
	slower, longer float64
	// misses is the share of calls that find nothing in the cache, if that is above the usual.
	misses float64
	// instead replaces some fates.
	instead map[*fate]*fate
	// batch is read once, at the start.
	batch map[*fate]float64
	// collectorDown fails the scrapes of the Collector; jobDown ends every process.
	collectorDown, jobDown bool
}

type attempt struct {
	fate    *fate
	retries int
	took    time.Duration
	tokens  float64
}

// A world is one job of two processes, and a server that evaluates the rules on their metrics.
type world struct {
	*evaluator
	random    *rand.Rand
	perMinute float64
	processes []*process
	sums      *sums
	collector *series
	now       time.Duration
	// stretchOfQueries is the most that one query covers. A rule sees its own past only from earlier stretches.
	stretchOfQueries time.Duration
	// rough is nil unless the days are to be hard ones.
	rough *roughness
	// habits are fates that this job has beyond those of every job.
	habits []chance
	// misses is this tick's share of calls that find nothing in the cache.
	misses     float64
	lastAnswer time.Duration
	// onEnd, if set, sees each attempt as it ends.
	onEnd func(*fate)

	incident    incident
	incidentEnd time.Duration
	chances     []chance
}

func newWorld(ruleFile []byte, perMinute float64, seed uint64) (*world, error) {
	m := newMemory()
	e, err := newEvaluator(ruleFile, m)
	s := newSums(m)
	w := &world{
		evaluator: e, random: rand.New(rand.NewPCG(seed, math.Float64bits(perMinute))), perMinute: perMinute, stretchOfQueries: 12 * time.Hour,
		processes: []*process{newProcess(m, s, false), newProcess(m, s, true)}, sums: s,
		collector: m.series(labels.FromStrings(model.MetricNameLabel, "up", "job", "otel-collector")),
	}
	w.begin(incident{}, 0)
	return w, err
}

// begin starts an incident that ends by itself.
func (w *world) begin(i incident, lasts time.Duration) {
	w.incident, w.incidentEnd = i, w.now+lasts
	w.chances = slices.Concat(strayErrors, i.chances)
	for f, items := range i.batch {
		w.processes[0].count(f, items)
	}
}

// run lets time pass, and evaluates the rules at each step of it.
func (w *world) run(ctx context.Context, length, step time.Duration) error {
	// longestLookBack is more than any rule reads.
	const longestLookBack = 8 * day
	for end := w.now + length; w.now < end; {
		from := w.now
		for w.now < min(from+w.stretchOfQueries, end) {
			w.tick()
		}
		if err := w.evaluate(ctx, span{from + step - evaluationLead, w.now - evaluationLead, step}); err != nil {
			return err
		}
		w.memory.forget(millis(w.now - longestLookBack))
	}
	return nil
}

func (w *world) happens(every time.Duration) bool {
	return w.random.Float64() < float64(tick)/float64(every)
}

func (w *world) tick() {
	if w.now == w.incidentEnd {
		w.begin(incident{}, 0)
	}
	w.now += tick
	at := w.now - exportLead
	w.rough.stir(w)
	w.misses = max(usualMisses, w.rough.coldCache(w.now))

	up := 1.0
	if w.incident.collectorDown {
		up = 0
	}
	w.collector.add(millis(at), up)

	for i, p := range w.processes {
		if w.incident.jobDown {
			p.miss(at)
			p.start()
			continue
		}
		w.call(p)
		switch {
		case w.rough.inGap(at), w.incident.collectorDown && !p.scraped:
			p.miss(at)
		case w.happens(restartEvery), w.rough.deploys(i, w.now):
			p.restart(at)
		default:
			p.export(at)
		}
	}
	w.sums.write(at)
}

func (w *world) rateAt(at time.Duration) float64 {
	return w.perMinute * w.rough.load(at) * (1 - dailySwing*math.Cos(2*math.Pi*float64(at%day)/float64(day)))
}

// call starts this tick's calls, which are a Poisson process, and ends the attempts that are due.
func (w *world) call(p *process) {
	expected := w.rateAt(w.now) * tick.Minutes() / float64(len(w.processes))
	for t := w.random.ExpFloat64(); t < expected; t += w.random.ExpFloat64() {
		w.attempt(p, w.draw(), 0)
	}

	this := int(w.now / tick)
	// A retry may end in this tick too, and lengthen the list.
	for i := 0; i < len(p.ending[this]); i++ {
		a := p.ending[this][i]
		p.inFlight--
		if p.count(a.fate, 1); a.fate.billed {
			w.bill(p, a)
		}
		if w.onEnd != nil {
			w.onEnd(a.fate)
		}
		switch {
		case a.retries == 2:
		case a.fate.retried:
			w.attempt(p, w.draw(), a.retries+1)
		case a.fate == insisted:
			w.attempt(p, insisted, a.retries+1)
		}
	}
	delete(p.ending, this)

	// A healthy job comes close to its limit now and then.
	left := w.random.Float64()
	if w.incident.headroom > 0 {
		left = 2 * w.random.Float64() * w.incident.headroom
	}
	p.values[rateLimit.index], p.values[rateLimitLeft.index] = 4000, math.Round(4000*left)
}

// draw keeps odd answers the same share of the answers, however many attempts fail.
func (w *world) draw() *fate {
	for _, chances := range [][]chance{w.chances, w.habits, oddAnswers, w.rough.chances()} {
		if len(chances) == 0 {
			continue
		}
		draw := w.random.Float64()
		for _, c := range chances {
			if draw -= c.share; draw < 0 {
				return c.fate
			}
		}
	}
	return answered
}

func (w *world) attempt(p *process, f *fate, retries int) {
	a := attempt{fate: cmp.Or(w.incident.instead[f], f), retries: retries}
	f = a.fate
	if a.took = time.Duration(w.random.ExpFloat64() * float64(f.lasts)); f.billed {
		a.took, a.tokens = w.stretch(a.took)
	}
	end := w.now + time.Duration(w.random.Float64()*float64(tick)) + a.took
	if f.hangs {
		end = w.incidentEnd + tick
	}
	p.inFlight++
	p.ending[int(end/tick)] = append(p.ending[int(end/tick)], a)
}
