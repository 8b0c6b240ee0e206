package explain

import (
	"context"
	"fmt"
	"time"

	"github.com/prometheus/common/model"

	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/host/fault"
)

// impactPatience is the longest that a closing notification waits for its figures.
const impactPatience = 30 * time.Second

// Impact says how many calls an alert that has just ended hit, and what they cost. It returns false while
// they are being added up. The sentence is empty if the log cannot say, and is given only once.
func (w *Watcher) Impact(labels map[string]string) (sentence string, known bool) {
	id := model.LabelsToSignature(labels)
	w.mu.Lock()
	defer w.mu.Unlock()
	result, ok := w.impacts[id]
	if !ok {
		return "", true
	}
	select {
	case sentence = <-result:
		delete(w.impacts, id)
		return sentence, true
	default:
		return "", false
	}
}

func (w *Watcher) assess(ctx context.Context, log calllog.Reader, q Question, result chan<- string) {
	ctx, cancel := context.WithTimeout(ctx, impactPatience)
	defer cancel()
	select {
	case w.turns <- struct{}{}:
		defer func() { <-w.turns }()
	case <-ctx.Done():
		result <- ""
		return
	}
	var sentence string
	err := fault.Guard(func() (err error) {
		sentence, err = impact(ctx, log, q)
		return err
	})
	if err != nil {
		w.cfg.Logger.Warn().Err(err).Msg("the calls that an alert hit could not be added up")
	}
	result <- sentence
}

func impact(ctx context.Context, log calllog.Reader, q Question) (string, error) {
	hits := q.hits()
	hits.From, hits.To = q.From, q.To
	table, err := log.Totals(ctx, hits, []string{"retry"})
	if err != nil {
		return "", err
	}
	var attempts, calls, unpriced int64
	var usd float64
	for _, row := range table.Rows {
		attempts, unpriced = attempts+row.Calls, unpriced+row.UnpricedTokens
		// A call may fail many times, and counts by its first attempt. It is answered only once.
		if row.Values[0] != "true" || q.Of == Refusals || q.Of == Truncation {
			calls += row.Calls
		}
		if q.Of == Refusals {
			usd += row.RefusedCostUSD
		} else {
			usd += row.CostUSD
		}
	}
	if calls == 0 {
		return "", nil
	}
	partial := len(table.Coverage.Caveats()) > 0
	sentence := fmt.Sprintf("Since %s it hit %s%s", q.From.UTC().Format("Jan 2 15:04 MST"), atLeast(partial), counted(calls, "call"))
	if attempts > calls {
		sentence += fmt.Sprintf(" (%d attempts)", attempts)
	}
	what := "which"
	if q.Of == Refusals {
		what = "whose declines"
	}
	return fmt.Sprintf("%s, %s cost %s$%.2f.", sentence, what, atLeast(partial || unpriced > 0), usd), nil
}

func atLeast(partial bool) string {
	if partial {
		return "at least "
	}
	return ""
}

func counted(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
