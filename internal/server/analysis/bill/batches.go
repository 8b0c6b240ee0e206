package bill

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/words"
)

// batchesAtOnce is within what a filter may list.
const batchesAtOnce = 100

// NoteUnseenBatches says how many of the batches that the selected callers created have had no results read since.
// They are billed all the same. It returns no note if there is none.
func NoteUnseenBatches(ctx context.Context, log calllog.Reader, sel calllog.Selection) ([]string, error) {
	creations := calllog.Selection{From: sel.From, To: sel.To, Filters: map[string][]string{}, Except: sel.Except}
	maps.Copy(creations.Filters, sel.Filters)
	creations.Filters["operation"] = []string{call.OpBatches}
	created, err := batchesIn(ctx, log, creations)
	unseen := len(created)
	for ids := range slices.Chunk(created, batchesAtOnce) {
		read, err := batchesIn(ctx, log, calllog.Selection{From: sel.From, Filters: map[string][]string{"operation": {call.OpBatchItem}, "batch_id": ids}})
		if err != nil {
			return nil, err
		}
		unseen -= len(read)
	}
	if unseen == 0 {
		return nil, err
	}
	return []string{fmt.Sprintf("The results of %d of the %s created in this range were never seen, so their cost is not in the log.", unseen, words.Counted(int64(len(created)), "batch"))}, nil
}

func batchesIn(ctx context.Context, log calllog.Reader, sel calllog.Selection) (ids []string, err error) {
	table, err := log.Totals(ctx, sel, []string{"batch_id"})
	for _, row := range table.Rows {
		if id := row.Values[0]; id != "" && !row.Other {
			ids = append(ids, id)
		}
	}
	return ids, err
}
