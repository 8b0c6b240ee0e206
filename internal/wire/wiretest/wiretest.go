// Package wiretest holds what the tests of several packages need to play a body to a reader.
package wiretest

import (
	"bytes"
	"encoding/base64"

	"github.com/aws/aws-sdk-go-v2/aws/protocol/eventstream"

	"github.com/stopscope/stopscope/internal/wire"
)

// Feed takes the sizes of the pieces from cuts, over and over. With no cuts the body is one piece.
func Feed(write func([]byte) bool, body, cuts []byte) (done bool) {
	for i := 0; len(body) > 0 && !done; i++ {
		n := len(body)
		if len(cuts) > 0 {
			n = min(n, 1+int(cuts[i%len(cuts)]))
		}
		piece := bytes.Clone(body[:n])
		done = write(piece)
		clear(piece) // The caller's buffer is reused, so nothing may point into it.
		body = body[n:]
	}
	return done
}

// Frame encodes one frame of an AWS event stream, with the AWS SDK. Headers come in pairs.
func Frame(payload string, headers ...string) []byte {
	message := eventstream.Message{Payload: []byte(payload)}
	for i := 0; i < len(headers); i += 2 {
		message.Headers.Set(headers[i], eventstream.StringValue(headers[i+1]))
	}
	var frame bytes.Buffer
	if err := eventstream.NewEncoder().Encode(&frame, message); err != nil {
		panic(err)
	}
	return frame.Bytes()
}

// BedrockFrames re-encodes server-sent events as Bedrock's InvokeModel sends them.
func BedrockFrames(stream []byte) (frames [][]byte) {
	for line := range bytes.Lines(stream) {
		if data, ok := bytes.CutPrefix(bytes.TrimSpace(line), []byte("data:")); ok {
			frames = append(frames, Frame(`{"bytes":"`+base64.StdEncoding.EncodeToString(bytes.TrimSpace(data))+`","p":"abcdefgh"}`,
				":event-type", "chunk", ":content-type", "application/json", ":message-type", "event"))
		}
	}
	return frames
}

// AsBedrock is those frames in one body.
func AsBedrock(stream []byte) []byte { return bytes.Join(BedrockFrames(stream), nil) }

// Facts is what both our readers and the references can tell of a message.
type Facts struct {
	Model, StopReason, Category          string
	Blocks, Handovers, Iterations        int
	Input, Output, CacheRead, CacheWrite int64
	Failed                               bool
}

// FactsOf is our readers' side.
func FactsOf(m wire.Message) Facts {
	u := m.Usage
	return Facts{m.Model, m.StopReason, m.StopDetails.Category, m.Blocks, len(m.Handovers), len(m.Iterations), u.Input, u.Output, u.CacheRead, u.CacheWrite, m.Failed}
}
