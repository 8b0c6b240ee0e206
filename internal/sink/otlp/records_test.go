package otlp

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	collogs "go.opentelemetry.io/proto/otlp/collector/logs/v1"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/stopscope/stopscope/internal/call"
)

// A firstAnswer is how a logs receiver answers, by either protocol, before it takes all that it is sent.
type firstAnswer struct {
	httpStatus int
	grpcStatus *status.Status
	partial    *collogs.ExportLogsPartialSuccess
}

type logsReceiver struct {
	collogs.UnimplementedLogsServiceServer
	mu    sync.Mutex
	first firstAnswer
	// calls counts every copy that came, and dropped what the drop events said.
	calls, dropped int64
}

func (l *logsReceiver) take(req *collogs.ExportLogsServiceRequest) (answer firstAnswer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, resource := range req.GetResourceLogs() {
		for _, record := range resource.GetScopeLogs()[0].GetLogRecords() {
			if record.GetEventName() == call.CallEvent {
				l.calls++
			} else {
				l.dropped += record.GetAttributes()[1].GetValue().GetIntValue()
			}
		}
	}
	answer, l.first = l.first, firstAnswer{httpStatus: http.StatusOK}
	return answer
}

func (l *logsReceiver) Export(_ context.Context, req *collogs.ExportLogsServiceRequest) (*collogs.ExportLogsServiceResponse, error) {
	answer := l.take(req)
	return &collogs.ExportLogsServiceResponse{PartialSuccess: answer.partial}, answer.grpcStatus.Err()
}

func (l *logsReceiver) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var req collogs.ExportLogsServiceRequest
	body, _ := io.ReadAll(r.Body)
	_ = proto.Unmarshal(body, &req)
	answer := l.take(&req)
	body, _ = proto.Marshal(&collogs.ExportLogsServiceResponse{PartialSuccess: answer.partial})
	w.Header().Set("Content-Type", "application/x-protobuf")
	w.WriteHeader(answer.httpStatus)
	_, _ = w.Write(body)
}

func (l *logsReceiver) listen(t *testing.T, protocol string) (url string) {
	if protocol == protocolHTTP {
		server := httptest.NewServer(l)
		t.Cleanup(server.Close)
		return server.URL
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer()
	collogs.RegisterLogsServiceServer(server, l)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return "http://" + listener.Addr().String()
}

func TestWhatAReceiverRejectsIsDroppedAndTheRestIsSentAgain(t *testing.T) {
	busy, _ := status.New(codes.ResourceExhausted, "").WithDetails(&errdetails.RetryInfo{})
	for name, c := range map[string]struct {
		first          firstAnswer
		calls, dropped int64
	}{
		"a part":       {firstAnswer{200, nil, &collogs.ExportLogsPartialSuccess{RejectedLogRecords: 2, ErrorMessage: "too\nold"}}, 5, 2},
		"a warning":    {firstAnswer{200, nil, &collogs.ExportLogsPartialSuccess{ErrorMessage: "upgrade"}}, 5, 0},
		"bad data":     {firstAnswer{400, status.New(codes.InvalidArgument, ""), nil}, 5, 5},
		"too large":    {firstAnswer{413, status.New(codes.ResourceExhausted, ""), nil}, 5, 5},
		"busy":         {firstAnswer{429, busy, nil}, 10, 0},
		"down":         {firstAnswer{503, status.New(codes.Unavailable, ""), nil}, 10, 0},
		"a stale pass": {firstAnswer{401, status.New(codes.Unauthenticated, ""), nil}, 10, 0},
	} {
		for _, protocol := range []string{protocolHTTP, protocolGRPC} {
			t.Run(name+" by "+protocol, func(t *testing.T) {
				receiver := &logsReceiver{first: c.first}
				t.Setenv("OTEL_LOGS_EXPORTER", "otlp")
				t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
				t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", receiver.listen(t, protocol))
				var counted int64
				res, _ := Resource(t.Context(), "shop")
				sender, err := NewRecords(t.Context(), RecordsConfig{Resource: res, OnDrop: func(n int64) { counted += n }})
				if err != nil {
					t.Fatal(err)
				}
				for i := range 5 {
					sender.Record(t.Context(), &call.Record{ID: fmt.Sprint(i), Time: time.Now()})
				}
				if err := sender.Shutdown(t.Context()); err != nil {
					t.Fatal(err)
				}
				faults := strings.Join(sender.Faults(), " ")
				if receiver.calls != c.calls || receiver.dropped != c.dropped || counted != c.dropped || strings.Contains(faults, "rejected") != (c.dropped > 0) {
					t.Errorf("%d calls came, %d were said to be dropped and %d counted; %s", receiver.calls, receiver.dropped, counted, faults)
				}
			})
		}
	}
}
