package victoria

import (
	"fmt"
	"time"

	"github.com/stopscope/stopscope/internal/call"
)

// LogsQL's strings are Go's, so %q keeps any name or value from being read as syntax.

// alwaysText is a field that is the same in every call. With a single field to group by, VictoriaLogs takes 1_000 for 1000.
const alwaysText = "_msg"

func stamp(nanoseconds int64) string {
	return time.Unix(0, nanoseconds).UTC().Format("2006-01-02T15:04:05.000000000Z")
}

func callsIn(from, to int64) string {
	return fmt.Sprintf("%s _msg:=%q", during(from, to), call.CallEvent)
}

func during(from, to int64) string { return fmt.Sprintf("_time:[%s, %s)", stamp(from), stamp(to)) }
