package explain

import "github.com/stopscope/stopscope/internal/call"

// A rise in which no value stands out may be even, or too small to show its cause. This file tells which.

const (
	// fewestEvents is how many independent events it takes to call a rise even.
	fewestEvents = 10
	// fewestUsers is how many users must be hit to rule out that they brought it on themselves.
	fewestUsers = 5
	// mostly is the share of the amount that must have a property for the rise to have it.
	mostly = 0.8
)

// verdictWithoutCause is that of a clear rise in which no value stands out.
// It also reports whether there is evidence that the change was upstream.
func (t *table) verdictWithoutCause() (verdict string, upstream bool) {
	class, user, prompt, version := t.errorClass, t.column("user"), t.column("prompt"), t.column("version")
	// The API's own answer says that these errors are its fault, so they count even if one caller got them all.
	infrastructure := t.of == Errors && t.shareOf(func(i int) bool { return class.values[class.of[i]] == call.Infrastructure }) >= mostly
	events := t.effectiveCount(func(i int) int32 {
		if infrastructure {
			return 0
		}
		return t.points[i].cluster
	})
	switch {
	case events < fewestEvents:
		return TooFew, false
	case t.of == Errors:
		return Even, infrastructure
	case t.of == Cost || t.of == Truncation: // The callers choose how much to ask for.
		return Even, false
	}
	// Otherwise the callers must be ruled out: they are known to be many, and a change of theirs would have shown.
	return Even, t.shareOf(func(i int) bool { return t.points[i].cluster != 0 }) >= mostly &&
		t.shareOf(func(i int) bool { return prompt.of[i] != 0 || version.of[i] != 0 }) >= mostly &&
		t.effectiveCount(func(i int) int32 { return user.of[i] }) >= fewestUsers
}

// shareOf is the part of the window's amount that some points have.
func (t *table) shareOf(picks func(point int) bool) float64 {
	var picked, all float64
	for i := range t.points {
		if p := &t.points[i]; p.slice >= 0 {
			if all += p.amount; picks(i) {
				picked += p.amount
			}
		}
	}
	return ratio(picked, all)
}

// effectiveCount is the number of groups that the window's amount comes from, with small ones counting for less
// (Kish's effective sample size). A point of group 0 is a group of its own.
func (t *table) effectiveCount(groupOf func(point int) int32) float64 {
	var total, squares float64
	groups := map[int32]float64{}
	for i := range t.points {
		if p := &t.points[i]; p.slice >= 0 {
			if total += p.amount; groupOf(i) == 0 {
				squares += p.amount * p.amount
			} else {
				groups[groupOf(i)] += p.amount
			}
		}
	}
	for _, amount := range groups {
		squares += amount * amount
	}
	return ratio(total*total, squares)
}
