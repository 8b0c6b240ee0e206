package batch

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"slices"

	"github.com/stopscope/stopscope/internal/assess"
	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/modelname"
	"github.com/stopscope/stopscope/internal/wire"
	"github.com/stopscope/stopscope/internal/words"
)

// The API's limits on one batch. It says "256 MB", and this is the smaller reading.
const (
	maxRequests  = 100_000
	maxBodyBytes = 256_000_000
)

const splitAdvice = "split the results file and retry each part"

// A Retry picks the refused requests of a batch and aims them at another model.
type Retry struct {
	Model string
	// ReasoningExtraction includes the refusals of that category, which call for a new prompt instead.
	ReasoningExtraction bool
	// Rules has the prices for the estimate.
	Rules assess.Rules
	// Note is told what was left out, and anything odd in the input.
	Note func(string)

	// refused is in the order of the results.
	refused []string
	// answered has the id of every result.
	answered idSet
	estimate estimate
}

// ReadResults finds the refused items.
func (r *Retry) ReadResults(in Input) error {
	var leftOut idList
	sameModel, unfinished, family := 0, 0, modelname.Family(r.Model)
	r.answered = idSet{}
	_, err := readResults(in, r.answered, r.Note, func(result wire.Result) error {
		v := call.Record{Provider: call.ProviderAnthropic}
		r.Rules.BatchItem(&v, result)
		if v.Outcome != call.Completed {
			unfinished++
		} else if v.StopReason != call.StopRefusal {
			r.estimate.addAnswer(&v)
		}
		if v.StopReason != call.StopRefusal {
			return nil
		}
		refusal := lastRefusal(&v)
		if refusal.Category == "reasoning_extraction" && !r.ReasoningExtraction {
			leftOut.add(result.CustomID, nil)
			return nil
		}
		if len(r.refused) == maxRequests {
			return fmt.Errorf("%s: more requests were refused than the 100,000 that one batch may have; %s", in.Name, splitAdvice)
		}
		if refusal.Model.Name == family {
			sameModel++
		}
		r.refused = append(r.refused, result.CustomID)
		r.estimate.prompts = append(r.estimate.prompts, refusal.Tokens.Prompt())
		return nil
	})
	if err != nil {
		return err
	}
	if leftOut.count > 0 {
		r.Note(fmt.Sprintf("left out %s: %s; change the prompt, or give --include-reasoning-extraction",
			words.Counted(leftOut.count, "reasoning_extraction refusal"), leftOut))
	}
	if unfinished > 0 {
		r.Note(fmt.Sprintf("left out %s with no answer (errored, canceled or expired): only refusals are retried", words.Counted(unfinished, "request")))
	}
	if sameModel > 0 {
		r.Note(fmt.Sprintf("%s is the model that refused %s, and is likely to refuse again", r.Model, words.Counted(sameModel, "request")))
	}
	return nil
}

func lastRefusal(r *call.Record) (last *call.Attempt) {
	for i := range r.Attempts {
		if r.Attempts[i].Refused() {
			last = &r.Attempts[i]
		}
	}
	return last
}

// Cost says in a sentence what the retry will cost, or that its model may be a typo.
func (r *Retry) Cost() string {
	if !r.Rules.Model(call.ProviderAnthropic, r.Model).Listed {
		return fmt.Sprintf("warning: %s is not in the price table; if it is mistyped, every request of the retry will fail", r.Model)
	}
	return r.estimate.describe(r.Model, r.Rules)
}

// Build joins the refused items to their requests. It returns a whole body or none,
// since a partial one, once sent, would overlap with the next try.
func (r *Retry) Build(in Input) (*Body, error) { return r.build(in, maxBodyBytes) }

func (r *Retry) build(in Input, maxBytes int64) (*Body, error) {
	retries := make(map[string][]byte, len(r.refused))
	for _, id := range r.refused {
		retries[id] = nil
	}
	var (
		body     Body
		reader   requestReader
		repeats  idList
		noResult idList
		seen     = idSet{}
		writer   = rewriter{model: quoted(r.Model)}
	)
	tooLarge := fmt.Errorf("the refused requests are larger than the 256 MB that one batch may have; %s", splitAdvice)
	reader.visit = func(id string, request []byte) error {
		if !seen.add(id) {
			repeats.add(id, reader.valueLine)
		} else if !r.answered.has(id) {
			noResult.add(id, nil)
		}
		earlier, wanted := retries[id]
		if !wanted {
			return nil
		}
		retry, err := writer.rewrite(request)
		switch {
		case err != nil:
			return err
		case earlier == nil:
			retries[id] = body.add(retry)
		case !bytes.Equal(earlier, retry):
			return fmt.Errorf("an earlier, different request has the custom_id %.80q too, so it is not clear which was refused", id)
		}
		if body.Size() > maxBytes {
			return tooLarge
		}
		return nil
	}
	if err := reader.read(in, maxBytes); err != nil {
		return nil, err
	}
	if body.before, body.after = reader.before, reader.after; body.Size() > maxBytes {
		return nil, in.failed(tooLarge)
	}
	if repeats.count > 0 {
		r.Note(fmt.Sprintf("%s: skipped %s whose custom_id came before: %s", in.Name, words.Counted(repeats.count, "request"), repeats))
	}
	if noResult.count > 0 {
		r.Note(fmt.Sprintf("%s: left out %s with no result: %s", in.Name, words.Counted(noResult.count, "request"), noResult))
	}
	var missing idList
	for _, id := range r.refused {
		if retries[id] == nil {
			missing.add(id, nil)
		}
	}
	if missing.count > 0 {
		return nil, fmt.Errorf("%s has no request for %s: %s; is it this batch's file?", in.Name, words.Counted(missing.count, "refused result"), missing)
	}
	return &body, nil
}

// A Body is a batch-create body, one request a line.
type Body struct {
	before, after []byte
	requests      [][]byte
	requestBytes  int64
}

const (
	bodyStart = `"requests":[`
	bodyEnd   = "]}\n"
)

// add returns its own copy of the request.
func (b *Body) add(request []byte) []byte {
	separator := ",\n"
	if len(b.requests) == 0 {
		separator = "\n"
	}
	line := slices.Concat([]byte(separator), request)
	b.requests, b.requestBytes = append(b.requests, line), b.requestBytes+int64(len(line))
	return line[len(separator):]
}

// Requests is how many the body holds.
func (b *Body) Requests() int { return len(b.requests) }

// Size is the body's length in bytes.
func (b *Body) Size() int64 {
	return int64(len("{")+len(b.before)+len(bodyStart)+len(b.after)+len(bodyEnd)) + b.requestBytes
}

// Reader returns the body's text, without copying the requests.
func (b *Body) Reader() io.Reader {
	parts := slices.Concat(
		net.Buffers{[]byte("{"), b.before, []byte(bodyStart)}, b.requests,
		net.Buffers{[]byte(bodyEnd[:1]), b.after, []byte(bodyEnd[1:])})
	return struct{ io.Reader }{&parts} // Its WriteTo would make a system call for each request.
}

// String describes the body.
func (b *Body) String() string { return words.Counted(len(b.requests), "refused request") }
