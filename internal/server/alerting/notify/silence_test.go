package notify

import (
	"bytes"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

func silenced(names ...string) []Alert {
	alerts := firing(names...)
	for i := range alerts {
		alerts[i].Silenced = true
	}
	return alerts
}

func TestASilenceHoldsBackNotificationsAndEndsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var net network
		dir := t.TempDir()
		n := net.start(t, Config{WebhookURL: hookURL})
		n.Resume(dir)
		n.Update(firing("Known", "KnownAndBrief"))
		net.wantNotifications(t, "firing Known", "firing KnownAndBrief")
		n.Update(silenced("Known", "KnownAndBrief", "New", "NewAndBrief"))
		net.wantNotifications(t)
		n.Update(silenced("Known", "New"))
		net.wantNotifications(t, "resolved KnownAndBrief")

		check(t, n.Close())
		n = net.start(t, Config{WebhookURL: hookURL})
		n.Resume(dir)
		n.Update(firing("Known", "New"))
		n.Update(firing("Known", "New"))
		net.wantNotifications(t, "firing Known", "firing New")
	})
}

func TestANotificationThatWasWaitingIsSilencedToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var net network
		n := net.start(t, Config{WebhookURL: hookURL})
		net.answerWith(status(http.StatusBadGateway, ""))
		n.Update(firing("A"))
		wait(time.Minute)
		n.Update(silenced("A"))
		net.answerWith(nil)
		wait(time.Hour)
		net.wantNotifications(t)
		n.Update(firing("A"))
		net.wantNotifications(t, "firing A")
	})
}

func TestAnAlertmanagerDoesNotLoseASilencedAlertThatItKnows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var net network
		n := net.start(t, Config{AlertmanagerURL: alertmanagerURL})
		n.Update(firing("Known"))
		net.take(alertmanagerPath)
		for range 10 {
			wait(resendEvery)
			n.Update(silenced("Known", "New"))
			if sent := bytes.Join(net.take(alertmanagerPath), nil); !bytes.Contains(sent, []byte("Known")) || bytes.Contains(sent, []byte("New")) {
				t.Fatalf("sent %s", sent)
			}
		}
	})
}
