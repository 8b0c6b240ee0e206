package silence

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stopscope/stopscope/internal/server/host/folder"
)

func claim(t *testing.T) *folder.Folder {
	f := folder.New(t.TempDir())
	if err := f.Claim(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = f.Release() })
	return f
}

func ask(t *testing.T, b *Book, method, path, body string, code int, want string) {
	t.Helper()
	mux, w := http.NewServeMux(), httptest.NewRecorder()
	b.Register(mux)
	mux.ServeHTTP(w, httptest.NewRequest(method, "/api/v1/silences"+path, strings.NewReader(body)))
	if w.Code != code || !strings.Contains(w.Body.String(), want) {
		t.Errorf("%s %.80s: got %d %s, want %d %s", method, body, w.Code, w.Body, code, want)
	}
}

// synctest's clock starts at midnight of this day.
const anHour = `{"match":{"job":"search"},"reason":" load test ","until":"2000-01-01T02:00:00+01:00"}`

var search = map[string]string{"alertname": "A", "job": "search"}

func TestASilenceLastsAcrossRestartsUntilItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := claim(t)
		ask(t, NewBook(f), "POST", "", anHour, 201, `"reason":"load test"`)
		b := NewBook(f)
		ask(t, b, "GET", "", "", 200, `"until":"2000-01-01T01:00:00Z"`)
		on := b.Covering()
		if on(search) == nil || on(map[string]string{"job": "chat"}) != nil || on(map[string]string{"job": "search", "severity": "none"}) != nil {
			t.Error("want it to cover that job's alerts alone, and no watchdog")
		}

		ask(t, b, "DELETE", "/"+on(search).ID, "", 200, "")
		ask(t, b, "DELETE", "/"+on(search).ID, "", 404, "no such silence")
		ask(t, NewBook(f), "GET", "", "", 200, `{"silences":[]}`)

		ask(t, b, "POST", "", anHour, 201, "")
		time.Sleep(time.Hour)
		if b.Covering()(search) != nil {
			t.Error("it outlasted its end")
		}
	})
}

func TestAnExactSilenceLeavesAlertsWithMoreLabels(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := claim(t)
		ask(t, NewBook(f), "POST", "", strings.Replace(anHour, `"search"}`, `"search","alertname":"A"},"exact":true`, 1), 201, `"exact":true`)
		on := NewBook(f).Covering()
		if on(search) == nil || on(map[string]string{"alertname": "A", "job": "search", "team": "pay"}) != nil || on(map[string]string{"job": "search"}) != nil {
			t.Error("want it to cover the one alert that has just those labels")
		}
	})
}

func TestBadSilencesAreRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewBook(claim(t))
		for _, c := range [][3]string{
			{`"job":"search"`, ``, "match needs a label"},
			{`"search"`, `""`, "match needs a label"},
			{`load test`, ``, "needs a reason"},
			{`load test`, strings.Repeat("x", 501), "needs a reason"},
			{`load test`, strings.Repeat("x", 9000), "too large"},
			{`2000-01-01`, `1999-12-31`, "needs an end"},
			{`2000-01-01`, `2001-01-01`, "needs an end"},
			{`"until"`, `"endsAt"`, `unknown field`},
			{`T02:00:00+01:00`, ``, "want JSON"},
		} {
			ask(t, b, "POST", "", strings.Replace(anHour, c[0], c[1], 1), 400, c[2])
		}
		ask(t, b, "GET", "", "", 200, `{"silences":[]}`)
	})
}

func TestFaultsOfTheFolderSilenceNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ask(t, NewBook(folder.New(t.TempDir())), "POST", "", anHour, 503, "not available")

		f := claim(t)
		if err := os.WriteFile(f.Join(fileName), []byte(`[{"until":"2000-01-02T00:00:00Z"}]`), 0o600); err != nil {
			t.Fatal(err)
		}
		b := NewBook(f)
		if faults := strings.Join(b.Faults(), ""); !strings.Contains(faults, "kept as silences.json.damaged") {
			t.Errorf("the UI says %q", faults)
		}
		if err := os.RemoveAll(f.Path()); err != nil {
			t.Fatal(err)
		}
		ask(t, b, "POST", "", anHour, 503, "nothing was changed")
		if b.Covering()(search) != nil {
			t.Error("an alert is silenced")
		}
	})
}
