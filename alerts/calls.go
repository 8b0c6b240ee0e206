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
	perCause := b.perWorkspace().with(catalog.Class.Prom(), catalog.Cause.Prom())
	byModel := b.count("errors_by_model", perCause.with(catalog.Model.Prom()), b.series(catalog.Errors, live))
	c := calls{
		requests: b.count("requests", b.perWorkspace().with(catalog.Outcome.Prom()), b.series(catalog.Requests, live)),
		errors:   b.derive("errors", perCause.sum(byModel.now())),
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
func (b *builder) errorsOf(c calls, class string, by labelSet, matchers ...string) eventCount {
	return b.derive(class+"_errors", by.sum(c.errors.now(append(matchers, is(catalog.Class, class))...)))
}

// modelsHit is the sentence that names the models with the most errors of a class since the alert began.
func modelsHit(class string, own labelSet) string {
	errors := func(matcher string) string {
		return "sum_over_time(stopscope:errors_by_model:count5m{<matchers>," + is(catalog.Class, class) + matcher + "}[<age>])"
	}
	shares := fmt.Sprintf(`sort_desc(topk(5, sum by (model) (%s) / scalar(sum(%s)) >= 0.01))`, errors(`,model!=""`), errors(""))
	return "{{ with " + query(own, shares) + " }} Errors by model:{{ range $i, $m := . }}{{ if $i }},{{ end }} " +
		"{{ $m.Labels.model }} " + percentOf("$m.Value") + "{{ end }}.{{ end }}"
}
