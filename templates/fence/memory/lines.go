package memory

import (
	"bytes"
	"fmt"
	"iter"

	"github.com/fencegen/fencegen/templates/fence/plaintext"
)

var newline = []byte("\n")

func withoutBOM(text []byte) []byte { return bytes.TrimPrefix(text, []byte(plaintext.ByteOrderMark)) }

// lineAt returns the number of the line that holds the offset. The first is 1.
func lineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], newline) }

func countLines(text []byte) int {
	if len(text) == 0 {
		return 0
	}
	return lineAt(text, len(text)-1)
}

// skipLines returns what follows the first count lines.
func skipLines(text []byte, count int) []byte {
	// Counting the lines of a block is much quicker than finding each of them.
	const block = 4096
	for count > block && len(text) > block {
		count -= bytes.Count(text[:block], newline)
		text = text[block:]
	}
	for ; count > 0 && len(text) > 0; count-- {
		_, text, _ = bytes.Cut(text, newline)
	}
	return text
}

// numbered yields a text's lines from the given one on, as cat -n shows them. It cuts each to the limit.
func numbered(text []byte, first, limit int) iter.Seq[string] {
	return func(yield func(string) bool) {
		number := first
		for line := range bytes.Lines(skipLines(withoutBOM(text), first-1)) {
			line = line[:len(line)-len(plaintext.LastEnding(line))]
			shown := bytes.ToValidUTF8(line[:min(len(line), limit)], []byte("\uFFFD"))
			if !yield(fmt.Sprintf("%6d\t%s", number, shown)) {
				return
			}
			number++
		}
	}
}
