// Package framing splits a body into events or lines. It takes bytes in pieces of any size,
// streams what it finds, and knows nothing of what is said.
package framing

// A Receiver is given a stream's events. Slices are valid only during the call.
type Receiver interface {
	// BeginEvent reports whether the event's data is wanted. The name may be empty.
	BeginEvent(name []byte) (wanted bool)
	// EventData gets that data, in one piece wherever it arrived in one.
	EventData(p []byte)
	EndEvent()
	// Done stops the reading.
	Done() bool
}
