package intake

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/recent"
)

// A call may be seen on the wire, by a proxy or the library, and also be reported, by Claude Code's telemetry or an SDK's span.
// It counts once, from the wire if that record comes in time, since it has the stop reason and the conversation.
// Only Claude Code's telemetry knows the person and their team, so the wire's records of that session take those from it.

const (
	// awaitTelemetry is two of Claude Code's export intervals, and the time for its events to be put together.
	awaitTelemetry = 12 * time.Second
	// awaitWire allows for a proxy that is retrying.
	awaitWire   = 30 * time.Second
	longestWait = max(awaitTelemetry, awaitWire)

	maxWaiting          = 20_000
	rememberedSightings = 100_000
)

// IsReport tells a record that was made from telemetry from one of the wire.
func IsReport(r *call.Record) bool {
	return r.Source == call.FromClaudeCode || r.Source == call.FromSpans
}

func isClaudeCode(r *call.Record) bool { return strings.HasPrefix(r.Client, "claude-cli") }

// sightings remember the calls that have been counted.
type sightings struct {
	// ClaudeCode and Others have the wire's request ids and sessions. Others may be far more.
	ClaudeCode, Others recent.Map[bool]
	// Reported has the source of each report, by its request id.
	Reported recent.Map[string]
	// Unpaired is how many more of the wire's records than spans with no request id each trace and model has had.
	Unpaired recent.Map[int]
	// TracedJobs are those whose calls have passed the wire with a trace id.
	TracedJobs recent.Map[bool]
	// ViaProxyAt is when another process last sent a record of Claude Code's.
	ViaProxyAt time.Time
}

// A session is what is known of one of Claude Code's.
type session struct {
	// caller is nil until its telemetry has come.
	caller *call.Caller
	// waitUntil is when to stop waiting for that.
	waitUntil time.Time
}

type waiter struct {
	record *call.Record
	until  time.Time
}

type joiner struct {
	*sightings
	next     func(*call.Record)
	sessions recent.Map[session]
	waiting  []waiter
	// expectsTelemetry ends when a session has waited in vain, and begins again when any comes.
	expectsTelemetry, hasHadTelemetry bool
}

func newJoiner(seen *sightings, next func(*call.Record), isServer bool) *joiner {
	return &joiner{sightings: seen, next: next, sessions: recent.Map[session]{Size: rememberedSightings / 10}, expectsTelemetry: isServer}
}

func (j *joiner) add(r *call.Record, now time.Time) {
	var until time.Time
	if IsReport(r) {
		until = j.addReport(r, now)
	} else if source, _ := j.Reported.Get(r.RequestID); source != "" || j.pairs(r) {
		j.Reported.Delete(r.RequestID)
		j.sight(r, now)
		return // It came too late, and the report has been counted in its place.
	} else {
		until = j.sight(r, now)
	}
	if until.After(now) && len(j.waiting) < maxWaiting {
		j.waiting = append(j.waiting, waiter{r, until})
	} else {
		j.pass(r)
	}
}

// addReport returns until when the report waits for the wire's record.
func (j *joiner) addReport(r *call.Record, now time.Time) (until time.Time) {
	if r.Source == call.FromSpans {
		return now.Add(j.spanWait(r))
	}
	j.expectsTelemetry, j.hasHadTelemetry = true, true
	if before, _ := j.sessions.Get(r.Session); r.Session != "" {
		j.sessions.Put(r.Session, session{caller: &call.Caller{User: r.User, Labels: slices.Clone(r.Labels)}})
		if before.waitUntil.After(now) {
			j.release(now)
		}
	}
	if now.Sub(j.ViaProxyAt) < 24*time.Hour && !j.seenOnWire(r) {
		return now.Add(awaitWire)
	}
	return until
}

// sight notes a record of the wire, and returns until when it waits for its session's telemetry.
func (j *joiner) sight(r *call.Record, now time.Time) (until time.Time) {
	seen := &j.Others
	if isClaudeCode(r) {
		seen = &j.ClaudeCode
	}
	for _, key := range []string{r.RequestID, r.Session} {
		if key != "" {
			seen.Put(key, true)
		}
	}
	if isClaudeCode(r) && r.Received {
		j.ViaProxyAt = now
	}
	if !isClaudeCode(r) || r.Session == "" || !j.expectsTelemetry {
		return until
	}
	s, known := j.sessions.Get(r.Session)
	if !known {
		s.waitUntil = now.Add(awaitTelemetry)
		j.sessions.Put(r.Session, s)
	}
	return s.waitUntil
}

// seenOnWire goes by the request id. A call that got no response has none, and then goes by its session or its trace.
func (j *joiner) seenOnWire(report *call.Record) bool {
	if isAnonymousSpan(report) {
		unpaired, _ := j.Unpaired.Get(traceKey(report))
		return unpaired > 0
	}
	key := cmp.Or(report.RequestID, report.Session)
	return j.ClaudeCode.Has(key) || j.Others.Has(key)
}

// release passes on the records that have nothing more to wait for.
func (j *joiner) release(now time.Time) {
	j.waiting = slices.DeleteFunc(j.waiting, func(w waiter) bool {
		s, _ := j.sessions.Get(w.record.Session)
		switch {
		case IsReport(w.record) && j.seenOnWire(w.record), !IsReport(w.record) && s.caller != nil:
		case w.until.After(now):
			return false
		default:
			j.expectsTelemetry = j.hasHadTelemetry
		}
		j.pass(w.record)
		return true
	})
}

func (j *joiner) pass(r *call.Record) {
	if isAnonymousSpan(r) {
		if j.pairs(r) {
			return
		}
	} else if IsReport(r) {
		if j.seenOnWire(r) {
			j.paired(r)
			return
		}
		if source, _ := j.Reported.Get(r.RequestID); source != "" && source != r.Source {
			return
		}
		if r.RequestID != "" {
			j.Reported.Put(r.RequestID, r.Source)
		}
	} else if s, _ := j.sessions.Get(r.Session); s.caller != nil {
		adopt(r, s.caller)
	}
	j.next(r)
}

// anonymous matches what Claude Code's requests have for a user: a device's hash or an account's UUID, as they are or hashed.
var anonymous = regexp.MustCompile(`^(|[0-9a-f-]{32,64}|hash:[0-9a-f]+|user_[0-9a-f]{64}.*)$`)

// adopt keeps what the caller itself has named.
func adopt(r *call.Record, reported *call.Caller) {
	if anonymous.MatchString(r.User) {
		r.User = cmp.Or(reported.User, r.User)
	}
	for _, l := range reported.Labels {
		if r.Label(l.Name) == "" && len(r.Labels) < call.MaxLabels {
			r.Labels = append(r.Labels, l)
		}
	}
}
