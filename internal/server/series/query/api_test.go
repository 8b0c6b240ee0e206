package query

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/stopscope/stopscope/internal/server/host/limits"
)

func TestABusyStoreMakesQueriesWaitOnlySoLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := NewAPI(nil, func(context.Context) {}, zerolog.Nop())
		mux := http.NewServeMux()
		api.Register(mux)
		ask := func(path string) int {
			w := httptest.NewRecorder()
			mux.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/api/v1/"+path, nil))
			return w.Code
		}
		want := func(path string, code int, wait time.Duration) {
			t.Helper()
			asked := time.Now()
			if got := ask(path); got != code || time.Since(asked) != wait {
				t.Errorf("%s gave %d after %v, want %d after %v", path, got, time.Since(asked), code, wait)
			}
		}
		for range limits.QueriesAtOnce() {
			_ = api.running.Enter(t.Context())
		}
		want("query?query=1&timeout=1h", 503, limits.QueryTimeout)
		for range limits.MaxWaiting {
			go ask("query?query=1")
		}
		synctest.Wait()
		want("query?query=1", 503, 0)
		time.Sleep(limits.QueryTimeout)
	})
}

func TestOneHeavyQueryRunsAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		heavy := limits.NewGate(1)
		for i, c := range []struct {
			bytes float64
			want  error
		}{{2 * lightQueryBytes, nil}, {lightQueryBytes, nil}, {2 * lightQueryBytes, limits.ErrBusy}} {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			if err := (&memoryBudget{heavy: heavy}).charge(ctx, c.bytes); !errors.Is(err, c.want) {
				t.Errorf("query %d gave %v, want %v", i, err, c.want)
			}
			cancel()
		}
	})
}
