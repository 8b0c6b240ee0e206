// Package phrase holds the words that the rules put in a summary and the notifier looks for.
package phrase

const (
	// Recovering starts the summary of an alert whose cause seems to be over. What follows is in
	// the past tense, so that it is still true in a closing notification.
	Recovering = "Recovering. "
	// InAll starts its last sentence: an estimate, which the call log's count replaces.
	InAll = " In all it hit about "
)
