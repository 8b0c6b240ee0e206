package alerts

import (
	"fmt"

	"github.com/stopscope/stopscope/internal/catalog"
)

// traffic holds the counts that a count of bad events is held against.
type traffic struct{ attempts, completed eventCount }

// calls holds what several layers use of live traffic.
type calls struct {
	traffic
	inWorkspace      traffic
	requests, errors eventCount
	// inFlight carries none of the user's labels.
	inFlight string
}

var live = is(catalog.Operation, "messages")

func (b *builder) perWorkspace() labelSet { return b.perGroup.with(catalog.Workspace.Prom()) }

func (b *builder) countCalls() calls {
	c := calls{
		requests: b.count("requests", b.perWorkspace().with(catalog.Outcome.Prom()), b.series(catalog.Requests, live)),
		errors:   b.count("errors", b.perWorkspace().with(catalog.Class.Prom(), catalog.Cause.Prom()), b.series(catalog.Errors, live)),
		inFlight: b.record("requests_active:sum", b.perGauge.sum(b.series(catalog.ActiveRequests, live))),
	}
	// An error may come without the workspace header. It is then held against the whole job.
	perWorkspaceAndJob := func(outcome string) string {
		return anyOf(b.perWorkspace().sum(c.requests.now(outcome, isNot(catalog.Workspace, ""))), b.perGroup.sum(c.requests.now(outcome)))
	}
	// Errors come back sooner than answers. When a burst of calls starts, or the
	// upstream hangs, stray errors are all that ends. So calls in flight count as
	// attempts whenever there are more of them than have ended.
	waiting := b.record("requests_active:backlog", c.inFlight+" > "+b.perGauge.sum(c.requests.now()))
	attempts := fmt.Sprintf("(%[1]s) + on (%[2]s) group_left %[3]s or %[1]s", perWorkspaceAndJob(""), b.perGauge, waiting)

	c.inWorkspace = traffic{
		attempts:  b.derive("workspace_attempts", attempts),
		completed: b.derive("workspace_completed", perWorkspaceAndJob(is(catalog.Outcome, "completed"))),
	}
	c.traffic = traffic{
		attempts:  b.derive("attempts", c.inWorkspace.attempts.now(is(catalog.Workspace, ""))),
		completed: b.derive("completed", c.inWorkspace.completed.now(is(catalog.Workspace, ""))),
	}
	return c
}

// errorsOf records the count of one class of error.
func (b *builder) errorsOf(c calls, class string, by labelSet) eventCount {
	return b.derive(class+"_errors", by.sum(c.errors.now(is(catalog.Class, class))))
}
