package panics

import (
	"strings"
	"testing"

	"go.opentelemetry.io/otel"
)

func survive(f func()) (err error) {
	defer func() { err = Report(recover()) }()
	f()
	return nil
}

func firstCulprit()  { panic("first") }
func secondCulprit() { panic("second") }

func TestEachSiteIsLoggedOnceWithItsStack(t *testing.T) {
	clear(reported.at)
	var logged []string
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { logged = append(logged, err.Error()) }))
	for range 3 {
		if err := survive(firstCulprit); err.Error() != "internal fault: first" {
			t.Errorf("the error is %q", err)
		}
		_ = survive(secondCulprit)
	}
	if len(logged) != 2 || !strings.Contains(logged[0], "panics.firstCulprit") || !strings.Contains(logged[1], "panics.secondCulprit") {
		t.Errorf("logged %q", logged)
	}
}
