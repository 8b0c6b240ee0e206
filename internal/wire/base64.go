package wire

import (
	"encoding/base64"
	"encoding/json"
)

// base64Stream decodes one event from the pieces of a JSON string. The standard
// decoder pulls from a reader, and here the bytes are pushed.
type base64Stream struct {
	// escape holds an unfinished \/ or \uXXXX, which some encoders write for / + and =.
	escape    [6]byte
	escapeLen int
	group     [4]byte
	groupLen  int
	decoded   [3]byte
}

func (b *base64Stream) write(to *stream, raw []byte) {
	for _, c := range raw {
		if c == '\\' || b.escapeLen > 0 {
			if c = b.unescape(c); c == 0 {
				continue
			}
		}
		b.group[b.groupLen] = c
		if b.groupLen++; b.groupLen == len(b.group) {
			b.groupLen = 0
			n, _ := base64.StdEncoding.Decode(b.decoded[:], b.group[:]) // A bad group spoils the event's JSON.
			to.EventData(b.decoded[:n])
		}
	}
}

// unescape returns 0 until the escape is whole, and for one that is only a line break.
func (b *base64Stream) unescape(c byte) byte {
	b.escape[b.escapeLen] = c
	if b.escapeLen++; b.escapeLen < 2 || b.escape[1] == 'u' && b.escapeLen < len(b.escape) {
		return 0
	}
	var text string
	err := json.Unmarshal([]byte(`"`+string(b.escape[:b.escapeLen])+`"`), &text)
	b.escapeLen = 0
	if err != nil || text[0] <= ' ' {
		return 0
	}
	return text[0]
}
