package calllog

import (
	"cmp"
	"context"
	"io"
	"iter"
	"math"

	"github.com/stopscope/stopscope/internal/call"
)

// A Listing writes any number of calls, and holds two pages at most.
type Listing struct {
	first Page
	limit int
	list  func(limit int, cursor string) (Page, error)
	err   error
	// Coverage and Next, which is set if there are more calls, are final once the calls are written.
	Coverage Coverage
	Next     string
}

// Listing reads the first page of the newest calls, up to a limit, or of all if that is 0.
func (l *Log) Listing(ctx context.Context, s Selection, limit int) (*Listing, error) {
	all := &Listing{limit: cmp.Or(limit, math.MaxInt), list: func(limit int, cursor string) (Page, error) {
		return l.List(ctx, s, min(limit, MaxLimit), cursor)
	}}
	var err error
	all.first, err = all.list(all.limit, "")
	all.Coverage = all.first.Coverage
	return all, err
}

// pages stops at an error, and leaves it in err.
func (l *Listing) pages(yield func(*Page) bool) {
	for page, left := l.first, l.limit; l.err == nil; page, l.err = l.list(left, page.Next) {
		left, l.Next = left-len(page.Calls), page.Next
		// Every page tells of the range's drops, but only of its own unreadable rows.
		l.Coverage.Dropped, l.Coverage.Partial = max(l.Coverage.Dropped, page.Coverage.Dropped), l.Coverage.Partial || page.Coverage.Partial
		if !yield(&page) || left == 0 || page.Next == "" {
			return
		}
	}
}

// WriteText gives each page a heading, since each is aligned by itself.
func (l *Listing) WriteText(w io.Writer) error {
	for page := range l.pages {
		if err := page.WriteText(w); err != nil {
			return err
		}
	}
	return l.err
}

// WriteCSV reads the pages twice, since the header needs every label's name.
func (l *Listing) WriteCSV(w io.Writer) error {
	return cmp.Or(sheetOf(l.pages).write(w, false), l.err)
}

// WriteJSON writes the API's answer.
func (l *Listing) WriteJSON(w io.Writer) error {
	return cmp.Or(writeCalls(w, l.pages, &l.Next, &l.Coverage), l.err)
}

func callsOf(pages iter.Seq[*Page]) iter.Seq[*call.Record] {
	return func(yield func(*call.Record) bool) {
		for page := range pages {
			for i := range page.Calls {
				if !yield(&page.Calls[i]) {
					return
				}
			}
		}
	}
}
