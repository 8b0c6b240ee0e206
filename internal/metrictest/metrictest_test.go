package metrictest

import (
	"testing"

	"github.com/stopscope/stopscope/internal/call"
)

// A spy is a test that notes its failure and goes on.
type spy struct {
	testing.TB
	failed  bool
	cleanup func()
}

func (s *spy) Fatalf(string, ...any) { s.failed = true }
func (s *spy) Error(...any)          { s.failed = true }
func (s *spy) Cleanup(f func())      { s.cleanup = f }

func TestAMisspeltNameFailsEvenAtZero(t *testing.T) {
	for line, fails := range map[string]bool{
		`claude_errors_total{class="auth"} 0`: false, `claude_error_total 0`: true,
		`claude_errors_total{klass="auth"} 0`: true, `claude_errors_total{class="oath"} 0`: true,
	} {
		test := &spy{TB: t}
		if New(test).Want(line); test.failed != fails {
			t.Errorf("%s: failed is %v", line, test.failed)
		}
	}
}

func TestALateDoubleCountFails(t *testing.T) {
	test := &spy{TB: t}
	meters := New(test)
	count := func() { meters.Monitor()("").Record(t.Context(), &call.Record{Outcome: call.Canceled}) }
	count()
	if meters.Want(`claude_requests_total 1`); test.failed {
		t.Fatal("the first count failed")
	}
	count()
	if test.cleanup(); !test.failed {
		t.Error("the second count passed")
	}
}
