package alertsim

import (
	"math"
	"time"
)

// The mean times between the events of a hard but healthy day.
const (
	gapEvery    = 3 * day
	burstEvery  = 6 * time.Hour
	blipEvery   = 8 * time.Hour
	deployEvery = 8 * time.Hour
	loopEvery   = 4 * time.Hour
	// calmAfterBlip keeps blips apart, since two in a row are an incident.
	calmAfterBlip = 30 * time.Minute
)

var roughHabits = []chance{{insisted, 0.0002}, {teamFolded, 0.01}}

// roughness is what happens to a healthy job and should wake nobody. A nil one has none of it.
type roughness struct {
	gapEnd, burstEnd, calmEnd, deployed time.Duration
	burst                               float64
	bursts, blips                       int
}

// stir starts this tick's events.
func (r *roughness) stir(w *world) {
	if r == nil {
		return
	}
	ticks := func(most time.Duration) time.Duration { return time.Duration(1+w.random.IntN(int(most/tick))) * tick }
	if w.happens(gapEvery) {
		r.gapEnd = w.now + ticks(30*time.Minute)
	}
	if w.happens(burstEvery) {
		r.burst, r.burstEnd = 3+7*w.random.Float64(), w.now+ticks(10*time.Minute)
		r.bursts++
	}
	if w.happens(blipEvery) && w.now > r.calmEnd {
		errors := []*fate{overloaded, overloaded, overloaded, rateLimited}[w.random.IntN(4)]
		w.begin(incident{chances: []chance{{errors, 0.3 + 0.7*w.random.Float64()}}}, ticks(30*time.Second))
		r.calmEnd = w.now + calmAfterBlip
		r.blips++
	}
	if w.happens(deployEvery) && !isWeekend(w.now) {
		r.deployed = w.now
	}
	if w.happens(loopEvery) {
		// An agent polls for a few turns more than ten.
		for range 1 + w.random.IntN(5) {
			w.attempt(w.processes[0], looping, 0)
		}
	}
}

func isWeekend(at time.Duration) bool {
	weekday := epoch.Add(at).Weekday()
	return weekday == time.Saturday || weekday == time.Sunday
}

// load multiplies the usual traffic.
func (r *roughness) load(at time.Duration) float64 {
	load := 1.0
	if r != nil && isWeekend(at) {
		load = 0.3
	}
	if r != nil && at < r.burstEnd {
		load *= r.burst
	}
	return load
}

// longer makes the answers of each Wednesday four times as long, and those of each Friday a fifth.
func (r *roughness) longer(at time.Duration) float64 {
	switch weekday := at / day % 7; {
	case r != nil && weekday == 2:
		return 4
	case r != nil && weekday == 4:
		return 0.2
	}
	return 1
}

// coldCache is the share of calls that miss, since each deploy brings a new prompt and each morning new conversations.
func (r *roughness) coldCache(at time.Duration) float64 {
	if r == nil {
		return 0
	}
	const morning, turn = 8 * time.Hour, 3 * time.Minute
	return math.Exp(-float64(min(at-r.deployed, (at+day-morning)%day)) / float64(turn))
}

// inGap reports whether no metric arrives.
func (r *roughness) inGap(at time.Duration) bool { return r != nil && at < r.gapEnd }

// deploys replaces the processes a minute apart.
func (r *roughness) deploys(process int, at time.Duration) bool {
	return r != nil && r.deployed > 0 && at == r.deployed+time.Duration(process)*time.Minute
}

func (r *roughness) chances() []chance {
	if r == nil {
		return nil
	}
	return roughHabits
}
