package findings

import (
	"cmp"
	"slices"

	"github.com/stopscope/stopscope/internal/call"
)

// A FollowUp says what came after the calls with one stop reason. A record
// does not change once it is written, so Nothing is what the others leave.
type FollowUp struct {
	StopReason string `json:"stop_reason"`
	Calls      int64  `json:"calls"`
	Continued  int64  `json:"continued"`
	// Repeated is on the same model.
	Repeated   int64 `json:"repeated"`
	OtherModel int64 `json:"other_model"`
	Nothing    int64 `json:"nothing"`
}

func followUps(rows []*row) []FollowUp {
	byReason := map[string]*FollowUp{}
	of := func(reason string) *FollowUp {
		if byReason[reason] == nil {
			byReason[reason] = &FollowUp{StopReason: reason}
		}
		return byReason[reason]
	}
	for _, r := range rows {
		if !r.linked {
			continue
		}
		of(r.stopReason).Calls += r.Calls
		switch {
		case r.link == call.LinkRepeats && r.parentModel != "":
			of(r.after).OtherModel += r.Calls
		case r.link == call.LinkRepeats:
			of(r.after).Repeated += r.Calls
		case r.fallbackVia == call.ViaClient: // It changed the messages, but is known for a refusal's retry.
			of(call.StopRefusal).OtherModel += r.Calls
		case r.link == call.LinkContinues:
			of(r.after).Continued += r.Calls
		}
	}
	list := []FollowUp{}
	for _, f := range byReason {
		if f.StopReason != "" && f.Calls > 0 {
			f.Nothing = max(0, f.Calls-f.Continued-f.Repeated-f.OtherModel)
			list = append(list, *f)
		}
	}
	slices.SortFunc(list, func(a, b FollowUp) int {
		return cmp.Or(cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.StopReason, b.StopReason))
	})
	return list
}
