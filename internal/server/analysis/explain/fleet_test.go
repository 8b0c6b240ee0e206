package explain

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"time"

	"github.com/stopscope/stopscope/internal/call"
)

// The simulated window is the last quarter of an hour.
var (
	dawn       = time.Date(2026, 11, 3, 13, 0, 0, 0, time.UTC)
	windowFrom = dawn.Add(45 * time.Minute)
	windowTo   = dawn.Add(time.Hour)
)

// A fleet is a company's traffic, made hard to explain. Its users are skewed and differ in how often they are refused.
// They call in sessions whose turns share their fate. Each has a key, a plan and a client, and each job its team,
// prompts and releases, some of which are being rolled out. Cost has a heavy tail.
type fleet struct {
	*rand.Rand
	of    Measure
	jobs  []*job
	users []user
	// popularity is the running sum of the users' weights.
	popularity []float64
	calls      int
	// hidesSessions leaves them out of the record, as most callers do.
	hidesSessions bool
	// onset is when the incident begins, and affects picks the calls that it hits.
	onset   time.Time
	affects func(c *brief) (hit bool)
	// severity is the extra chance of a hit, or the factor on cost.
	severity float64
	// edit may change who makes a call, and with what.
	edit func(c *brief, session uint64)
	// extra are the sessions that the incident adds.
	extra []session
}

type job struct {
	name, team string
	// rate is its usual chance of a hit, and price its usual cost.
	rate, price float64
	// Its next release takes over from rollout on, within ramp.
	rollout time.Time
	ramp    time.Duration
}

type user struct {
	name, key, plan, client string
	job                     *job
	// habit multiplies the job's rate and price.
	habit float64
}

type session struct {
	*user
	start time.Time
	turns int
}

func (f *fleet) between(least, most float64) float64 {
	return least * math.Pow(most/least, f.Float64())
}

func (f *fleet) timeIn(from, to time.Time) time.Time {
	return from.Add(time.Duration(f.Int64N(int64(to.Sub(from)))))
}

func newFleet(seed uint64, of Measure) *fleet {
	f := &fleet{Rand: rand.New(rand.NewPCG(seed, 9)), of: of, hidesSessions: seed%3 == 0}
	f.calls, f.onset = int(f.between(5000, 12000)), f.timeIn(windowFrom, windowFrom.Add(7*time.Minute))
	for i := range 1 + f.IntN(5) {
		f.jobs = append(f.jobs, &job{
			name: fmt.Sprint("job", i), team: fmt.Sprint("team", i/2), rate: f.between(0.003, 0.03), price: f.between(0.004, 0.04),
			// Half of the jobs roll out a harmless release in or just before the window.
			rollout: f.timeIn(windowFrom.Add(-5*time.Minute), windowTo.Add(20*time.Minute)), ramp: time.Duration(f.between(1, 600) * float64(time.Second)),
		})
	}
	weight := 0.0
	for i := range 150 + f.IntN(600) {
		j := f.jobs[f.IntN(len(f.jobs))]
		u := user{
			name: fmt.Sprint("user", i), key: j.name + "-key", plan: []string{"free", "free", "pro", "enterprise"}[f.IntN(4)],
			client: []string{"python 1.2", "python 1.3", "js 0.9"}[f.IntN(3)], job: j, habit: math.Exp(0.6*f.NormFloat64() - 0.18),
		}
		if u.plan == "enterprise" {
			u.key = u.name + "-key"
		}
		weight += 1 / float64(i+2)
		f.users, f.popularity = append(f.users, u), append(f.popularity, weight)
	}
	return f
}

// makeHuge gives the first user this share of all the sessions.
func (f *fleet) makeHuge(share float64) {
	more := f.popularity[len(f.popularity)-1] * share / (1 - share)
	for i := range f.popularity {
		f.popularity[i] += more
	}
}

const meanTurns = 4

func (f *fleet) session(u *user, from time.Time) session {
	return session{u, f.timeIn(from, windowTo), 1 + int(f.ExpFloat64()*(meanTurns-0.5))}
}

func (f *fleet) anyone() *user {
	return &f.users[sort.SearchFloat64s(f.popularity, f.Float64()*f.popularity[len(f.popularity)-1])]
}

// addCalls has about n more calls made from the onset on.
func (f *fleet) addCalls(n float64, by func() *user) {
	for range int(math.Ceil(n / meanTurns)) {
		f.extra = append(f.extra, f.session(by(), f.onset))
	}
}

// callsSinceOnset is about how many calls the fleet makes from the onset on.
func (f *fleet) callsSinceOnset() float64 { return float64(f.calls) * windowTo.Sub(f.onset).Hours() }

func (f *fleet) log() *memory {
	sessions := f.extra
	for range f.calls / meanTurns {
		sessions = append(sessions, f.session(f.anyone(), dawn.Add(-2*time.Minute)))
	}
	calls := make([]brief, 0, len(sessions)*(meanTurns+1))
	for i, s := range sessions {
		calls = f.play(calls, s, i)
	}
	m := &memory{calls: make([]*brief, len(calls))}
	for i := range calls {
		m.calls[i] = &calls[i]
	}
	slices.SortFunc(m.calls, func(a, b *brief) int { return a.Time.Compare(b.Time) })
	return m
}

func (f *fleet) play(calls []brief, s session, number int) []brief {
	j, luck, feature := s.job, f.Uint64(), []string{"chat", "chat", "summary"}[f.IntN(3)]
	c := brief{Record: call.Record{
		Provider: call.ProviderAnthropic, Operation: call.OpMessages, Workspace: j.team, Model: call.Model{Name: []string{"sonnet", "sonnet", "haiku"}[f.IntN(3)]},
		Caller: call.Caller{
			Job: j.name, Version: "v41", User: s.name, Session: fmt.Sprint("session", number), Key: s.key, Client: s.client, Prompt: j.name + "-" + feature,
			Labels: []call.Label{{Name: "team", Value: j.team}, {Name: "feature", Value: feature}, {Name: "plan", Value: s.plan}},
		},
	}}
	if f.hidesSessions {
		c.Session = ""
	}
	size, stuck := math.Exp(f.NormFloat64()-0.5), false
	if c.Model.Name == "haiku" {
		size /= 3
	}
	for at := s.start; s.turns > 0 && at.Before(windowTo); s.turns, at = s.turns-1, at.Add(time.Duration(f.between(2, 40)*float64(time.Second))) {
		calls = append(calls, c)
		turn := &calls[len(calls)-1]
		if turn.Time, turn.Outcome = at, call.Completed; float64(at.Sub(j.rollout))/float64(j.ramp) > f.Float64() {
			turn.Version = "v42"
		}
		if f.edit != nil {
			f.edit(turn, luck)
		}
		chance := j.rate * s.habit
		turn.CostUSD = j.price * s.habit * size * math.Exp(0.6*f.NormFloat64())
		if f.of == Latency { // Longer answers take longer.
			turn.Duration = time.Duration(float64(5*time.Second) * math.Sqrt(turn.CostUSD/j.price))
		}
		if !at.Before(f.onset) && f.affects != nil && f.affects(turn) {
			if f.of == Cost {
				turn.CostUSD *= f.severity
			} else if f.of == Latency {
				turn.Duration = time.Duration(float64(turn.Duration) * f.severity)
			} else if f.severity > 1 {
				chance *= f.severity
			} else {
				chance += f.severity
			}
		}
		// What was refused stays in the conversation, and what failed is tried again.
		turn.Retry = stuck && f.of == Errors
		if stuck = f.Float64() < chance || stuck && f.Float64() < 0.6; stuck {
			hit(turn, f.of)
		}
	}
	return calls
}

func hit(c *brief, of Measure) {
	switch of {
	case Refusals:
		c.Refused = true
	case Errors:
		c.Outcome, c.Error.Class = call.Errored, call.Infrastructure
	case Truncation:
		c.StopReason = call.StopMaxTokens
	default:
	}
}
