package batch

import (
	"errors"
	"fmt"
	"hash/maphash"
	"io"

	"github.com/stopscope/stopscope/internal/wire"
	"github.com/stopscope/stopscope/internal/words"
)

// An idSet holds ids as 64-bit hashes, as the transport does.
type idSet map[uint64]struct{}

var idSeed = maphash.MakeSeed()

func (s idSet) add(id string) (isNew bool) {
	before := len(s)
	s[maphash.String(idSeed, id)] = struct{}{}
	return len(s) > before
}

func (s idSet) has(id string) bool {
	_, ok := s[maphash.String(idSeed, id)]
	return ok
}

// readResults visits the first result of each custom_id in one batch, adds the ids to seen, and returns
// how many repeats it passed over. It stops at a bad line, since a smaller count would pass for a whole one.
func readResults(in Input, seen idSet, note func(string), visit func(wire.Result) error) (int, error) {
	text, looksLike, err := in.text()
	if err != nil {
		return 0, err
	}
	var (
		repeats idList
		failure error
		atEnd   bool
	)
	results := wire.Results{OnResult: func(r wire.Result) {
		switch {
		case failure != nil:
		case r.Fault != "" && len(seen) == 0 && (!atEnd || looksLike != kindResults):
			failure = in.badLine(r.Line, "%s", explainFirstLine(r.Fault, looksLike))
		case r.Fault != "" && atEnd:
			failure = in.badLine(r.Line, "%s: the results were cut short", r.Fault)
		case r.Fault != "":
			failure = in.badLine(r.Line, "%s", r.Fault)
		case seen.add(r.CustomID):
			failure = visit(r)
		default:
			line := r.Line
			repeats.add(r.CustomID, func() int { return line })
		}
	}}
	for buffer := make([]byte, bufferSize); failure == nil && !atEnd; {
		n, err := text.Read(buffer)
		results.Write(buffer[:n])
		if atEnd = errors.Is(err, io.EOF); atEnd {
			results.End()
		} else if err != nil {
			return 0, in.failed(err)
		}
	}
	switch {
	case failure != nil:
		return 0, failure
	case len(seen) < in.Items:
		return 0, fmt.Errorf("%s: the download was cut short at %d of %s; run the command again", in.Name, len(seen), words.Counted(in.Items, "result"))
	case len(seen) == 0:
		note(in.Name + " holds no results")
	case repeats.count > 0:
		note(fmt.Sprintf("%s: skipped %s whose custom_id came before: %s", in.Name, words.Counted(repeats.count, "result"), repeats))
	}
	return repeats.count, nil
}

func explainFirstLine(fault string, looksLike kind) string {
	switch looksLike {
	case "":
		return fault
	case kindResults:
		if fault != wire.FaultUnfinished {
			return fault
		}
		return fault + "; results are one JSON object a line (`jq -c .` undoes pretty-printing)"
	case kindArray:
		return "this is a JSON array, and results are one JSON object a line (`jq -c '.[]'` converts it)"
	case kindRequests, kindBody:
		return fmt.Sprintf("this is %s, not results; are the files swapped?", looksLike)
	default:
		return fmt.Sprintf("this is %s, not the JSON lines of a batch's results", looksLike)
	}
}
