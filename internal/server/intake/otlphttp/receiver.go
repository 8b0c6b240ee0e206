// Package otlphttp receives OTLP/HTTP of any signal, within limits on a request's size and shape and on how many are read at once.
package otlphttp

import (
	"context"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"os"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/stopscope/stopscope/internal/server/host/fault"
	"github.com/stopscope/stopscope/internal/server/host/limits"
)

// A Message is pdata's export request or response, of any signal.
type Message interface {
	MarshalProto() ([]byte, error)
	MarshalJSON() ([]byte, error)
	UnmarshalProto([]byte) error
	UnmarshalJSON([]byte) error
}

// A Signal says how to read and store one kind of export request.
type Signal[Request Message] struct {
	// Layout is a protobuf message with the request's fields, such as MetricsData or LogsData.
	Layout     protoreflect.ProtoMessage
	NewRequest func() Request
	// Store returns the export response. After an error the sender is told to try again.
	Store func(context.Context, Request) (Message, error)
	// OnRefusal is told of each request that is too large or malformed.
	OnRefusal func(error)
}

// Handler serves the signal's POST route.
func (s Signal[Request]) Handler() http.Handler {
	return &receiver[Request]{Signal: s, reading: limits.NewGate(limits.MaxRunning), decoding: limits.NewGate(1)}
}

type receiver[Request Message] struct {
	Signal[Request]
	reading *limits.Gate
	// decoding admits one request, since that is where memory goes.
	decoding *limits.Gate
}

func (h *receiver[Request]) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if mediaType != protobufType && mediaType != jsonType {
		http.Error(w, "the content type must be "+protobufType+" or "+jsonType, http.StatusUnsupportedMediaType)
		return
	}
	w.Header().Set("Content-Type", mediaType)
	resp, code, err := h.receive(w, r, mediaType)
	if err != nil {
		if code != http.StatusServiceUnavailable {
			h.OnRefusal(err)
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
	marshal := resp.MarshalProto
	if mediaType == jsonType {
		marshal = resp.MarshalJSON
	}
	body, _ := marshal()
	_, _ = w.Write(body)
}

func (h *receiver[Request]) receive(w http.ResponseWriter, r *http.Request, mediaType string) (Message, int, error) {
	ctx, cancel := context.WithTimeout(r.Context(), 2*limits.WriteTimeout)
	defer cancel()
	if err := h.reading.Enter(ctx); err != nil {
		return nil, http.StatusServiceUnavailable, err
	}
	defer h.reading.Leave()
	body, err := readBody(w, r)
	if err == nil {
		err = checkShape(body, mediaType, h.Layout.ProtoReflect().Descriptor())
	}
	if _, over := errors.AsType[*http.MaxBytesError](err); over || errors.Is(err, errTooLarge) {
		return nil, http.StatusRequestEntityTooLarge, errTooLarge
	}
	// A slow link, or a sender that stopped midway, is no fault of the data, which a 400 would have the sender drop.
	if errors.Is(err, os.ErrDeadlineExceeded) || err != nil && r.Context().Err() != nil {
		return nil, http.StatusServiceUnavailable, err
	}
	if err != nil {
		return nil, http.StatusBadRequest, err
	}

	if err := h.decoding.Enter(ctx); err != nil {
		return nil, http.StatusServiceUnavailable, err
	}
	defer h.decoding.Leave()
	req := h.NewRequest()
	unmarshal := req.UnmarshalProto
	if mediaType == jsonType {
		unmarshal = req.UnmarshalJSON
	}
	if err := fault.Guard(func() error { return unmarshal(body) }); err != nil {
		return nil, http.StatusBadRequest, err
	}
	resp, err := h.Store(ctx, req)
	if err != nil {
		return nil, http.StatusServiceUnavailable, err
	}
	return resp, http.StatusOK, nil
}
