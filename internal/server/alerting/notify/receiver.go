package notify

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/rs/zerolog"
)

const (
	attemptTimeout = 10 * time.Second
	maxRetryDelay  = time.Minute
	closeGrace     = 2 * time.Second
	// maxQueued bounds the queue of a receiver that stays down.
	maxQueued = 5000
	// dropShownFor is how long the UI tells of a notification that was dropped. Its episode tells for good.
	dropShownFor = time.Hour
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
	// heartbeat marks one that takes only the watchdog, and is never told of its end.
	heartbeat bool
}

// A receiver has its own queue and goroutine, so that a slow one delays no other.
type receiver struct {
	format
	client      *http.Client
	externalURL string
	log         zerolog.Logger
	onFailure   func(receiver string)
	deliveries  *deliveries
	wake        chan struct{}
	// saving admits one writer of the file.
	saving sync.Mutex

	mu       sync.Mutex
	ledger   ledger
	file     string
	unsaved  bool
	resentAt time.Time
	// failure is why the front of the queue is still there.
	failure error
	dropped drops
}

// drops describes the notifications that a receiver has lately refused for good, by the last one.
type drops struct {
	count int
	at    time.Time
	alert string
	err   error
}

func newReceiver(kind format, client *http.Client, deliveries *deliveries, cfg Config) *receiver {
	return &receiver{
		format: kind, client: client, deliveries: deliveries, externalURL: cfg.ExternalURL, onFailure: cfg.OnFailure,
		log:  cfg.Logger.With().Str("receiver", kind.name).Logger(),
		wake: make(chan struct{}, 1), ledger: ledger{Firing: map[string]told{}},
	}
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
	// A notification may have been waiting when its silence began.
	r.ledger.Queue = slices.DeleteFunc(r.ledger.Queue, func(a Alert) bool { return a.Silenced && !r.expires })
	queue := r.ledger.Queue
	n := 0
	for n < min(len(queue), r.maxBatch) && queue[n].name() == queue[0].name() && queue[n].resolved() == queue[0].resolved() {
		n++
	}
	if n == 0 {
		r.failure = nil
	}
	return slices.Clone(queue[:n])
}

func (r *receiver) run(ctx context.Context) {
	defer r.saveOrWarn()
	// Cutting off a request that has arrived would repeat its notification after the restart.
	sendCtx, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	context.AfterFunc(ctx, func() { time.AfterFunc(closeGrace, abort) })

	delays := backoff.NewExponentialBackOff()
	delays.InitialInterval, delays.MaxInterval = time.Second, maxRetryDelay
	for ctx.Err() == nil {
		r.saveOrWarn()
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
	if r.failure = err; retry {
		return retry, notBefore
	}
	state := Delivered
	if err != nil {
		if time.Since(r.dropped.at) >= dropShownFor {
			r.dropped.count = 0
		}
		state, r.failure, r.dropped = Dropped, nil, drops{r.dropped.count + len(batch), time.Now(), batch[0].name(), err}
	}
	for _, a := range batch {
		r.report(a, state)
		if known, ok := r.ledger.Firing[a.fingerprint()]; ok && known.StartsAt.Equal(a.StartsAt) {
			known.Unheard = false
			r.ledger.Firing[a.fingerprint()] = known
		}
	}
	r.ledger.Queue, r.unsaved = slices.Delete(r.ledger.Queue, 0, len(batch)), true
	return false, 0
}

func (r *receiver) faults() (sentences []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failure != nil && len(r.ledger.Queue) > 0 {
		sentences = append(sentences, fmt.Sprintf("Alert notifications are not reaching the %s receiver, and are being tried again: %v.", r.name, r.failure))
	}
	if len(r.ledger.Queue) >= maxQueued {
		sentences = append(sentences, fmt.Sprintf("The queue of the %s receiver is full, so an alert that ends before it has room is dropped for good.", r.name))
	}
	if d := r.dropped; time.Since(d.at) < dropShownFor {
		what := "A notification of " + d.alert + " was"
		if d.count > 1 {
			what = fmt.Sprintf("%d notifications, the last of %s, were", d.count, d.alert)
		}
		sentences = append(sentences, fmt.Sprintf("%s dropped for good at %s, since the %s receiver refused to take it: %v.", what, d.at.UTC().Format("15:04 UTC"), r.name, d.err))
	}
	return sentences
}
