package call

import "slices"

// AsPayer is a copy of the caller for the items of a batch that it created, which may be read weeks later.
// It has no user or session, since those may have been erased by then.
func (c *Caller) AsPayer() Caller {
	payer := *c
	payer.User, payer.Session, payer.Labels = "", "", slices.Clone(c.Labels)
	return payer
}
