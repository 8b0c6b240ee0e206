package intake

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/calllog/sqlite"
	"github.com/stopscope/stopscope/internal/server/host/folder"
	"github.com/stopscope/stopscope/internal/server/intake/sender"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A server is an intake with a data folder and a log.
type server struct {
	*Intake
	log *calllog.Log

	mu      sync.Mutex
	records []*call.Record
}

func newServer(t *testing.T, config Config) *server {
	config.Folder = folder.New(t.TempDir())
	must(0, config.Folder.Claim())
	s := &server{log: calllog.New(calllog.Config{Store: sqlite.Open(sqlite.Config{Path: config.Folder.Join(sqlite.FileName)})})}
	config.Log, config.Accept = s.log, func(r *call.Record) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.records = append(s.records, r)
		s.log.Record(context.Background(), r)
	}
	s.Intake = New(config)
	t.Cleanup(func() {
		must(0, s.Close())
		must(0, s.log.Close())
		must(0, config.Folder.Release())
	})
	return s
}

func (s *server) restart() {
	must(0, s.Close())
	s.Intake = New(s.config)
}

func (s *server) accepted() []*call.Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.records)
}

func (s *server) receiver() Receiver {
	return Receiver{Intake: s.Intake, Restore: func(*call.Record) {}, OnSender: func(string, sender.Delivery) {}, OnRefusal: func(error) {}, Flush: func(ctx context.Context) { _ = s.log.Flush(ctx) }}
}

func TestACallOrABatchItemCountsOnceWhateverRestarts(t *testing.T) {
	for name, restart := range map[string]func(*server){
		"no restart": func(*server) {},
		"a clean stop with no log": func(s *server) {
			s.config.Log = nil
			s.restart()
		},
		"a crash": func(s *server) {
			must(0, s.Close())
			must(0, os.Remove(s.config.Folder.Join(memoryFile)))
			s.Intake = New(s.config)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, ended := newServer(t, Config{}), time.Now()
			for range 2 {
				must(0, s.Take(t.Context(), call.Batch{Calls: []*call.Record{
					{ID: "call", Time: ended, Received: true, Operation: call.OpMessages}, {ID: "item", Time: time.Now(), Operation: call.OpBatchItem},
				}}))
				must(0, s.log.Flush(t.Context()))
				restart(s)
			}
			if got := s.accepted(); len(got) != 2 {
				t.Errorf("accepted were %+v", got)
			}
		})
	}
}

func TestOneAnswerInTwoBatchesCountsInEach(t *testing.T) {
	s := newServer(t, Config{})
	for _, batch := range []string{"a", "b", "", "b", "a"} {
		item := &call.Record{ID: call.IDOfItem(batch, "c0", "msg_1"), Time: time.Now(), Operation: call.OpBatchItem, BatchID: batch, CustomID: "c0"}
		must(0, s.Take(t.Context(), call.Batch{Calls: []*call.Record{item}}))
	}
	if got := s.accepted(); len(got) != 2 || got[0].ID == got[1].ID {
		t.Errorf("accepted were %+v", got)
	}
}

// A hungLog answers nothing.
type hungLog struct{}

func (hungLog) Known(ctx context.Context, _ []*call.Record) (map[string]bool, error) {
	return nil, hungLog{}.Write(ctx, call.Batch{})
}

func (hungLog) Write(ctx context.Context, _ call.Batch) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestCountingDoesNotWaitForALogThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		accepted, began := 0, time.Now()
		in := New(Config{Log: hungLog{}, Accept: func(*call.Record) { accepted++ }})
		for i := range 100 {
			must(0, in.Take(t.Context(), call.Batch{
				Calls: []*call.Record{{ID: fmt.Sprint(i), Time: began.Add(-time.Minute), Received: true}}, Drops: []call.Drop{{ID: fmt.Sprint(i), Calls: 1}},
			}))
		}
		if accepted != 100 || time.Since(began) > lookupTimeout || len(in.Missing()) != 100 {
			t.Errorf("%d calls were accepted in %v, and %d losses are on show", accepted, time.Since(began), len(in.Missing()))
		}
		must(0, in.Close())
	})
}

func TestACallThatIsSeenTwoWaysCountsOnceAndKeepsWhoMadeIt(t *testing.T) {
	const joined, reported = "proxy r1 ann@example.com web", "claude_code r1 ann@example.com web"
	device := strings.Repeat("d", 64)
	for name, c := range map[string]struct{ steps, want []string }{
		"telemetry follows":                  {[]string{"proxy r1", "7s", "claude_code r1"}, []string{joined}},
		"the session's later calls":          {[]string{"proxy r0", "claude_code r0", "1m", "proxy r1"}, []string{"proxy r0 ann@example.com web", joined}},
		"the first proxy is late":            {[]string{"claude_code r1", "10s", "proxy r1"}, []string{reported}},
		"a known proxy is late":              {[]string{"proxy r0", "1m", "claude_code r1", "10s", "proxy r1"}, []string{"proxy r0 " + device, joined}},
		"it is later than a restart":         {[]string{"claude_code r1", "restart", "5m", "proxy r1"}, []string{reported}},
		"telemetry after a restart":          {[]string{"proxy r1", "restart", "claude_code r1"}, []string{"proxy r1 " + device}},
		"an error with no request id":        {[]string{"proxy -", "claude_code -"}, []string{"proxy ann@example.com web"}},
		"one call did not pass the proxy":    {[]string{"proxy r1", "claude_code r1", "claude_code r2"}, []string{joined, "claude_code r2 ann@example.com web"}},
		"telemetry and a span":               {[]string{"claude_code r1", "spans r1"}, []string{reported}},
		"an upstream that repeats one id":    {[]string{"library r1", "library r1"}, []string{"library r1 bob", "library r1 bob"}},
		"the caller named a user of its own": {[]string{"library r1", "claude_code r1"}, []string{"library r1 bob web"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newServer(t, Config{})
				for i, step := range c.steps {
					source, requestID, isRecord := strings.Cut(step, " ")
					if step == "restart" {
						s.restart()
					} else if !isRecord {
						time.Sleep(must(time.ParseDuration(step)))
					} else {
						r := &call.Record{ID: fmt.Sprint(i), Time: time.Now(), Source: source, RequestID: strings.Trim(requestID, "-"), Received: source == call.FromProxy}
						r.Client, r.Session, r.User = "claude-cli/2", "s1", map[string]string{call.FromProxy: device, call.FromLibrary: "bob"}[source]
						if IsReport(r) {
							r.User, r.Labels = "ann@example.com", []call.Label{{Name: "team", Value: "web"}}
						}
						must(0, s.Take(t.Context(), call.Batch{Calls: []*call.Record{r}}))
					}
				}
				time.Sleep(longestWait + 2*time.Second)
				var got []string
				for _, r := range s.accepted() {
					got = append(got, strings.Join(strings.Fields(fmt.Sprintln(r.Source, r.RequestID, r.User, r.Label("team"))), " "))
				}
				if diff := cmp.Diff(c.want, got); diff != "" {
					t.Error(diff)
				}
			})
		})
	}
}
