package wire_test

import (
	"github.com/stopscope/stopscope/internal/wire"
	"github.com/stopscope/stopscope/internal/wire/wiretest"
)

const (
	sseType = "text/event-stream"
	awsType = "application/vnd.amazon.eventstream"
)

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
	return readingOf(&r, wiretest.Feed(r.Write, body, cuts))
}
