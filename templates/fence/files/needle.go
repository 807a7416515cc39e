package files

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strings"
)

// maxNeedle keeps the check of each candidate short, so that a scan is linear on any input.
const maxNeedle = 32

// lowerCaseBit turns an ASCII capital into its lower-case letter.
const lowerCaseBit = 0x20

// needle is text that a scan looks for by its two rarest bytes. That is faster than bytes.Index
// when the first byte is a common one, which BenchmarkNeedle shows.
type needle struct {
	text []byte
	// caseBit is set in each byte before it is compared. It is lowerCaseBit if ASCII letter case is ignored, and otherwise zero.
	caseBit byte
	// rarest and second are the offsets in text of its two rarest bytes.
	rarest int
	second int
}

func newNeedle(text string, ignoreCase bool) needle {
	n := needle{text: []byte(text[:min(len(text), maxNeedle)])}
	if ignoreCase {
		n.caseBit = lowerCaseBit
	}
	for i := range n.text {
		n.text[i] |= n.caseBit
		rank := rarity(n.text[i])
		switch {
		case rank > rarity(n.text[n.rarest]):
			n.second = n.rarest
			n.rarest = i
		case n.second == n.rarest || rank > rarity(n.text[n.second]):
			n.second = i
		}
	}
	return n
}

// rarity ranks a byte by a rough guess at source code and prose.
func rarity(b byte) int {
	const commonestFirst = " \tetrnaios0,lcdu.pf/()m\"1x=hg_:2bAvSE{}TyRI-Cw3OP4N6kM8DLF5"
	if at := strings.IndexByte(commonestFirst, b); at >= 0 {
		return at
	}
	if b >= 0xC0 { // the first byte of a character is the same for much of a script
		return len(commonestFirst) / 2
	}
	return len(commonestFirst)
}

// index returns where the needle first occurs, or -1. If case is ignored it may stop at text that
// does not match, because caseBit also makes some punctuation equal. The caller checks the line.
func (n *needle) index(text []byte) int {
	at := 0
	last := len(text) - len(n.text)
	// IndexByte is fastest while the rarest byte really is rare. After too many false hits, skipPairs takes over.
	for misses := 0; n.caseBit == 0 && at <= last && misses < 4+at/128; misses++ {
		skip := bytes.IndexByte(text[at+n.rarest:last+n.rarest+1], n.text[n.rarest])
		if skip < 0 {
			return -1
		}
		at += skip
		if text[at+n.second] == n.text[n.second] && n.isPrefixOf(text[at:]) {
			return at
		}
		at++
	}
	for at <= last {
		at += n.skipPairs(text[at+n.rarest:last+n.rarest+1], text[at+n.second:])
		if at <= last && n.isPrefixOf(text[at:]) {
			return at
		}
		at++
	}
	return -1
}

// skipPairs returns how many offsets can be skipped, because first lacks the rarest byte there
// or second lacks the second rarest. It compares eight bytes at a time, as one uint64.
func (n *needle) skipPairs(first, second []byte) int {
	const (
		lowBits  = 0x0101010101010101
		highBits = 0x8080808080808080
	)
	// Multiplying by lowBits repeats a byte eight times.
	caseBits := lowBits * uint64(n.caseBit)
	wantFirst := lowBits * uint64(n.text[n.rarest])
	wantSecond := lowBits * uint64(n.text[n.second])
	// pairs looks at eight offsets. In its result, the first byte whose high bit is set marks the first offset that has both bytes.
	pairs := func(a, b []byte) uint64 {
		firstDiffers := (binary.LittleEndian.Uint64(a) | caseBits) ^ wantFirst
		secondDiffers := (binary.LittleEndian.Uint64(b) | caseBits) ^ wantSecond
		differs := firstDiffers | secondDiffers
		return (differs - lowBits) &^ differs
	}
	at := 0
	for ; at+32 <= len(first); at += 32 {
		// With arrays, the compiler needs no bounds checks below.
		a := (*[32]byte)(first[at : at+32])
		b := (*[32]byte)(second[at : at+32])
		found := pairs(a[:], b[:]) | pairs(a[8:], b[8:]) | pairs(a[16:], b[16:]) | pairs(a[24:], b[24:])
		if found&highBits != 0 {
			break
		}
	}
	for ; at+8 <= len(first); at += 8 {
		if found := pairs(first[at:], second[at:]) & highBits; found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	return at
}

func (n *needle) isPrefixOf(text []byte) bool {
	for i, b := range n.text {
		if text[i]|n.caseBit != b {
			return false
		}
	}
	return true
}
