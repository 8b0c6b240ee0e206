package jsonscan

// maxPattern bounds what a Pattern keeps, in bytes.
const maxPattern = 2 << 10

// A Pattern is a JSON value with gaps in the place of a few strings, whose text it does not keep.
// Telling that the next value differs only there is many times quicker than scanning it.
type Pattern struct {
	fixed []byte
	// gaps are offsets in fixed.
	gaps  [4]int
	count int
	known bool
	// rest is what has not been copied of the value that is being learnt.
	rest []byte
}

// Begin forgets the pattern, and starts to learn from a value that is about to be scanned. With nil it learns nothing.
func (p *Pattern) Begin(value []byte) {
	p.fixed, p.count, p.known, p.rest = p.fixed[:0], 0, false, value
}

// Gap leaves out a string of that value, as [Node.Pieces] was given it.
func (p *Pattern) Gap(raw []byte) {
	if p.rest == nil {
		return
	}
	at := cap(p.rest) - cap(raw) // Both end where the value's array does.
	if p.count == len(p.gaps) || len(p.fixed)+at > maxPattern {
		p.rest = nil
		return
	}
	p.fixed = append(p.fixed, p.rest[:at]...)
	p.gaps[p.count], p.rest = len(p.fixed), p.rest[at+len(raw):]
	p.count++
}

// End keeps the pattern if the value was whole and had a gap.
func (p *Pattern) End(whole bool) {
	if p.known = whole && p.rest != nil && p.count > 0 && len(p.fixed)+len(p.rest) <= maxPattern; p.known {
		p.fixed = append(p.fixed, p.rest...)
	}
	p.rest = nil
}

// Matches reports whether value is the one that was learnt, with some text in the gaps.
func (p *Pattern) Matches(value []byte) bool {
	if !p.known {
		return false
	}
	from := 0
	for _, gap := range p.gaps[:p.count] {
		n := gap - from
		if len(value) < n || string(value[:n]) != string(p.fixed[from:gap]) {
			return false
		}
		end, _ := closingQuote(value[n:])
		if end <= 0 {
			return false
		}
		value, from = value[n+end:], gap
	}
	return string(value) == string(p.fixed[from:])
}
