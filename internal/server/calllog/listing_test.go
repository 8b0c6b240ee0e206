package calllog_test

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

func TestAListingOfSeveralPagesIsOneAnswer(t *testing.T) {
	const all = calllog.MaxLimit + 2
	var calls []*call.Record
	for i := range all {
		calls = append(calls, &call.Record{ID: fmt.Sprint(i), Time: time.Now().Add(time.Duration(i-all) * time.Second), Outcome: call.Completed})
	}
	calls[0].Labels = []call.Label{{Name: "team", Value: "oldest"}}
	s := newSite(t, calllog.Config{}, calls...)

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
	if rest := s.json("?cursor=" + listing.Next).Get("calls.#.id").Raw; rest != `["0"]` {
		t.Errorf("the rest is %s", rest)
	}
}
