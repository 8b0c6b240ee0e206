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

func ended(alerts []Alert) []Alert {
	for i := range alerts {
		alerts[i].EndsAt = time.Now()
	}
	return alerts
}

func TestOnlyAReceiverThatHeardOfAnAlertHearsOfItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var net network
		n := net.start(t, Config{WebhookURL: hookURL})
		n.Update(firing("Heard"))
		net.wantNotifications(t, "firing Heard")
		net.answerWith(status(http.StatusBadGateway, "600"))
		n.Update(firing("Heard", "Unheard"))
		wait(time.Second)
		n.Update(silenced("Heard", "Unheard"))
		// The silence is lifted just as they end.
		n.Update(ended(firing("Heard", "Unheard")))
		net.answerWith(nil)
		wait(time.Hour)
		net.wantNotifications(t, "resolved Heard")
	})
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
		n.Update(append(silenced("Known", "New"), ended(silenced("KnownAndBrief", "NewAndBrief"))...))
		net.wantNotifications(t)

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
		equal(t, "faults with nothing left to send", n.Faults(), nil)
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
