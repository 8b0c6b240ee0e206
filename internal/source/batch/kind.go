package batch

import (
	"bytes"

	"github.com/stopscope/stopscope/internal/jsonscan"
)

// A kind is what a file holds, in words that follow "this is". It is empty if the start does not tell.
type kind string

const (
	kindResults  kind = "batch results"
	kindRequests kind = "batch requests"
	kindBody     kind = "a batch-create body"
	kindArray    kind = "a JSON array"
)

// kindByKey has the top-level keys that give a JSON object away.
var kindByKey = map[string]kind{
	"result":            kindResults,
	"params":            kindRequests,
	"requests":          kindBody,
	"processing_status": "a batch's status",
	"has_more":          "a list of batches",
	"stop_reason":       "a single message",
	"messages":          "a Messages request with no custom_id and params around it",
	"request_id":        "an error from the API",
	"modelInput":        "an Amazon Bedrock batch file",
	"response":          "another API's batch file",
	"body":              "another API's batch file",
}

var kindByStart = []struct {
	start string
	kind  kind
}{
	{"[", kindArray},
	{"<", "HTML or XML"},
	{"```", "a Markdown fence"},
	{"//", "a comment"},
	{"#", "a comment"},
	{"\x1f\x8b", "a gzip file"},
	{"\x28\xb5\x2f\xfd", "a zstd file"},
	{"PK\x03\x04", "a zip file"},
	{"{\x00", "UTF-16 with no byte order mark"},
	{"\x00{", "UTF-16 with no byte order mark"},
	{"{'", "Python's printed form of an object"},
	{"MessageBatchIndividualResponse(", "Python's printed form of an object"},
}

// sighting is what the first object of a file has shown so far.
type sighting struct {
	// strong is a kind that one of the commands reads. It outranks a hint, as a request may have any other key.
	strong, hint kind
}

var firstObject = jsonscan.Compile(&jsonscan.Node[sighting]{
	Fields: map[string]*jsonscan.Node[sighting]{
		"type": {String: func(s *sighting, text []byte) {
			if string(text) == "error" {
				s.hint = kindByKey["request_id"]
			}
		}},
	},
	OtherField: func(s *sighting, key []byte) *jsonscan.Node[sighting] {
		switch k := kindByKey[string(key)]; {
		case k == "" || s.strong != "":
		case k == kindResults || k == kindRequests || k == kindBody:
			s.strong = k
		default:
			s.hint = k
		}
		return nil
	},
})

// kindOf tells a create body from JSONL, and otherwise serves only to explain a failure.
func kindOf(head []byte) kind {
	head = bytes.TrimLeft(head, " \t\r\n")
	for _, known := range kindByStart {
		if bytes.HasPrefix(head, []byte(known.start)) {
			return known.kind
		}
	}
	var (
		seen    sighting
		scanner jsonscan.Scanner[sighting]
	)
	scanner.Reset(firstObject)
	scanner.Write(&seen, head)
	if seen.strong != "" {
		return seen.strong
	}
	return seen.hint
}
