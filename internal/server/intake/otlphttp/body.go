package otlphttp

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/stopscope/stopscope/internal/server/host/limits"
)

const (
	protobufType = "application/x-protobuf"
	jsonType     = "application/json"
)

var errTooLarge = fmt.Errorf("the request is over %d MiB, %d messages or %d levels; send smaller batches", limits.MaxOTLPBytes>>20, limits.MaxOTLPMessages, limits.MaxOTLPDepth)

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	// A stalled sender must give up its place. A writer without deadlines has no connection to stall.
	conn := http.NewResponseController(w)
	_ = conn.SetReadDeadline(time.Now().Add(limits.WriteTimeout))
	body := http.MaxBytesReader(w, r.Body, limits.MaxOTLPBytes)
	switch coding := strings.ToLower(r.Header.Get("Content-Encoding")); coding {
	case "", "identity":
	case "gzip":
		unzipped, err := gzip.NewReader(body)
		if err != nil {
			return nil, err
		}
		body = http.MaxBytesReader(w, unzipped, limits.MaxOTLPBytes)
	default:
		return nil, fmt.Errorf("content encoding %q is not supported; use gzip or none", coding)
	}
	data, err := io.ReadAll(body)
	if err == nil {
		_ = conn.SetReadDeadline(time.Time{})
	}
	return data, err
}

// checkShape refuses a body that would take far more memory, or stack, to decode than its size suggests.
func checkShape(body []byte, mediaType string, message protoreflect.MessageDescriptor) error {
	if mediaType == protobufType {
		left := limits.MaxOTLPMessages
		return countMessages(body, message, 0, &left)
	}
	// An element of an array follows a comma or a bracket, and need not be an object to make one.
	if bytes.Count(body, []byte(","))+bytes.Count(body, []byte("[")) > limits.MaxOTLPMessages {
		return errTooLarge
	}
	// encoding/json stops at a depth of 10,000.
	return json.Unmarshal(body, &struct{}{})
}

func countMessages(b []byte, message protoreflect.MessageDescriptor, depth int, left *int) error {
	if *left--; *left < 0 || depth > limits.MaxOTLPDepth {
		return errTooLarge
	}
	for len(b) > 0 {
		number, wireType, n := protowire.ConsumeField(b)
		if n < 0 {
			return fmt.Errorf("not OTLP protobuf: %w", protowire.ParseError(n))
		}
		// pdata still reads field 1000, which once held what field 2 holds now.
		if number == 1000 {
			number = 2
		}
		if field := message.Fields().ByNumber(number); field != nil && field.Message() != nil && wireType == protowire.BytesType {
			_, _, tag := protowire.ConsumeTag(b)
			inner, _ := protowire.ConsumeBytes(b[tag:])
			if err := countMessages(inner, field.Message(), depth+1, left); err != nil {
				return err
			}
		}
		b = b[n:]
	}
	return nil
}
