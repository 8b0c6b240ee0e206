package calllog_test

import (
	"context"
	"encoding/csv"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/calllog/sqlite"
)

// unreadableLater is a store that has a row which it cannot read on its second page.
type unreadableLater struct{ calllog.Store }

func (s unreadableLater) List(ctx context.Context, sel calllog.Selection, limit int, cursor string) (calllog.Page, error) {
	page, err := s.Store.List(ctx, sel, limit, cursor)
	if cursor != "" {
		page.Coverage.Dropped, page.Coverage.Partial = 1, true
	}
	return page, err
}

func TestAListingOfSeveralPagesIsOneAnswer(t *testing.T) {
	const all = calllog.MaxLimit + 2
	var calls []*call.Record
	for i := range all {
		calls = append(calls, &call.Record{ID: fmt.Sprint(i), Time: time.Now().Add(time.Duration(i-all) * time.Second), Outcome: call.Completed})
	}
	calls[0].Labels = []call.Label{{Name: "team", Value: "oldest"}}
	store := sqlite.Open(sqlite.Config{Path: filepath.Join(t.TempDir(), sqlite.FileName)})
	s := newSite(t, calllog.Config{Store: unreadableLater{store}}, calls...)

	var text strings.Builder
	must(0, must(s.Listing(t.Context(), calllog.Selection{}, 0)).WriteCSV(&text))
	rows := must(csv.NewReader(strings.NewReader(text.String())).ReadAll())
	if team := slices.Index(rows[0], "label.team"); len(rows) != 1+all || team < 0 || rows[all][team] != "oldest" {
		t.Errorf("%d rows under %q", len(rows), rows[0])
	}

	text.Reset()
	listing := must(s.Listing(t.Context(), calllog.Selection{}, all-1))
	must(0, listing.WriteJSON(&text))
	answer := gjson.Parse(text.String())
	if !gjson.Valid(text.String()) || answer.Get("calls.#").Int() != all-1 || answer.Get("next").Str != listing.Next {
		t.Errorf("%d calls, and next is %s", answer.Get("calls.#").Int(), answer.Get("next"))
	}
	if coverage := answer.Get("coverage.[partial,dropped]").Raw; coverage != "[true,1]" {
		t.Errorf("partial and dropped are %s", coverage)
	}
	if rest := s.json("?cursor=" + listing.Next).Get("calls.#.id").Raw; rest != `["0"]` {
		t.Errorf("the rest is %s", rest)
	}
}
