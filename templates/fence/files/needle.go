package files

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strings"
)

// maxNeedle keeps the check of each candidate short, so that a scan is linear on any input.
const maxNeedle = 32

// needle is text that a scan looks for by its two rarest bytes. That is several
// times as fast as bytes.Index when the first byte is a common one.
type needle struct {
	text []byte
	// caseBit is set in each byte that is compared, if ASCII letter case is to be ignored.
	caseBit      byte
	rarest, next int
}

func newNeedle(text string, ignoreCase bool) needle {
	n := needle{text: []byte(text[:min(len(text), maxNeedle)])}
	if ignoreCase {
		n.caseBit = 0x20
	}
	for i := range n.text {
		n.text[i] |= n.caseBit
		switch r := rarity(n.text[i]); {
		case r > rarity(n.text[n.rarest]):
			n.rarest, n.next = i, n.rarest
		case n.next == n.rarest || r > rarity(n.text[n.next]):
			n.next = i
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

// index returns where the needle first occurs, or -1. Ignoring case, it may also stop at a near match.
func (n *needle) index(text []byte) int {
	at, last := 0, len(text)-len(n.text)
	// IndexByte is fastest while it seldom stops in vain.
	for misses := 0; n.caseBit == 0 && at <= last && misses < 4+at/128; misses++ {
		skip := bytes.IndexByte(text[at+n.rarest:last+n.rarest+1], n.text[n.rarest])
		if skip < 0 {
			return -1
		}
		if at += skip; text[at+n.next] == n.text[n.next] && n.starts(text[at:]) {
			return at
		}
		at++
	}
	for at <= last {
		at += n.skipPairs(text[at+n.rarest:last+n.rarest+1], text[at+n.next:])
		if at <= last && n.starts(text[at:]) {
			return at
		}
		at++
	}
	return -1
}

// skipPairs tries 32 places at a time, and returns how many lack one of the two rare bytes.
func (n *needle) skipPairs(first, second []byte) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	caseBits := ones * uint64(n.caseBit)
	wantFirst, wantSecond := ones*uint64(n.text[n.rarest]), ones*uint64(n.text[n.next])
	// pairs sets the top bit of the first of eight places that has both bytes.
	pairs := func(a, b []byte) uint64 {
		differs := ((binary.LittleEndian.Uint64(a) | caseBits) ^ wantFirst) | ((binary.LittleEndian.Uint64(b) | caseBits) ^ wantSecond)
		return (differs - ones) &^ differs
	}
	at := 0
	for ; at+32 <= len(first); at += 32 {
		a, b := (*[32]byte)(first[at:at+32]), (*[32]byte)(second[at:at+32])
		if (pairs(a[:], b[:])|pairs(a[8:], b[8:])|pairs(a[16:], b[16:])|pairs(a[24:], b[24:]))&highs != 0 {
			break
		}
	}
	for ; at+8 <= len(first); at += 8 {
		if found := pairs(first[at:], second[at:]) & highs; found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	return at
}

func (n *needle) starts(text []byte) bool {
	for i, b := range n.text {
		if text[i]|n.caseBit != b {
			return false
		}
	}
	return true
}
