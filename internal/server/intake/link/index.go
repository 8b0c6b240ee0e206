package link

import "iter"

const (
	// maxEntries takes about 40 MB, and twice that between collections.
	maxEntries = 125_000
	// keptFollowed is how many calls that have a child are sure to stay, for a second one: a regenerated answer, or a fork.
	keptFollowed = 20_000
	// maxLikeCalls bounds the search among calls with the same messages.
	maxLikeCalls = 200
)

// An index finds recent calls by their messages and by their answers.
type index struct {
	// Each holds the latest call with a key.
	byMessages, byAnswer map[uint64]*entry
	// A call is forgotten from one of these. Most openings are a job's only turn,
	// and are listed apart so that a flood of them does not push out the conversations.
	followed, openings, turns list
}

func newIndex() index {
	return index{byMessages: map[uint64]*entry{}, byAnswer: map[uint64]*entry{}}
}

func (x *index) add(e *entry) {
	if e.older = x.byMessages[e.Messages]; e.older != nil {
		e.older.newer = e
	}
	x.byMessages[e.Messages] = e
	for _, key := range [...]uint64{e.Answer, e.Response} {
		if key != 0 {
			x.byAnswer[key] = e
		}
	}
}

// withMessages goes from the latest to arrive.
func (x *index) withMessages(key uint64) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		for e, n := x.byMessages[key], 0; e != nil && key != 0 && n < maxLikeCalls && yield(e); n++ {
			e = e.older
		}
	}
}

// keep lists a call that has been linked, and makes room for it.
func (x *index) keep(e *entry) {
	switch {
	case e.followed:
		x.followed.push(e)
	case e.conversation == e.id && !e.is(answeredByID):
		x.openings.push(e)
	default:
		x.turns.push(e)
	}
	switch {
	case x.len() <= maxEntries:
	case x.followed.len > keptFollowed:
		x.forget(x.followed.first)
	case x.openings.len > x.turns.len:
		x.forget(x.openings.first)
	default:
		x.forget(x.turns.first)
	}
}

func (x *index) len() int { return x.followed.len + x.openings.len + x.turns.len }

func (x *index) markFollowed(e *entry) {
	e.followed = true
	e.list.remove(e)
	x.followed.push(e)
}

func (x *index) forget(e *entry) {
	e.list.remove(e)
	switch {
	case e.newer != nil:
		e.newer.older = e.older
	case e.older != nil:
		x.byMessages[e.Messages] = e.older
	default:
		delete(x.byMessages, e.Messages)
	}
	if e.older != nil {
		e.older.newer = e.newer
	}
	for _, key := range [...]uint64{e.Answer, e.Response} {
		if x.byAnswer[key] == e {
			delete(x.byAnswer, key)
		}
	}
}

// A list is in order of age. container/list would take a third more memory.
type list struct {
	first, last *entry
	len         int
}

func (l *list) push(e *entry) {
	if e.list, e.previous, e.next = l, l.last, nil; l.last != nil {
		l.last.next = e
	} else {
		l.first = e
	}
	l.last = e
	l.len++
}

func (l *list) remove(e *entry) {
	if e.previous != nil {
		e.previous.next = e.next
	} else {
		l.first = e.next
	}
	if e.next != nil {
		e.next.previous = e.previous
	} else {
		l.last = e.previous
	}
	l.len--
}
