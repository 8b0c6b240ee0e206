package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/rs/zerolog"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func wait(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// A network stands in for every receiver, so that tests can run on synctest's clock.
type network struct {
	mu       sync.Mutex
	answer   http.HandlerFunc
	attempts int
	taken    map[string][][]byte
}

func (n *network) RoundTrip(r *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(r.Body)
	n.mu.Lock()
	answer := n.answer
	n.attempts++
	n.mu.Unlock()
	w := httptest.NewRecorder()
	if answer != nil {
		answer(w, r)
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if w.Code == http.StatusOK {
		n.taken[r.URL.Path] = append(n.taken[r.URL.Path], body)
	}
	return w.Result(), nil
}

func (n *network) answerWith(answer http.HandlerFunc) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.answer = answer
}

func status(code int, retryAfter string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", retryAfter)
		w.Header().Set("Location", "/moved")
		w.WriteHeader(code)
	}
}

// take returns the bodies that a path has accepted since the last call.
func (n *network) take(path string) [][]byte {
	synctest.Wait()
	n.mu.Lock()
	defer n.mu.Unlock()
	defer delete(n.taken, path)
	return n.taken[path]
}

func (n *network) wantNotifications(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for _, body := range n.take("/hook") {
		var msg webhookMessage
		check(t, json.Unmarshal(body, &msg))
		got = append(got, msg.Status+" "+msg.CommonLabels["alertname"])
	}
	equal(t, "notifications", got, want)
}

func (n *network) start(t *testing.T, cfg Config) *Notifier {
	if n.taken == nil {
		n.taken = map[string][][]byte{}
	}
	notifier, err := newNotifier(cfg, n)
	check(t, err)
	t.Cleanup(func() { check(t, notifier.Close()) })
	return notifier
}

const (
	hookURL          = "http://127.0.0.1/hook"
	slackURL         = "http://127.0.0.1/slack"
	alertmanagerURL  = "http://127.0.0.1/prefix/"
	alertmanagerPath = "/prefix/api/v2/alerts"
)

func firing(names ...string) (alerts []Alert) {
	for _, name := range names {
		alerts = append(alerts, Alert{
			Labels: map[string]string{"alertname": name}, Annotations: map[string]string{"summary": "s"}, StartsAt: time.Now(), Episode: name,
		})
	}
	return alerts
}

func TestACauseThatIsFoundLateFollowsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var net network
		n := net.start(t, Config{WebhookURL: hookURL})
		update := func(cause string) {
			alerts := firing("A")
			if cause != "" {
				alerts[0].Annotations[CauseAnnotation], alerts[0].Explained = cause, true
			}
			n.Update(alerts)
		}
		update("")
		net.wantNotifications(t, "firing A")
		update("version v42")
		if got := net.take("/hook"); len(got) != 1 || !bytes.Contains(got[0], []byte("version v42")) {
			t.Errorf("got %s, want one notification with the cause", got)
		}
		update("") // As after a restart.
		update("version v42, by now 95%")
		net.wantNotifications(t)
	})
}

func TestWebhookPayload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var net network
		n := net.start(t, Config{WebhookURL: hookURL, ExternalURL: "http://127.0.0.1:4381"})
		for range 100 {
			n.Update(firing("A", "A"))
			wait(time.Minute)
		}
		n.Update(nil)
		n.Update(nil)
		const payload = `{"version":"4","groupKey":"{}:{alertname=\"A\"}","truncatedAlerts":0,"status":%[1]q,"receiver":"stopscope",` +
			`"groupLabels":{"alertname":"A"},"commonLabels":{"alertname":"A"},"commonAnnotations":{"summary":%[3]q},` +
			`"externalURL":"http://127.0.0.1:4381","alerts":[{"labels":{"alertname":"A"},"annotations":{"summary":%[3]q},` +
			`"startsAt":"2000-01-01T00:00:00Z","endsAt":%[2]q,"generatorURL":"http://127.0.0.1:4381","status":%[1]q,"fingerprint":"d2c6efc389df0927"}]}`
		equal(t, "payloads", string(bytes.Join(net.take("/hook"), []byte("\n"))),
			fmt.Sprintf(payload, "firing", "0001-01-01T00:00:00Z", "s")+"\n"+
				fmt.Sprintf(payload, "resolved", "2000-01-01T01:40:00Z", "Ended after 1 h 40 min. It last said: s"))
	})
}

func TestAlertmanagerKeepsHearingOfWhatFires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var net network
		n := net.start(t, Config{WebhookURL: hookURL, AlertmanagerURL: alertmanagerURL})
		watchdog := firing("Watchdog")
		watchdog[0].Labels["severity"] = "none"
		for range 15 {
			n.Update(watchdog)
			wait(10 * time.Second)
		}
		n.Update(nil)
		var spans []string
		for _, body := range net.take(alertmanagerPath) {
			var alerts []postableAlert
			check(t, json.Unmarshal(body, &alerts))
			for _, a := range alerts {
				spans = append(spans, a.StartsAt.Format("04:05")+" to "+a.EndsAt.Format("04:05"))
			}
		}
		equal(t, "alerts", spans, []string{"00:00 to 04:00", "00:00 to 05:00", "00:00 to 06:00", "00:00 to 02:30"})
		net.wantNotifications(t)
	})
}

func TestTheHeartbeatLastsAsLongAsTheWatchdog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var net network
		n := net.start(t, Config{HeartbeatURL: hookURL})
		alerts := firing("Other", "Watchdog")
		alerts[1].Labels["severity"] = "none"
		for _, c := range []struct {
			alerts []Alert
			want   []string
		}{{alerts, slices.Repeat([]string{"firing Watchdog"}, 3)}, {alerts[:1], nil}} {
			for range 18 {
				n.Update(c.alerts)
				wait(10 * time.Second)
			}
			net.wantNotifications(t, c.want...)
		}
	})
}

func TestNotificationsAreRetriedInOrder(t *testing.T) {
	for _, code := range []int{302, 401, 404, 429, 500} {
		synctest.Test(t, func(t *testing.T) {
			var failures atomic.Int64
			net := network{answer: status(code, "")}
			n := net.start(t, Config{WebhookURL: hookURL, OnFailure: func(string) { failures.Add(1) }})
			n.Update(firing("A"))
			n.Update(firing("B"))
			wait(time.Hour)
			if got := failures.Load(); got < 40 || got > 140 || int(got) != net.attempts {
				t.Errorf("%d: %d failures in %d attempts, want about one a minute", code, got, net.attempts)
			}
			equal(t, "faults", n.Faults(), []string{fmt.Sprintf("Alert notifications are not reaching the webhook receiver, and are being tried again: it answered %d %s.", code, http.StatusText(code))})
			net.answerWith(nil)
			wait(2 * maxRetryDelay)
			net.wantNotifications(t, "firing A", "firing B", "resolved A")
			equal(t, "faults", n.Faults(), nil)
		})
	}
}

func TestRetryAfterIsObeyed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		net := network{answer: status(429, "120")}
		net.start(t, Config{WebhookURL: hookURL}).Update(firing("A"))
		wait(time.Second)
		net.answerWith(nil)
		wait(118 * time.Second)
		net.wantNotifications(t)
		wait(time.Second)
		net.wantNotifications(t, "firing A")
	})
}

func TestARefusedNotificationDoesNotHoldUpTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		net := network{answer: status(400, "")}
		n := net.start(t, Config{WebhookURL: hookURL})
		n.Update(firing("A"))
		synctest.Wait()
		net.answerWith(nil)
		n.Update(firing("A", "B"))
		net.wantNotifications(t, "firing B")
		equal(t, "faults", n.Faults(), []string{
			"A notification of A was dropped for good at 00:00 UTC, since the webhook receiver refused to take it: it answered 400 Bad Request.",
		})
		equal(t, "deliveries", n.Deliveries(), []Delivery{
			{"A", "webhook", false, Pending}, {"A", "webhook", false, Dropped}, {"B", "webhook", false, Pending}, {"B", "webhook", false, Delivered},
		})
		wait(dropShownFor)
		equal(t, "faults", n.Faults(), nil)
	})
}

func TestAHungReceiverDelaysNoOtherNorTheExit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		net := network{answer: func(_ http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/slack" {
				<-r.Context().Done()
			}
		}}
		n := net.start(t, Config{WebhookURL: hookURL, SlackURL: slackURL})
		n.Update(firing("A"))
		net.wantNotifications(t, "firing A")
		wait(attemptTimeout + 2*time.Second)
		equal(t, "faults", n.Faults(), []string{"Alert notifications are not reaching the slack receiver, and are being tried again: it did not answer in time."})
		closing := time.Now()
		check(t, n.Close())
		equal(t, "the time to close", time.Since(closing), closeGrace)
	})
}

func TestARestartNeitherRepeatsNorLosesANotification(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The first notification is still on its way at Close.
		net := network{answer: func(http.ResponseWriter, *http.Request) { time.Sleep(time.Second) }}
		dir := t.TempDir()
		run := func(alerts ...string) {
			n := net.start(t, Config{WebhookURL: hookURL})
			n.Resume(dir)
			n.Update(firing(alerts...))
			synctest.Wait()
			check(t, n.Close())
		}
		run("A")
		net.wantNotifications(t, "firing A")
		net.answerWith(status(500, ""))
		run("A", "B")
		net.answerWith(nil)
		run("A", "B")
		net.wantNotifications(t, "firing B")
		run("B")
		net.wantNotifications(t, "resolved A")
	})
}

func TestAFullQueueCatchesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		net := network{answer: status(500, "")}
		n := net.start(t, Config{WebhookURL: hookURL})
		for range maxQueued {
			n.Update(firing("Flapping"))
			n.Update(nil)
		}
		n.Update(firing("Lasting"))
		net.answerWith(nil)
		wait(2 * maxRetryDelay)
		equal(t, "the notifications kept", len(net.take("/hook")), maxQueued)
		n.Update(firing("Lasting"))
		net.wantNotifications(t, "firing Lasting")
	})
}

func TestTestReachesEveryReceiver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var net network
		n := net.start(t, Config{WebhookURL: hookURL, SlackURL: slackURL, AlertmanagerURL: alertmanagerURL})
		check(t, n.Test(t.Context()))
		for _, path := range []string{"/hook", "/slack", alertmanagerPath} {
			if got := net.take(path); len(got) != 1 || !bytes.Contains(got[0], []byte("StopscopeTest")) {
				t.Errorf("%s got %q", path, got)
			}
		}
		if err := net.start(t, Config{}).Test(t.Context()); err == nil {
			t.Error("a test with no receiver passed")
		}
	})
}

func TestURLsStaySecret(t *testing.T) {
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "drop") {
			panic(http.ErrAbortHandler)
		}
		http.Error(w, r.URL.String(), http.StatusNotFound)
	}))
	defer echo.Close()
	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	host := echo.Listener.Addr().String()

	for address, reason := range map[string]string{
		"http://SECRET:SECRET@" + host + "/SECRET?k=SECRET": "404",
		echo.URL + "/SECRET/drop":                           "connection",
		"https://" + host + "/SECRET":                       "HTTP response to HTTPS",
		untrusted.URL + "/SECRET":                           "certificate",
		host + "/SECRET":                                    "not a valid",
		"ftp://" + host + "/SECRET":                         "not a valid",
		echo.URL + "/SECRET%zz":                             "not a valid",
	} {
		var shown bytes.Buffer
		failed, fail := context.WithCancel(t.Context())
		defer fail()
		n, err := New(Config{SlackURL: address, Logger: zerolog.New(&shown), OnFailure: func(string) { fail() }})
		if err == nil {
			dir := t.TempDir()
			n.Resume(dir)
			n.Update(firing("A"))
			<-failed.Done()
			err = n.Test(t.Context())
			check(t, n.Close())
			saved, readErr := os.ReadFile(filepath.Join(dir, "notices-slack.json"))
			check(t, readErr)
			fmt.Fprintln(&shown, n.Faults(), string(saved))
		}
		fmt.Fprintln(&shown, err)
		if text := shown.String(); strings.Contains(text, "SECRET") || strings.Contains(text, "127.0.0.1") || !strings.Contains(text, reason) {
			t.Errorf("%s: want %q and no part of the URL in:\n%s", address, reason, text)
		}
	}
}
