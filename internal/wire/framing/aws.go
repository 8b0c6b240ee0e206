package framing

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
)

// An AWS event stream is a run of frames: total length, header length, a CRC of
// those two, headers, payload, and a CRC of it all. The AWS SDK's decoder needs
// each frame whole in memory, so the payload is streamed here instead.
const (
	preludeSize  = 12
	checksumSize = 4
	// maxFrameHeaders is the format's own limit.
	maxFrameHeaders = 128 << 10
)

// StartsAWS reports whether a body with this first byte may be AWS frames, which no text is.
func StartsAWS(first byte) bool { return first == 0 }

// An AWSReceiver is also given the exceptions that take the place of events.
type AWSReceiver interface {
	Receiver
	// BeginException is like BeginEvent. The message is empty if the data holds it.
	BeginException(name, message []byte)
}

// AWS splits an AWS event stream.
type AWS struct {
	// head collects a prelude and headers that come in pieces.
	head     []byte
	headSize int
	// rest is how much of the payload and final checksum is still to come.
	rest           int
	wanted, broken bool

	// headers are the last frame's, which the next nearly always repeats. The fields below point into them.
	headers                       []byte
	event, exception, explanation []byte
	failed                        bool
}

// Foreign reports whether the body has something that is no frame. Nothing after that is read.
func (a *AWS) Foreign() bool { return a.broken }

// Write reads the next piece.
func (a *AWS) Write(to AWSReceiver, p []byte) {
	for len(p) > 0 && !a.broken && !to.Done() {
		if a.rest == 0 {
			p = a.readHead(to, p)
			continue
		}
		n := min(len(p), a.rest)
		if payload := p[:max(0, min(n, a.rest-checksumSize))]; a.wanted && len(payload) > 0 {
			to.EventData(payload)
		}
		if p, a.rest = p[n:], a.rest-n; a.rest == 0 {
			to.EndEvent()
		}
	}
}

func (a *AWS) readHead(to AWSReceiver, p []byte) []byte {
	if len(a.head) == 0 && len(p) >= preludeSize {
		if size := a.checkPrelude(p); size > 0 && size <= len(p) {
			a.beginFrame(to, p[:size])
			return p[size:]
		}
	}
	n := min(len(p), max(a.headSize, preludeSize)-len(a.head))
	if a.head = append(a.head, p[:n]...); len(a.head) == preludeSize {
		a.headSize = a.checkPrelude(a.head)
	}
	if len(a.head) == a.headSize {
		a.beginFrame(to, a.head)
		a.head, a.headSize = a.head[:0], 0
	}
	return p[n:]
}

// checkPrelude returns the size of the prelude and headers, or 0 if this is no frame.
func (a *AWS) checkPrelude(p []byte) int {
	total, headers := int64(binary.BigEndian.Uint32(p)), int64(binary.BigEndian.Uint32(p[4:]))
	// The checksum tells frames from other bytes. So does a run of headers of one length, at a tenth of the cost.
	inRun := headers > 0 && headers == int64(len(a.headers))
	if !inRun && crc32.ChecksumIEEE(p[:8]) != binary.BigEndian.Uint32(p[8:]) ||
		headers > maxFrameHeaders || total < preludeSize+headers+checksumSize || total >= 1<<31 {
		a.broken = true
		return 0
	}
	return preludeSize + int(headers)
}

func (a *AWS) beginFrame(to AWSReceiver, head []byte) {
	a.rest = int(binary.BigEndian.Uint32(head)) - len(head)
	if headers := head[preludeSize:]; !bytes.Equal(headers, a.headers) {
		a.readHeaders(headers)
	}
	if a.wanted = a.failed; a.failed {
		to.BeginException(a.exception, a.explanation)
	} else {
		a.wanted = to.BeginEvent(a.event)
	}
}

func (a *AWS) readHeaders(headers []byte) {
	a.headers = append(a.headers[:0], headers...)
	a.event, a.exception, a.explanation, a.failed = nil, nil, nil, false
	for rest := a.headers; len(rest) > 0; {
		var name, value []byte
		name, value, rest = nextFrameHeader(rest)
		switch string(name) {
		case ":event-type":
			a.event = value
		case ":message-type":
			a.failed = string(value) == "exception" || string(value) == "error"
		case ":exception-type", ":error-code":
			a.exception = value
		case ":error-message":
			a.explanation = value
		}
	}
}

// frameValueSizes is by header type; -1 means that two bytes of length come first.
var frameValueSizes = [...]int{0, 0, 1, 2, 4, 8, -1, -1, 8, 16}

// nextFrameHeader returns nothing at all for a malformed header.
func nextFrameHeader(p []byte) (name, value, rest []byte) {
	typeAt := 1 + int(p[0])
	if typeAt >= len(p) || int(p[typeAt]) >= len(frameValueSizes) {
		return nil, nil, nil
	}
	size, rest := frameValueSizes[p[typeAt]], p[typeAt+1:]
	if size < 0 && len(rest) >= 2 {
		size, rest = int(binary.BigEndian.Uint16(rest)), rest[2:]
	}
	if size < 0 || size > len(rest) {
		return nil, nil, nil
	}
	return p[1:typeAt], rest[:size], rest[size:]
}
