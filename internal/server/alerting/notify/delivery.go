package notify

import "sync"

// A State says what has become of a notification.
type State string

// The states.
const (
	Pending   State = "pending"
	Delivered State = "delivered"
	Dropped   State = "dropped"
	Silenced  State = "silenced"
)

// A Delivery is news of one notification to one receiver.
type Delivery struct {
	Episode, Receiver string
	// Resolved is set on the notification of the alert's end.
	Resolved bool
	State    State
}

// deliveries holds the news until it is taken.
type deliveries struct {
	ready chan struct{}
	mu    sync.Mutex
	list  []Delivery
}

func newDeliveries() *deliveries { return &deliveries{ready: make(chan struct{}, 1)} }

func (r *receiver) report(a Alert, state State) {
	if a.Episode == "" {
		return
	}
	d := r.deliveries
	d.mu.Lock()
	defer d.mu.Unlock()
	d.list = append(d.list, Delivery{a.Episode, r.name, a.resolved(), state})
	select {
	case d.ready <- struct{}{}:
	default:
	}
}

// HasDeliveries is ready when [Notifier.Deliveries] may have something.
func (n *Notifier) HasDeliveries() <-chan struct{} { return n.deliveries.ready }

// Deliveries returns, oldest first, the news since the last call of alerts that name an episode.
func (n *Notifier) Deliveries() (news []Delivery) {
	d := n.deliveries
	d.mu.Lock()
	defer d.mu.Unlock()
	news, d.list = d.list, nil
	return news
}
