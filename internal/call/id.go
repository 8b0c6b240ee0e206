package call

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

// NewID returns an id that no other record has. It starts with the time, so that an index on it grows at its end.
func NewID(at time.Time) string {
	var id [16]byte
	binary.BigEndian.PutUint64(id[:], uint64(at.UnixMilli())<<16|rand.Uint64N(1<<16))
	binary.BigEndian.PutUint64(id[8:], rand.Uint64())
	return hex.EncodeToString(id[:])
}

// TimeOfID is the time that [NewID] was given, to the millisecond, or 1970 for any other text.
func TimeOfID(id string) time.Time {
	milliseconds, _ := strconv.ParseInt(id[:min(len(id), 12)], 16, 64)
	return time.UnixMilli(milliseconds)
}

// IDOf returns the same id in every process, for a call that can be seen more than once.
func IDOf(names ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(names, "\x00")))
	return hex.EncodeToString(sum[:16])
}

// IDOfItem names a batch's item by its answer if it has one, since a saved file of results does not name its batch.
func IDOfItem(batchID, customID, messageID string) string {
	return IDOf(cmp.Or(messageID, batchID), customID)
}
