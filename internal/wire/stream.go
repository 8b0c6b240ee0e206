package wire

import (
	"github.com/stopscope/stopscope/internal/jsonscan"
	"github.com/stopscope/stopscope/internal/wire/framing"
)

// A stream takes events from a framing and has a dialect read them. Each is read into a copy of
// the message, since its type may come last, and one that is unknown or cut short must change nothing.
type stream struct {
	grammar *grammar
	scanner jsonscan.Scanner[draft]
	draft   draft
	// settled is the message as of the last whole event.
	settled progress

	// skip is that of the framing, if it has one.
	skip *framing.Skip

	name string
	// atData is set until the event's data begins.
	atData bool
	// foreign is set by anything that Claude would not send.
	foreign bool
	done    bool
}

// BeginEvent implements [framing.Receiver].
func (s *stream) BeginEvent(name []byte) bool {
	if string(name) != s.name {
		s.name = word(name)
		s.draft.pattern.Begin(nil)
	}
	s.atData = true
	return s.grammar.wants(s, s.name)
}

// EventData implements [framing.Receiver]. It acts on the event as soon as the JSON ends, since a caller may stop there.
func (s *stream) EventData(p []byte) {
	d := &s.draft
	switch {
	case len(p) == 0:
		return
	case s.atData && d.pattern.Matches(p):
		s.atData = false
		s.scanner.Stop()
		return
	case s.atData:
		s.atData, d.progress, d.kind = false, s.settled, s.name
		d.pattern.Begin(p)
		s.scanner.Reset(s.grammar.event)
	case s.scanner.Done() || s.scanner.Failed():
		return
	}
	s.scanner.Write(d, p)
	d.pattern.End(s.scanner.Done())
	if s.scanner.Done() {
		s.grammar.settle(s, d)
		s.chooseSkip()
	}
	s.foreign = s.foreign || s.scanner.Failed()
}

// EndEvent implements [framing.Receiver].
func (s *stream) EndEvent() {
	if s.name == eventError && !s.done { // Its data was not JSON.
		s.fail(Error{})
	}
}

// Done implements [framing.Receiver].
func (s *stream) Done() bool { return s.done }

// accept makes the draft the message.
func (s *stream) accept() {
	s.settled = s.draft.progress
	s.settled.Recognized, s.settled.Failed = true, false
}

func (s *stream) fail(e Error) {
	s.settled.Failed, s.settled.Error, s.done = true, e, true
}
