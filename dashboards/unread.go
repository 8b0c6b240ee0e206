package dashboards

import (
	"fmt"
	"slices"

	"github.com/stopscope/stopscope/internal/catalog"
)

const checkTheBaseURL = "If these are Claude calls, compare the client's base URL with the UI's Connect view."

// unread selects the POSTs that the proxy passed on uncounted. No other method runs a model.
func (q queries) unread() series {
	return q.of(catalog.UnreadRequests, isNot(catalog.UnreadReason, "method"))
}

// mostlyUnread is the unread share of each job that sends more to unknown routes than to known ones, as
// with a wrong base URL. An unread request has only a job, so the counted ones must ignore the other filters too.
func (q queries) mostlyUnread() string {
	unread := q.of(catalog.UnreadRequests, is(catalog.UnreadReason, "route"))
	counted := q.of(catalog.Requests)
	counted.matchers = slices.DeleteFunc(counted.matchers, func(m string) bool { return !slices.Contains(unread.matchers, m) })
	return fmt.Sprintf("%[1]s / (%[1]s + %s or %[1]s) > 0.5", unread.total("job"), counted.total("job"))
}

// unreadBanner stands above the tiles, since such a job leaves them at zero whatever befalls it.
func unreadBanner(q queries) panel {
	const unit = "suffix:% of one job's requests passed unread, so the figures lack them. Stopscope's own health, below, names the job"
	return banner("Unread", unit, "floor(100 * max("+q.mostlyUnread()+"))").whenEmpty("No job's traffic passes mostly unread").says(
		"A job sends most of its POSTs to routes that Stopscope does not read. Their refusals, tokens and errors are not counted.", checkTheBaseURL)
}

func unreadFigure(q queries) panel {
	return figure("Passed unread", unitCount, neutralColour, orZero(q.unread().total())).says(
		"POSTs that the proxy passed on without counting: a route that Stopscope does not read, or another vendor's model.", checkTheBaseURL)
}

func unreadList(q queries) panel {
	return ranked("Passed unread by job and reason", unitCount, selfColour, q.unread(), grouping{"job", catalog.UnreadReason.Prom()}).says(
		"Who sent them. The reason is route for a path that Stopscope does not read, and model for another vendor's model.", checkTheBaseURL)
}
