package findings

import (
	"cmp"
	"fmt"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/stopscope/stopscope/internal/words"
)

var english = message.NewPrinter(language.English)

func jobName(job string) string { return cmp.Or(job, "A service with no name") }

// percent never rounds a part to none or to all.
func percent(share float64) string {
	switch {
	case share < 0.01:
		return "under 1%"
	case share < 1:
		return fmt.Sprintf("%.0f%%", min(99, 100*share))
	default:
		return "100%"
	}
}

func harm(f Finding, unpriced bool) string {
	calls := english.Sprintf("%d calls", f.Calls)
	if f.Calls == 1 {
		calls = "1 call"
	}
	switch {
	case f.USD == 0:
		return fmt.Sprintf("That hit %s.", calls)
	case unpriced:
		return fmt.Sprintf("That cost %s in %s, not counting tokens that have no price.", words.Dollars(f.USD), calls)
	case f.Group == followUpGroup: // Which of the calls were left is not known, only how many.
		return fmt.Sprintf("That is %s, whose share of the cost is %s.", calls, words.Dollars(f.USD))
	default:
		return fmt.Sprintf("That cost %s in %s.", words.Dollars(f.USD), calls)
	}
}
