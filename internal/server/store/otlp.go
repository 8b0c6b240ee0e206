package store

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"
	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

const (
	protobufType = "application/x-protobuf"
	jsonType     = "application/json"
)

var errTooLarge = fmt.Errorf("the request is over %d MiB, %d messages or %d levels; send smaller batches", maxOTLPBytes>>20, maxOTLPMessages, maxOTLPDepth)

// An otlpHandler takes OTLP/HTTP from other processes.
type otlpHandler struct {
	writer  *writer
	reading *gate
	// decoding admits one request, since that is where memory goes.
	decoding *gate
}

func newOTLPHandler(w *writer) *otlpHandler {
	return &otlpHandler{writer: w, reading: newGate(maxRunning), decoding: newGate(1)}
}

func (h *otlpHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if mediaType != protobufType && mediaType != jsonType {
		http.Error(w, "the content type must be "+protobufType+" or "+jsonType, http.StatusUnsupportedMediaType)
		return
	}
	w.Header().Set("Content-Type", mediaType)
	got, code, err := h.receive(w, r, mediaType)
	if err != nil {
		if code != http.StatusServiceUnavailable {
			h.writer.faults.note(faultRejected, fmt.Sprintf("An OTLP request was refused: %.200s.", err))
		}
		marshal := proto.Marshal
		if mediaType == jsonType {
			marshal = protojson.Marshal
		}
		body, _ := marshal(&status.Status{Message: strings.ToValidUTF8(fmt.Sprintf("%.500s", err), "?")})
		w.WriteHeader(code)
		_, _ = w.Write(body)
		return
	}
	resp := pmetricotlp.NewExportResponse()
	if got.why != nil {
		resp.PartialSuccess().SetRejectedDataPoints(int64(got.rejected))
		resp.PartialSuccess().SetErrorMessage(got.why.Error())
	}
	marshal := resp.MarshalProto
	if mediaType == jsonType {
		marshal = resp.MarshalJSON
	}
	body, _ := marshal()
	_, _ = w.Write(body)
}

func (h *otlpHandler) receive(w http.ResponseWriter, r *http.Request, mediaType string) (receipt, int, error) {
	ctx, cancel := context.WithTimeout(r.Context(), 2*writeTimeout)
	defer cancel()
	if err := h.reading.enter(ctx); err != nil {
		return receipt{}, http.StatusServiceUnavailable, err
	}
	defer h.reading.leave()
	body, err := readBody(w, r)
	if err == nil {
		err = checkShape(body, mediaType)
	}
	if _, over := errors.AsType[*http.MaxBytesError](err); over || errors.Is(err, errTooLarge) {
		return receipt{}, http.StatusRequestEntityTooLarge, errTooLarge
	}
	if err != nil {
		return receipt{}, http.StatusBadRequest, err
	}

	if err := h.decoding.enter(ctx); err != nil {
		return receipt{}, http.StatusServiceUnavailable, err
	}
	defer h.decoding.leave()
	req, err := decodeOTLP(body, mediaType)
	if err != nil {
		return receipt{}, http.StatusBadRequest, err
	}
	got, err := h.writer.write(ctx, fromSender, req.Metrics())
	if err != nil {
		return receipt{}, http.StatusServiceUnavailable, err
	}
	return got, http.StatusOK, nil
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	// A stalled sender must give up its place. A writer without deadlines has no connection to stall.
	conn := http.NewResponseController(w)
	_ = conn.SetReadDeadline(time.Now().Add(writeTimeout))
	body := http.MaxBytesReader(w, r.Body, maxOTLPBytes)
	switch coding := strings.ToLower(r.Header.Get("Content-Encoding")); coding {
	case "", "identity":
	case "gzip":
		unzipped, err := gzip.NewReader(body)
		if err != nil {
			return nil, err
		}
		body = http.MaxBytesReader(w, unzipped, maxOTLPBytes)
	default:
		return nil, fmt.Errorf("content encoding %q is not supported; use gzip or none", coding)
	}
	data, err := io.ReadAll(body)
	if err == nil {
		_ = conn.SetReadDeadline(time.Time{})
	}
	return data, err
}

func decodeOTLP(body []byte, mediaType string) (pmetricotlp.ExportRequest, error) {
	req := pmetricotlp.NewExportRequest()
	unmarshal := req.UnmarshalProto
	if mediaType == jsonType {
		unmarshal = req.UnmarshalJSON
	}
	return req, guard(func() error { return unmarshal(body) })
}

// checkShape refuses a body that would take far more memory, or stack, to decode than its size suggests.
func checkShape(body []byte, mediaType string) error {
	if mediaType == protobufType {
		left := maxOTLPMessages
		// MetricsData has the same layout as the export request.
		return countMessages(body, (&metricspb.MetricsData{}).ProtoReflect().Descriptor(), 0, &left)
	}
	// An element of an array follows a comma or a bracket, and need not be an object to make one.
	if bytes.Count(body, []byte(","))+bytes.Count(body, []byte("[")) > maxOTLPMessages {
		return errTooLarge
	}
	// encoding/json stops at a depth of 10,000.
	return json.Unmarshal(body, &struct{}{})
}

func countMessages(b []byte, message protoreflect.MessageDescriptor, depth int, left *int) error {
	if *left--; *left < 0 || depth > maxOTLPDepth {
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
