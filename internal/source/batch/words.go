package batch

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
)

// maxNamed is how many ids one message names.
const maxNamed = 20

// An idList names the first few of many ids.
type idList struct {
	count int
	named []string
}

// add takes a function for the line, which may be costly to find. It may be nil.
func (l *idList) add(id string, line func() int) {
	if l.count++; l.count > maxNamed {
		return
	}
	name := fmt.Sprintf("%.80q", id)
	if line != nil {
		name += fmt.Sprintf(" (line %d)", line())
	}
	l.named = append(l.named, name)
}

func (l idList) String() string {
	text := strings.Join(l.named, ", ")
	if more := l.count - len(l.named); more > 0 {
		text += " and " + humanize.Comma(int64(more)) + " more"
	}
	return text
}
