package notify

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/google/renameio/v2/maybe"
	"github.com/rs/zerolog"
)

const (
	attemptTimeout = 10 * time.Second
	maxRetryDelay  = time.Minute
	closeGrace     = 2 * time.Second
	// maxOwed bounds the queue of a receiver that stays down.
	maxOwed = 5000
	// An Alertmanager resolves an alert that is not sent again. These are Prometheus's timings.
	resendEvery = time.Minute
	validFor    = 4 * resendEvery
)

// A format is one kind of receiver.
type format struct {
	name, url, path string
	encode          func(batch []Alert, externalURL string) ([]byte, error)
	// maxBatch is how many alerts one request may carry.
	maxBatch int
	// expires marks a receiver that forgets an alert unless it keeps hearing of it.
	expires bool
}

// A ledger is what a receiver needs to carry over a restart.
type ledger struct {
	// Firing holds, by fingerprint, the alerts whose firing notification is delivered or owed.
	Firing map[string]Alert `json:"firing"`
	// Owed holds the notifications to deliver, oldest first.
	Owed []Alert `json:"owed"`
}

// A receiver has its own queue and goroutine, so that a slow one delays no other.
type receiver struct {
	format
	client      *http.Client
	externalURL string
	log         zerolog.Logger
	onFailure   func(receiver string)
	wake        chan struct{}

	mu       sync.Mutex
	ledger   ledger
	file     string
	unsaved  bool
	resentAt time.Time
	err      error
}

func newReceiver(kind format, client *http.Client, cfg Config) *receiver {
	return &receiver{
		format: kind, client: client, externalURL: cfg.ExternalURL, onFailure: cfg.OnFailure,
		log:  cfg.Logger.With().Str("receiver", kind.name).Logger(),
		wake: make(chan struct{}, 1),
	}
}

func (r *receiver) update(alerts []Alert, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	resend := r.expires && len(r.ledger.Owed) == 0 && now.Sub(r.resentAt) >= resendEvery
	if resend {
		r.resentAt = now
	}
	firing, impacts := make(map[string]Alert, len(alerts)), map[string]string{}
	for _, a := range alerts {
		id := a.fingerprint()
		if a.Over {
			impacts[id] = a.Impact
			continue
		}
		// The watchdog always fires: only an Alertmanager can make use of that.
		if _, twice := firing[id]; twice || (a.Labels["severity"] == "none" && !r.expires) {
			continue
		}
		before, known := r.ledger.Firing[id]
		if known {
			a = a.continuing(before)
		}
		switch news := !known || before.Silenced; {
		case a.Silenced && !known:
		case !a.Silenced && news:
			// An alert that finds the queue full stays as it was, so a later call offers it again.
			if r.owe(a) {
				firing[id] = a
			} else if known {
				firing[id] = before
			}
		default:
			// An Alertmanager would take silence for the end of an alert that it knows.
			// And no notification waits long for its cause, so one that is found later follows it.
			if resend || !a.Silenced && before.cause() == "" && a.cause() != "" {
				r.owe(a)
			}
			if firing[id] = a; a.Silenced && !news {
				r.unsaved = true
				r.nudge()
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(r.ledger.Firing)) {
		if _, still := firing[id]; still {
			continue
		}
		if !r.owe(closing(r.ledger.Firing[id], impacts[id], now)) {
			firing[id] = r.ledger.Firing[id]
		}
	}
	r.ledger.Firing = firing
}

func (r *receiver) owe(notification Alert) bool {
	if len(r.ledger.Owed) >= maxOwed {
		return false
	}
	r.ledger.Owed = append(r.ledger.Owed, notification)
	r.unsaved = true
	r.nudge()
	return true
}

func (r *receiver) nudge() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// nextBatch returns the oldest notification and those behind it of the same alert name and status.
func (r *receiver) nextBatch() []Alert {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.expires { // A notification may have been waiting when its silence began.
		r.ledger.Owed = slices.DeleteFunc(r.ledger.Owed, func(a Alert) bool { return !a.resolved() && r.ledger.Firing[a.fingerprint()].Silenced })
	}
	owed := r.ledger.Owed
	n := 0
	for n < min(len(owed), r.maxBatch) && owed[n].name() == owed[0].name() && owed[n].resolved() == owed[0].resolved() {
		n++
	}
	return slices.Clone(owed[:n])
}

func (r *receiver) run(ctx context.Context) {
	defer r.save()
	// Cutting off a request that has arrived would repeat its notification after the restart.
	sendCtx, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	context.AfterFunc(ctx, func() { time.AfterFunc(closeGrace, abort) })

	delays := backoff.NewExponentialBackOff()
	delays.InitialInterval, delays.MaxInterval = time.Second, maxRetryDelay
	for ctx.Err() == nil {
		r.save()
		batch := r.nextBatch()
		if len(batch) == 0 {
			select {
			case <-r.wake:
			case <-ctx.Done():
			}
			continue
		}
		retry, notBefore := r.attempt(sendCtx, batch)
		if !retry {
			delays.Reset()
			continue
		}
		select {
		case <-time.After(max(delays.NextBackOff(), notBefore)):
		case <-ctx.Done():
		}
	}
}

// attempt posts the batch at the front of the queue, and removes it unless it is worth another try.
func (r *receiver) attempt(ctx context.Context, batch []Alert) (retry bool, notBefore time.Duration) {
	err := r.post(ctx, batch)
	if err != nil {
		retry = true
		if refusal, ok := errors.AsType[*statusError](err); ok {
			retry, notBefore = !refusal.blamesNotification(), refusal.retryAfter
		}
		r.onFailure(r.name)
		r.log.Warn().Err(err).Str("alert", batch[0].name()).Bool("will_retry", retry).Msg("alert notification not delivered")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.err = err
	if !retry {
		r.ledger.Owed = slices.Delete(r.ledger.Owed, 0, len(batch))
		r.unsaved = true
	}
	return retry, notBefore
}

func (r *receiver) lastError() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.err
}

func (r *receiver) resume(file string) {
	var saved ledger
	data, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(data, &saved)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		r.log.Warn().Err(err).Str("file", file).Msg("cannot read which notifications were sent; firing alerts will be sent again")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.file = file
	if err != nil {
		return
	}
	// Notifications may have been queued while the folder could not be read.
	r.ledger.Owed = append(r.ledger.Owed, saved.Owed...)
	if r.ledger.Firing == nil {
		r.ledger.Firing = map[string]Alert{}
	}
	maps.Copy(r.ledger.Firing, saved.Firing)
	r.nudge()
}

func (r *receiver) save() {
	r.mu.Lock()
	if !r.unsaved || r.file == "" {
		r.mu.Unlock()
		return
	}
	r.unsaved = false
	file := r.file
	data, err := json.Marshal(r.ledger)
	r.mu.Unlock()
	if err == nil {
		err = maybe.WriteFile(file, data, 0o600)
	}
	if err != nil {
		r.log.Warn().Err(err).Msg("cannot record which notifications were sent; a restart may repeat them")
		r.mu.Lock()
		defer r.mu.Unlock()
		r.unsaved = true
	}
}
