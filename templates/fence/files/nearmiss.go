package files

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// nearMiss explains why wanted is not in the text, and shows the lines most like it.
func nearMiss(text, wanted string) error {
	const mostLines = 20
	if isBinaryText(text) {
		return errors.New("oldText was not found, and the file is binary or UTF-16, not UTF-8 text")
	}
	closest, number := closestLines(text, wanted)
	if closest == "" {
		return errors.New("oldText was not found, nor anything like it; read the file again")
	}
	var shown strings.Builder
	last := number + mostLines
	for line := range strings.Lines(closest) {
		if number == last {
			break
		}
		fmt.Fprintf(&shown, "\n%d: %s", number, excerpt([]byte(strings.TrimSuffix(line, "\n")), 0))
		number++
	}
	return fmt.Errorf("oldText was not found. The closest lines%s:%s", difference(closest, wanted), shown.String())
}

// difference names what a reader cannot see.
func difference(closest, wanted string) string {
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), "") }
	switch closest = guard.Cut(closest, 2*len(wanted)+maxLine); {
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
func closestLines(text, wanted string) (closest string, number int) {
	var known trigramSet
	wantedCount, height := 0, 0
	for line := range strings.Lines(wanted) {
		_, count := known.score(line, true)
		wantedCount, height = wantedCount+count, height+1
	}
	best := 0.25 // any less alike is chance
	var start, end, lines, shared, count int
	for line := range strings.Lines(text) {
		lineShared, lineCount := known.score(line, false)
		end, lines, shared, count = end+len(line), lines+1, shared+lineShared, count+lineCount
		if lines > height {
			oldest, _, _ := strings.Cut(text[start:], "\n")
			lineShared, lineCount = known.score(oldest, false)
			start, shared, count = start+len(oldest)+1, shared-lineShared, count-lineCount
		}
		// What a line has in excess counts less, since oldText may be only part of it.
		common := min(shared, wantedCount)
		if likeness := float64(common) / (float64(wantedCount) + float64(count-common)/8); likeness > best {
			best, closest, number = likeness, text[start:end], max(lines-height, 0)+1
		}
	}
	return closest, number
}

// trigramSet holds hashes of runs of three bytes.
type trigramSet [1 << 16]bool

// score counts a line's trigrams, and those of them in the set. Spaces and ASCII letter case are ignored.
func (s *trigramSet) score(line string, learn bool) (shared, count int) {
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
