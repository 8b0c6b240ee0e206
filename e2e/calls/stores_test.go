//go:build e2e

// Package calls follows records through the real Collector and VictoriaLogs, and through an exporter that is killed.
package calls

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stopscope/stopscope/e2e/internal/rig"
	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/calllog/logtest"
	"github.com/stopscope/stopscope/internal/server/calllog/victoria"
	"github.com/stopscope/stopscope/internal/sink/otlp"
)

// stored counts a node's rows, copies and all, but for the empty ones that a deletion leaves.
func stored(t testing.TB, base string) (n int) {
	resp, err := http.PostForm(base+"/select/logsql/query", url.Values{"query": {"_time:10d _msg:stopscope | stats count() n"}})
	rig.Check(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	rig.Check(t, err)
	_, err = fmt.Sscanf(string(body), `{"n":"%d"}`, &n)
	rig.Check(t, err)
	return n
}

// visibly makes a write wait until VictoriaLogs shows all of it.
func visibly(t testing.TB, base string, write func(call.Batch)) func(call.Batch) {
	return func(batch call.Batch) {
		written := stored(t, base) + len(batch.Calls) + len(batch.Drops)
		write(batch)
		rig.Eventually(t, rig.Patience, func() error {
			if n := stored(t, base); n != written {
				return fmt.Errorf("%d of %d rows are stored", n, written)
			}
			return nil
		})
	}
}

func open(t testing.TB, base string) *victoria.Store {
	store, err := victoria.Open(base)
	rig.Check(t, err)
	return store
}

func throughCollector(t *testing.T, victoriaURL, protocol string) func(call.Batch) {
	collector := rig.StartCollector(t, rig.FreeAddress(t), strings.TrimPrefix(victoriaURL, "http://"))
	endpoint := map[string]string{"grpc": collector.GRPCEndpoint, "http/protobuf": collector.HTTPEndpoint}[protocol]
	t.Setenv("OTEL_LOGS_EXPORTER", "otlp")
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint)
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
	t.Setenv("OTEL_RESOURCE_ATTRIBUTES", "version=the-senders,user=root,label.team=platform") // VictoriaLogs mixes them with a record's.
	resource, err := otlp.Resource(t.Context(), "sender")
	rig.Check(t, err)
	sender, err := otlp.NewRecords(t.Context(), otlp.RecordsConfig{Resource: resource})
	rig.Check(t, err)
	t.Cleanup(func() { rig.Check(t, sender.Shutdown(t.Context())) })
	return visibly(t, victoriaURL, func(batch call.Batch) { rig.Check(t, sender.Write(t.Context(), batch)) })
}

func TestVictoriaLogsThroughTheCollector(t *testing.T) {
	_, base := rig.StartVictoriaLogs(t)
	logtest.Suite(t, throughCollector(t, base, "http/protobuf"), open(t, base))
}

func TestVictoriaLogsWrittenDirectlyAndAskedInParts(t *testing.T) {
	_, base := rig.StartVictoriaLogs(t)
	store := open(t, base)
	store.MostToCount, store.MostToSift = 700, 400
	logtest.Suite(t, visibly(t, base, func(batch call.Batch) { rig.Check(t, store.Write(t.Context(), batch)) }), store)
}

func TestVictoriaLogsThatLimitsAQuerysRange(t *testing.T) {
	_, base := rig.StartVictoriaLogs(t, "-search.maxQueryTimeRange=30d")
	store := open(t, base)
	logtest.Suite(t, visibly(t, base, func(batch call.Batch) { rig.Check(t, store.Write(t.Context(), batch)) }), store)
}

func TestAClusterOfTwoStorageNodes(t *testing.T) {
	_, a := rig.StartVictoriaLogs(t)
	nodeB, b := rig.StartVictoriaLogs(t)
	_, front := rig.StartVictoriaLogs(t, "-search.allowPartialResponse", "-storageNode="+strings.ReplaceAll(a+","+b, "http://", ""))
	store := open(t, front)
	senders := []func(call.Batch){throughCollector(t, front, "grpc"), visibly(t, front, func(batch call.Batch) { rig.Check(t, store.Write(t.Context(), batch)) })}
	logtest.Suite(t, func(batch call.Batch) {
		// What is sent again takes the other route, so that some copies land on the other node.
		senders[0](batch)
		senders[0] = senders[1]
	}, store)
	if onA, onB := stored(t, a), stored(t, b); onA == 0 || onB == 0 {
		t.Errorf("the nodes hold %d and %d rows", onA, onB)
	}
	nodeB.Kill()
	if table, err := store.Totals(t.Context(), calllog.Selection{}, nil); err == nil {
		t.Errorf("half of a cluster answered as if it were whole: %+v", table)
	}
}

func TestAnErrorOfVictoriaLogsGivesItsCauseAndNotTheQuery(t *testing.T) {
	for flag, cause := range map[string]string{"-search.maxQueryLen=50": "maxQueryLen", "-storageNode=" + rig.FreeAddress(t): "refused"} {
		_, base := rig.StartVictoriaLogs(t, flag)
		_, err := open(t, base).Totals(t.Context(), calllog.Selection{Filters: map[string][]string{"user": {"PRIVATE"}}}, nil)
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "PRIVATE") {
			t.Errorf("%s: the error is %v", flag, err)
		}
	}
}

func TestErasingFromVictoriaLogsKeepsTheMoney(t *testing.T) {
	const user = "ann@example.com"
	calls := logtest.NewFleet(1).Calls(1500, time.Now().Add(-72*time.Hour), time.Now().Add(-time.Minute))
	for i, r := range calls {
		if i%2 == 0 {
			r.User, r.Session = user, fmt.Sprint("of-ann-", i/4)
		} else if i%100 == 1 {
			r.Session = calls[i-1].Session
		}
	}
	_, base := rig.StartVictoriaLogs(t, "-delete.enable=false")
	if _, err := open(t, base).Erase(t.Context(), []string{user}, func([]string) {}); err == nil || !strings.Contains(err.Error(), "not erased") {
		t.Errorf("with deletion off, the error is %v", err)
	}
	_, base = rig.StartVictoriaLogs(t, "-delete.enable")
	store := open(t, base)
	throughCollector(t, base, "grpc")(call.Batch{Calls: append(calls[:10:10], calls...)})
	other := calls[101].User
	logtest.CheckErasure(t, store, calls, user)
	if n := stored(t, base); n != len(calls)+10 {
		t.Errorf("%d rows are left of %d", n, len(calls)+10)
	}
	// This one's call has been copied once already.
	calls[101].Session = ""
	if erased, err := store.Erase(t.Context(), []string{other}, func([]string) {}); err != nil || erased.Calls == 0 || stored(t, base) != len(calls)+10 {
		t.Errorf("a second erasure: %+v, %v", erased, err)
	}
}

func TestOneOldRecordDoesNotBackdateANewVictoriaLogs(t *testing.T) {
	_, base := rig.StartVictoriaLogs(t)
	store, fleet := open(t, base), logtest.NewFleet(1)
	store.Begin()
	defer func() { rig.Check(t, store.Close()) }()
	rig.Check(t, store.Write(t.Context(), call.Batch{Calls: []*call.Record{fleet.Call(time.Now().Add(-120 * time.Hour)), fleet.Call(time.Now().Add(-24 * time.Hour))}}))
	rig.Eventually(t, rig.Patience, func() error {
		for hours, short := range map[time.Duration]bool{100: true, 23: false} {
			table, err := store.Totals(t.Context(), calllog.Selection{From: time.Now().Add(-hours * time.Hour)}, nil)
			if err != nil || stored(t, base) != 3 || table.Coverage.Short != short {
				return fmt.Errorf("%d hours have %+v (%w)", hours, table.Coverage, err)
			}
		}
		return nil
	})
}
