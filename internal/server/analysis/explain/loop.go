package explain

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/words"
)

// A ToolLoop is the conversation that has spent most on repeating a turn.
type ToolLoop struct {
	Conversation string `json:"conversation"`
	User         string `json:"user,omitempty"`
	// Calls and CostUSD are those of the whole conversation.
	Calls   int64   `json:"calls"`
	CostUSD float64 `json:"cost_usd"`
	// Others counts the other conversations that looped.
	Others int `json:"others,omitempty"`
}

// DiagnoseLoop takes a question that selects looping calls.
func DiagnoseLoop(ctx context.Context, log calllog.Reader, q Question) (Diagnosis, error) {
	looping := q.Selection
	// An earlier loop may have cost more than the one that goes on now.
	looping.From = later(q.From, q.To.Add(-recentWindow))
	loops, err := log.Totals(ctx, looping, []string{"conversation", "user"})
	if err != nil || len(loops.Rows) == 0 {
		return Diagnosis{}, err
	}
	worst := slices.MaxFunc(loops.Rows, byCost)
	loop := &ToolLoop{Conversation: worst.Values[0], User: worst.Values[1], Others: len(loops.Rows) - 1}
	whole, err := log.Totals(ctx, calllog.Selection{
		From: q.From.Add(-longestBefore), To: q.To, Filters: map[string][]string{"conversation": {loop.Conversation}},
	}, nil)
	loop.Calls, loop.CostUSD = whole.Total().Calls, whole.Total().CostUSD
	return Diagnosis{Loop: loop}, err
}

func byCost(a, b calllog.Row) int {
	return cmp.Or(cmp.Compare(a.CostUSD, b.CostUSD), cmp.Compare(a.Calls, b.Calls), slices.Compare(a.Values, b.Values))
}

func (l *ToolLoop) sentence() string {
	sentence := "Conversation " + l.Conversation
	if l.User != "" {
		sentence += " of user " + l.User
	}
	sentence += fmt.Sprintf(" repeats one turn. Its %d calls have cost %s.", l.Calls, words.Dollars(l.CostUSD))
	if l.Others > 0 {
		sentence += fmt.Sprintf(" It is the most expensive of %d that loop.", l.Others+1)
	}
	return sentence
}
