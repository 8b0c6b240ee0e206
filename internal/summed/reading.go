package summed

// A Reading is the last sample that was seen of one process's counter. Its time is in milliseconds.
type Reading struct {
	Time  int64
	Value float64
}

// Advance takes the counter's next sample, and returns the events that it adds. start is when the counter
// began, or 0 if that is not known. A sample that is no newer than the last, as when it is sent again, is not taken.
func (r *Reading) Advance(start, at int64, value float64) (increase float64, taken bool) {
	restarted := start > r.Time && start < at
	switch {
	case at <= r.Time:
		return 0, false
	case restarted, value < r.Value && (start == 0 || start == at):
		increase = value
	case value < r.Value:
		// A counter cannot fall without starting anew, so this came from a second process under the same id.
		return 0, false
	default:
		increase = value - r.Value
	}
	*r = Reading{at, value}
	return increase, true
}
