package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/plaintext"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/secret"
)

// nearMiss explains why wanted is not in the text, and shows the lines most like it.
func nearMiss(ctx context.Context, text []byte, wanted string, secrets *secret.Set) error {
	const mostLines = 20
	if plaintext.IsBinary(text) {
		return errors.New("oldText was not found, and the file is binary, or UTF-16 without a byte order mark")
	}
	closest, number := closestLines(ctx, text, []byte(wanted))
	if err := ctx.Err(); err != nil {
		return err
	}
	if len(closest) == 0 {
		return errors.New("oldText was not found, nor anything like it; read the file again")
	}
	var shown strings.Builder
	rest := closest
	for i := 0; i < mostLines && len(rest) > 0; i++ {
		var line []byte
		line, rest = cutLine(rest)
		fmt.Fprintf(&shown, "\n%d: %s", number+i, excerpt(line, 0, secrets))
	}
	return fmt.Errorf("oldText was not found. The closest lines%s:%s", difference(closest, wanted), shown.String())
}

// difference completes the sentence "The closest lines...". It names a difference from wanted that is hard to see, if there is one.
func difference(lines []byte, wanted string) string {
	// The comparisons copy both texts several times, so they are skipped for a long one.
	const longestCompared = 32 << 10
	if len(wanted) > longestCompared {
		return " are"
	}
	compared := 2*len(wanted) + maxLine
	closest := plaintext.WithLF(guard.Cut(string(lines[:min(len(lines), compared+1)]), compared))
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), "") }
	switch {
	case !utf8.ValidString(closest):
		return " hold bytes that are not UTF-8, which oldText cannot match"
	case strings.Contains(squeeze(closest), squeeze(wanted)):
		return " differ in white space"
	case strings.Contains(policy.Fold(closest), policy.Fold(wanted)):
		return " differ in letter case or Unicode normal form"
	}
	return " are"
}

// closestLines slides a window of as many lines as wanted has over the text, once,
// and returns the one that shares the largest part of its trigrams, with its line number.
func closestLines(ctx context.Context, text, wanted []byte) (closest []byte, number int) {
	var known trigramSet
	var wantedCount, height int
	for line := range bytes.Lines(wanted) {
		wantedCount += known.add(line)
		height++
	}
	// A likeness below this can arise by chance.
	best := 0.25
	var start, end, lines, shared, count int
	for line := range bytes.Lines(text) {
		if ctx.Err() != nil {
			break
		}
		lineShared, lineCount := known.score(line)
		end += len(line)
		lines++
		shared += lineShared
		count += lineCount
		if lines > height {
			oldest := plaintext.FirstLine(text[start:])
			lineShared, lineCount = known.score(oldest)
			start += len(oldest)
			shared -= lineShared
			count -= lineCount
		}
		// What a line has in excess counts less, since oldText may be only part of it.
		common := min(shared, wantedCount)
		likeness := float64(common) / (float64(wantedCount) + float64(count-common)/8)
		if likeness > best {
			best = likeness
			closest = text[start:end]
			number = max(lines-height, 0) + 1
		}
	}
	return closest, number
}

// trigramSet holds hashes of runs of three bytes.
type trigramSet [1 << 16]bool

// add puts a line's trigrams in the set, and returns their number.
func (s *trigramSet) add(line []byte) (count int) {
	for hash := range trigramHashes(line) {
		s[hash] = true
		count++
	}
	return count
}

// score returns how many of a line's trigrams are in the set, and how many the line has.
func (s *trigramSet) score(line []byte) (shared, count int) {
	for hash := range trigramHashes(line) {
		count++
		if s[hash] {
			shared++
		}
	}
	return shared, count
}

// trigramHashes yields a hash for each run of three bytes in a line. Spaces and ASCII letter case are ignored.
func trigramHashes(line []byte) iter.Seq[uint16] {
	const (
		threeBytes = 1<<24 - 1
		// multiplier is that of Knuth's multiplicative hash.
		multiplier = 2654435761
	)
	return func(yield func(uint16) bool) {
		var trigram uint32
		for _, b := range line {
			if b <= ' ' {
				continue
			}
			trigram = (trigram<<8 | uint32(b|lowerCaseBit)) & threeBytes
			if !yield(uint16(trigram * multiplier >> 16)) {
				return
			}
		}
	}
}
