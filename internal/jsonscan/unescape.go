package jsonscan

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"
)

// An Unescaper turns the pieces of a JSON string into the text that they stand for. The zero value is ready.
type Unescaper struct {
	// afterMark is set after a backslash. missing counts the digits of a \u that are still to come, and code has the others.
	afterMark bool
	missing   uint8
	code      rune
	// surrogate is the first half of a pair.
	surrogate rune
}

// Next decodes the start of raw. The text is a part of raw or else of room, which must hold 32 bytes or more.
func (u *Unescaper) Next(room, raw []byte) (text, rest []byte) {
	if !u.inEscape() {
		if plain := bytes.IndexByte(raw, '\\'); plain < 0 {
			return raw, nil
		} else if plain >= len(room) {
			return raw[:plain], raw[plain:]
		}
	}
	n := 0
	for len(raw) > 0 && len(room)-n >= utf8.UTFMax {
		if !u.inEscape() {
			written, used := unescapeWords(room[n:], raw)
			if n, raw = n+written, raw[used:]; len(room)-n < stride {
				break
			}
		}
		n, raw = n+u.step(room[n:], raw[0]), raw[1:]
	}
	return room[:n], raw
}

func (u *Unescaper) inEscape() bool { return u.afterMark || u.missing > 0 }

// stride is more than one round of unescapeWords reads or writes.
const stride = 24

// unescapeWords is the quick way through nearly all of a text. Source code has an escape every
// ten bytes, too close for a call to IndexByte to pay, so it first looks for one in the next two words.
// It stops at a surrogate, and short of either end.
func unescapeWords(room, raw []byte) (written, used int) {
	for used+stride < len(raw) && written+stride <= len(room) {
		from, to := (*[stride]byte)(raw[used:]), (*[stride]byte)(room[written:])
		if from[0] == '\\' && from[1] == 'u' {
			r := hexDigit(from[2])<<12 | hexDigit(from[3])<<8 | hexDigit(from[4])<<4 | hexDigit(from[5])
			switch {
			case utf16.IsSurrogate(r):
				return written, used
			case r >= 0x800:
				binary.LittleEndian.PutUint32(to[:], uint32(0x8080e0|r>>12|r<<2&0x3f00|r<<16&0x3f0000))
				written += 3
			default:
				written += utf8.EncodeRune(to[:], r)
			}
			used += 6
			continue
		}
		plain := plainInWord(from[:])
		if plain == 8 {
			plain += plainInWord(from[8:])
		}
		if plain == 16 {
			run := raw[used:min(len(raw)-1, used+len(room)-written)]
			if end := bytes.IndexByte(run, '\\'); end >= 0 {
				run = run[:end]
			}
			written, used = written+copy(room[written:], run), used+len(run)
			continue
		}
		*(*[16]byte)(to[:]) = [16]byte(from[:])
		if written, used = written+plain, used+plain; from[plain+1] != 'u' {
			to[plain] = shortEscapes[from[plain+1]]
			written, used = written+1, used+2
		}
	}
	return written, used
}

// plainInWord counts the bytes before a backslash, among the first eight.
func plainInWord(p []byte) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	word := binary.LittleEndian.Uint64(p) ^ '\\'*ones
	return bits.TrailingZeros64((word-ones)&^word&highs) / 8
}

// step takes one byte, and returns how many it wrote.
func (u *Unescaper) step(room []byte, c byte) int {
	switch {
	case u.missing > 0:
		u.missing, u.code = u.missing-1, u.code<<4|hexDigit(c)
		if u.missing > 0 {
			return 0
		}
		if utf16.IsSurrogate(u.code) {
			if u.surrogate == 0 {
				u.surrogate = u.code
				return 0
			}
			u.code, u.surrogate = utf16.DecodeRune(u.surrogate, u.code), 0
		}
		return utf8.EncodeRune(room, u.code)
	case u.afterMark && c == 'u':
		u.afterMark, u.missing, u.code = false, 4, 0
		return 0
	case u.afterMark:
		u.afterMark, room[0] = false, shortEscapes[c]
		return 1
	case c == '\\':
		u.afterMark = true
		return 0
	default:
		room[0] = c
		return 1
	}
}

// hexDigit takes any byte for some digit. The API refuses a malformed escape.
func hexDigit(c byte) rune { return rune(hexDigits[c]) }

var (
	shortEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}
	hexDigits    = [256]byte{'1': 1, 2, 3, 4, 5, 6, 7, 8, 9, 'A': 10, 11, 12, 13, 14, 15, 'a': 10, 11, 12, 13, 14, 15}
)
