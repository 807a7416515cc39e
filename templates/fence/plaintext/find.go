package plaintext

import (
	"bytes"
	"context"
	"strings"
)

// finder searches by the Knuth-Morris-Pratt algorithm. The standard library's search
// would need a copy of the text without its CRs, and takes quadratic time on some input.
type finder struct {
	sought string
	// exact is false if each CRLF in the text counts as one LF.
	exact bool
	// prefix is the start of sought, by which find skips ahead. It is short, so bytes.Index finds it quickly.
	prefix []byte
	// borders[i] is the length of the longest proper prefix of sought[:i+1] that is also its suffix.
	borders []int32
}

// span is a range of bytes.
type span struct {
	start int
	end   int
}

func newFinder(sought string, exact bool) *finder {
	const longestPrefix = 32
	prefix := sought[:min(len(sought), longestPrefix)]
	// The prefix stops before a line end, which the text may write differently, but it is never empty.
	if lineEnd := strings.IndexAny(prefix, CRLF); lineEnd >= 0 {
		prefix = prefix[:max(lineEnd, 1)]
	}
	f := &finder{sought: sought, exact: exact, prefix: []byte(prefix), borders: make([]int32, len(sought))}
	matched := 0
	for i := 1; i < len(sought); i++ {
		matched = f.advance(matched, sought[i])
		f.borders[i] = int32(matched)
	}
	return f
}

// advance returns how much of sought is matched after one more byte.
func (f *finder) advance(matched int, next byte) int {
	for matched > 0 && f.sought[matched] != next {
		matched = int(f.borders[matched-1])
	}
	if f.sought[matched] == next {
		matched++
	}
	return matched
}

// find returns the first match at or after from, and reads no byte before that. It finds nothing once ctx is done.
func (f *finder) find(ctx context.Context, text []byte, from int) (match span, found bool) {
	const checkEvery = 1 << 16
	matched := 0
	steps := 0
	for at := from; at < len(text); at++ {
		if steps%checkEvery == 0 && ctx.Err() != nil {
			break
		}
		steps++
		if matched == 0 {
			skipped := bytes.Index(text[at:], f.prefix)
			if skipped < 0 {
				break
			}
			at += skipped
		}
		if !f.exact && startsCRLF(text, at) {
			continue
		}
		matched = f.advance(matched, text[at])
		if matched == len(f.sought) {
			return span{start: from + f.startOfMatch(text[from:at+1]), end: at + 1}, true
		}
	}
	return span{}, false
}

// startOfMatch returns where a match starts, given the text up to the match's end.
func (f *finder) startOfMatch(text []byte) int {
	start := len(text)
	for range len(f.sought) {
		start--
		if !f.exact && start > 0 && startsCRLF(text, start-1) {
			start--
		}
	}
	return start
}

// findAnother returns the match that follows the given one, which it may overlap: "aa" is twice in "aaa".
func (f *finder) findAnother(ctx context.Context, text []byte, match span) (span, bool) {
	if !f.exact && startsCRLF(text, match.start) {
		return f.find(ctx, text, match.start+len(CRLF))
	}
	return f.find(ctx, text, match.start+1)
}
