package wire_test

import (
	"bytes"
	"encoding/base64"
	"io"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws/protocol/eventstream"

	"github.com/stopscope/stopscope/internal/wire"
)

const (
	sseType = "text/event-stream"
	awsType = "application/vnd.amazon.eventstream"
)

// feed takes the sizes of the pieces from cuts, over and over. With no cuts the body is one piece.
func feed(write func([]byte) bool, body, cuts []byte) (done bool) {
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

// A reading is all that a Response tells.
type reading struct {
	Message                        wire.Message
	Done, Foreign, Streamed, Blank bool
}

func readingOf(r *wire.Response, done bool) reading {
	return reading{*r.Message(), done, r.Foreign(), r.Streamed(), r.Blank()}
}

func read(contentType string, body, cuts []byte) reading {
	return readAs(wire.Messages, contentType, body, cuts)
}

func readAs(dialect wire.Dialect, contentType string, body, cuts []byte) reading {
	r := wire.Response{Dialect: dialect}
	r.SetContentType(contentType)
	return readingOf(&r, feed(r.Write, body, cuts))
}

// asBedrock re-encodes server-sent events with the AWS SDK.
func asBedrock(t testing.TB, stream []byte) []byte {
	var frames bytes.Buffer
	for line := range bytes.Lines(stream) {
		if data, ok := bytes.CutPrefix(bytes.TrimSpace(line), []byte("data:")); ok {
			writeFrame(t, &frames, `{"bytes":"`+base64.StdEncoding.EncodeToString(bytes.TrimSpace(data))+`"}`, ":event-type", "chunk", ":message-type", "event")
		}
	}
	return frames.Bytes()
}

func writeFrame(t testing.TB, to io.Writer, payload string, headers ...string) {
	frame := eventstream.Message{Payload: []byte(payload)}
	for i := 0; i < len(headers); i += 2 {
		frame.Headers.Set(headers[i], eventstream.StringValue(headers[i+1]))
	}
	if err := eventstream.NewEncoder().Encode(to, frame); err != nil {
		t.Fatal(err)
	}
}
