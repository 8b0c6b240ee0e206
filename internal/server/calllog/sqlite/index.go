package sqlite

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

// An index has the calls that meet where.
type index struct {
	name, columns, where string
	// serves reports whether it has every call that meets a condition, and finds them quickly.
	serves func(calllog.Condition) bool
}

// fewValues is a user's name and its hash. More would have all their calls sorted for one page.
const fewValues = 2

// indexes is in order of preference. One that a file lacks is built in the background, and not used until then.
var indexes = []index{
	{"by_id", "id", "", func(c calllog.Condition) bool { return c.Name == "id" && !c.Negated }},
	lookup("request_id", ""), lookup("trace_id", ""), lookup("custom_id", ""),
	{"batch_requests", "batch_id", "operation = '" + call.OpBatches + "'", func(c calllog.Condition) bool {
		return c.Name == "operation" && !c.Negated && slices.Equal(c.Texts, []string{call.OpBatches})
	}},
	lookup("conversation", ", time"), lookup("session", ", time"), lookup("batch_id", ", time"),
	{"troubled", "time", "healthy = 0", onlyUnhealthy},
	{"by_user", "user, time", "user <> ''", func(c calllog.Condition) bool { return isSet(c, "user") && !c.Negated && len(c.Texts) <= fewValues }},
	{"wasteful", "time", "(mistake <> '' OR cache_miss <> '')", func(c calllog.Condition) bool { return isSet(c, "mistake", "cache_miss") }},
}

// lookup finds single values of a field, over all that is kept.
func lookup(field, then string) index {
	return index{"by_" + field, field + then, field + " <> ''", func(c calllog.Condition) bool { return isSet(c, field) && !c.Negated }}
}

// isSet reports whether a condition is on one of the fields, and only calls that have a value there can meet it.
func isSet(c calllog.Condition, fields ...string) bool {
	return slices.Contains(fields, c.Name) && slices.Contains(c.Texts, "") == c.Negated
}

// onlyUnhealthy reports whether no healthy call can meet a condition.
func onlyUnhealthy(c calllog.Condition) bool {
	switch c.Name {
	case "outcome":
		return slices.Contains(c.Texts, call.Completed) == c.Negated
	case "declines", "refused", "truncated", "status", "incomplete_usage", "stalled":
		return slices.Contains(c.Numbers, 0) == c.Negated
	case calllog.RefusingModel:
		return !c.Negated
	}
	return isSet(c, "anomaly", "category", "error_class", "error_type", "cause")
}

func indexNames(tx *sql.Tx) ([]string, error) {
	return names(tx, "sqlite_schema WHERE type = 'index'")
}

func names(tx *sql.Tx, from string) ([]string, error) {
	var list string
	err := tx.QueryRow("SELECT coalesce(group_concat(name), '') FROM " + from).Scan(&list)
	return strings.Split(list, ","), err
}

// addIndex builds the first index that the file lacks.
func addIndex(tx *sql.Tx, _ marks) (more bool, err error) {
	built, err := indexNames(tx)
	i := slices.IndexFunc(indexes, func(x index) bool { return !slices.Contains(built, x.name) })
	if err != nil || i < 0 {
		return false, err
	}
	_, err = tx.Exec(fmt.Sprintf("CREATE INDEX %s ON calls (%s) WHERE %s", indexes[i].name, indexes[i].columns, indexes[i].where))
	return true, err
}
