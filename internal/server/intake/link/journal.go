package link

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"time"
	"unique"

	"github.com/rs/zerolog"
)

// FileName is the journal's name in the data folder.
const FileName = "conversations.log"

// journalHeader names the format. After it, each call is its length, a checksum, and what [appendEntry] writes.
const journalHeader = "stopscope conversations 1\n"

// retryAfter spaces out the attempts to write to a disk that has failed.
const retryAfter = time.Minute

// A journal keeps the index on disk: each call is appended, and the file is written
// afresh once most of it has been forgotten. A nil journal keeps nothing.
type journal struct {
	path   string
	held   func() bool
	logger zerolog.Logger
	// file is nil after a failure, until retryAt.
	file    *os.File
	out     *bufio.Writer
	retryAt time.Time
	written int
	scratch []byte
}

func openJournal(config Config, x *index) *journal {
	j := &journal{path: config.Path, held: config.Held, logger: config.Logger}
	if !j.held() {
		return j
	}
	if err := j.load(x); err != nil && !errors.Is(err, fs.ErrNotExist) {
		j.logger.Warn().Err(err).Str("file", j.path).Msg("some calls from before the restart cannot be linked to")
	}
	j.flush(x)
	return j
}

var errDamaged = errors.New("the file is cut short or damaged")

func (j *journal) load(x *index) error {
	file, err := os.Open(j.path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	in, buffer := bufio.NewReader(file), make([]byte, 1<<16)
	if _, err := io.ReadFull(in, buffer[:len(journalHeader)]); err != nil || string(buffer[:len(journalHeader)]) != journalHeader {
		return errDamaged
	}
	for {
		var head [6]byte
		if _, err := io.ReadFull(in, head[:]); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return errDamaged
		}
		body := buffer[:binary.BigEndian.Uint16(head[:])]
		if _, err := io.ReadFull(in, body); err != nil || crc32.ChecksumIEEE(body) != binary.BigEndian.Uint32(head[2:]) || !x.restore(body) {
			return errDamaged
		}
	}
}

// saved is the fixed part of a call in the file. Its texts follow, each after its length.
type saved struct {
	Facts    facts
	Followed bool
	// ParentMessages and ParentEnd find the call that this one followed.
	ParentMessages uint64
	ParentEnd      int64
}

func appendEntry(b []byte, e, parent *entry) []byte {
	s := saved{Facts: e.facts, Followed: e.followed}
	if parent != nil {
		s.ParentMessages, s.ParentEnd = parent.Messages, parent.End
	}
	b, _ = binary.Append(b, binary.BigEndian, &s) // Its size is fixed.
	for _, text := range [...]string{e.id, e.conversation, e.model.Value(), e.after.Value(), e.refusedBy.Value()} {
		b = append(binary.BigEndian.AppendUint16(b, uint16(len(text))), text...)
	}
	return b
}

// restore reads what appendEntry wrote.
func (x *index) restore(b []byte) bool {
	var s saved
	n, err := binary.Decode(b, binary.BigEndian, &s)
	if err != nil {
		return false
	}
	var texts [5]string
	for i := range texts {
		if b = b[n:]; len(b) < 2 {
			return false
		}
		if n = 2 + int(binary.BigEndian.Uint16(b)); n > len(b) {
			return false
		}
		texts[i] = string(b[2:n])
	}
	for parent := range x.withMessages(s.ParentMessages) {
		if parent.End == s.ParentEnd {
			x.markFollowed(parent)
		}
	}
	e := &entry{
		facts: s.Facts, followed: s.Followed, id: texts[0], conversation: texts[1],
		model: unique.Make(texts[2]), after: unique.Make(texts[3]), refusedBy: unique.Make(texts[4]),
	}
	x.add(e)
	x.keep(e)
	return true
}

func (j *journal) write(e, parent *entry) {
	if j == nil || j.file == nil {
		return
	}
	b := appendEntry(append(j.scratch[:0], make([]byte, 6)...), e, parent)
	binary.BigEndian.PutUint16(b, uint16(len(b)-6))
	binary.BigEndian.PutUint32(b[2:], crc32.ChecksumIEEE(b[6:]))
	_, _ = j.out.Write(b) // Flush reports it.
	j.scratch, j.written = b, j.written+1
}

// flush hands the calls to the operating system, which is enough to outlast the process.
func (j *journal) flush(x *index) {
	if j == nil || j.file == nil && (time.Now().Before(j.retryAt) || !j.held()) {
		return
	}
	var err error
	if j.file == nil || j.written > 3*maxEntries {
		err = j.rewrite(x)
	} else {
		err = j.out.Flush()
	}
	if err != nil {
		j.logger.Warn().Err(err).Msg("open conversations are not saved, so a restart would split them")
		_ = j.close()
		j.retryAt = time.Now().Add(retryAfter)
	}
}

func (j *journal) rewrite(x *index) error {
	_ = j.close()
	file, err := os.OpenFile(j.path+".tmp", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	j.file, j.out, j.written = file, bufio.NewWriterSize(file, 64<<10), 0
	_, _ = j.out.WriteString(journalHeader)
	for _, l := range [...]*list{&x.followed, &x.openings, &x.turns} {
		for e := l.first; e != nil; e = e.next {
			j.write(e, nil)
		}
	}
	// Windows does not rename a file that is open.
	if err = j.close(); err == nil {
		err = os.Rename(file.Name(), j.path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	if j.file, err = os.OpenFile(j.path, os.O_WRONLY|os.O_APPEND, 0); err == nil {
		j.out.Reset(j.file)
	}
	return err
}

func (j *journal) close() error {
	if j == nil || j.file == nil {
		return nil
	}
	file := j.file
	j.file = nil
	return errors.Join(j.out.Flush(), file.Close())
}
