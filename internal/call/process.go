package call

import "sync/atomic"

var processSink atomic.Pointer[Sink]

// ProcessSink is where a program that uses the library has asked for all of its records to go, or nil.
func ProcessSink() Sink {
	if sink := processSink.Load(); sink != nil {
		return *sink
	}
	return nil
}

// SetProcessSink replaces the [ProcessSink]. Calling unset removes it, unless it has been replaced again.
func SetProcessSink(sink Sink) (unset func()) {
	processSink.Store(&sink)
	return func() { processSink.CompareAndSwap(&sink, nil) }
}
