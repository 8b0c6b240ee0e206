package jobs

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
)

func TestTheCapLeavesRoomForConfiguredJobsAndFreesIdleOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var open sync.Map
		s, err := New(Config{Own: "own", Open: func(job string) ([]sdkmetric.Option, func(), error) {
			open.Store(job, true)
			return nil, func() { open.Delete(job) }, nil
		}})
		if err != nil {
			t.Fatal(err)
		}
		wantOpen := func(want bool, jobs ...string) {
			t.Helper()
			synctest.Wait()
			for _, job := range jobs {
				if _, got := open.Load(job); got != want {
					t.Errorf("%s is open: %v", job, got)
				}
			}
		}
		s.Reserve([]string{"checkout"})
		s.Monitor("streaming").InFlight(call.ProviderAnthropic, call.OpMessages).Add(1)
		s.Monitor("idle")
		time.Sleep(time.Minute)
		for i := range catalog.MaxJobs - 2 {
			s.Monitor(fmt.Sprint("run-", i))
		}
		for _, job := range []string{"late", strings.Repeat("x", 65)} {
			if s.Monitor(job) != s.Monitor(catalog.Other) {
				t.Errorf("%s does not count as other", job)
			}
		}
		s.Monitor("checkout")
		wantOpen(true, "checkout", "idle", "run-0")

		time.Sleep(2 * time.Hour)
		s.Monitor("late")
		wantOpen(true, "late", "streaming", "run-0")
		wantOpen(false, "idle")

		if err := s.Shutdown(t.Context()); err != nil {
			t.Error(err)
		}
		wantOpen(false, "own", "late")
	})
}
