// Package panics reports a recovered panic with its stack trace, which is gone once the deferred call returns.
package panics

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
)

// An Error is a recovered panic. Its text is short enough for a banner.
type Error struct{ value string }

func (e *Error) Error() string { return "internal fault: " + e.value }

// A Trace is what OpenTelemetry's error handler is given: the one log that the library and the server share.
type Trace struct {
	Err   error
	Stack string
}

func (t Trace) Error() string { return fmt.Sprintf("stopscope: %v\n%s", t.Err, t.Stack) }

// quietFor keeps a panic that recurs with every call from flooding the log.
const quietFor = 10 * time.Minute

// A site is the innermost frames of a stack.
type site [8]uintptr

var reported = struct {
	sync.Mutex
	at map[site]time.Time
}{at: map[site]time.Time{}}

// Report takes what recover returned. Call it in the deferred function, where the stack still shows the cause.
func Report(value any) error {
	err := &Error{fmt.Sprint(value)}
	var where site
	runtime.Callers(2, where[:])
	reported.Lock()
	due := time.Since(reported.at[where]) >= quietFor
	if due {
		reported.at[where] = time.Now()
	}
	reported.Unlock()
	if due {
		otel.Handle(Trace{err, string(debug.Stack())})
	}
	return err
}
