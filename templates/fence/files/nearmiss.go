package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/plaintext"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// nearMiss explains why wanted is not in the text, and shows the lines most like it.
func nearMiss(ctx context.Context, text []byte, wanted string) error {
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
		fmt.Fprintf(&shown, "\n%d: %s", number+i, excerpt(line, 0))
	}
	return fmt.Errorf("oldText was not found. The closest lines%s:%s", difference(closest, wanted), shown.String())
}

// difference names what a reader cannot see.
func difference(lines []byte, wanted string) string {
	// The comparisons copy both texts several times, so a long one goes without.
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
		_, count := known.score(line, true)
		wantedCount += count
		height++
	}
	best := 0.25 // any less alike is chance
	var start, end, lines, shared, count int
	for line := range bytes.Lines(text) {
		if ctx.Err() != nil {
			break
		}
		lineShared, lineCount := known.score(line, false)
		end += len(line)
		lines++
		shared += lineShared
		count += lineCount
		if lines > height {
			oldest := firstLine(text[start:])
			lineShared, lineCount = known.score(oldest, false)
			start += len(oldest)
			shared -= lineShared
			count -= lineCount
		}
		// What a line has in excess counts less, since oldText may be only part of it.
		common := min(shared, wantedCount)
		if likeness := float64(common) / (float64(wantedCount) + float64(count-common)/8); likeness > best {
			best = likeness
			closest = text[start:end]
			number = max(lines-height, 0) + 1
		}
	}
	return closest, number
}

// trigramSet holds hashes of runs of three bytes.
type trigramSet [1 << 16]bool

// score counts a line's trigrams, and those of them in the set. Spaces and ASCII letter case are ignored.
func (s *trigramSet) score(line []byte, learn bool) (shared, count int) {
	var trigram uint32
	for i := range len(line) {
		if line[i] <= ' ' {
			continue
		}
		trigram = (trigram<<8 | uint32(line[i]|0x20)) & (1<<24 - 1)
		slot := &s[trigram*2654435761>>16]
		if count++; *slot {
			shared++
		} else if learn {
			*slot = true
		}
	}
	return shared, count
}
