package queue

// Backlog counts the records that have come and are neither written nor dropped.
func (q *Queue) Backlog() int64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.accepted - q.settled
}
