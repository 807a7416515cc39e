package files

import (
	"bytes"
	"context"
	"hash/maphash"
	"iter"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/fencegen/fencegen/templates/fence/plaintext"
)

const (
	// pieceLines is the most lines of each text that are compared at once.
	pieceLines = 8 << 10
	// syncLines is how many equal lines in a row show that the two texts are in step again.
	syncLines = 8
)

// diffMemory returns the most memory that it takes to compare two versions of a text of the given size.
func diffMemory(size int64) int64 {
	const bytesPerLine = 64
	return min(size, pieceLines) * bytesPerLine
}

// byteRange holds the offsets of a run of whole lines in a text.
type byteRange struct {
	start int
	end   int
}

// change is lines of the old text, and the lines of the new one that take their place. Either may be empty.
type change struct {
	removed byteRange
	added   byteRange
}

// comparison finds the changes between two texts a piece at a time, so that its
// memory does not grow with them. The library alone would need all lines at once.
type comparison struct {
	before []byte
	after  []byte
	// exact is false if a line that ends in CRLF equals one that ends in LF.
	exact bool
	seed  maphash.Seed
}

// changes yields the changes in order. It stops early once ctx is done.
func (c comparison) changes(ctx context.Context) iter.Seq[change] {
	return func(yield func(change) bool) {
		// With the common end out of the way, a single change is found exactly, however long it is.
		start := commonLinesAtStart(c.before, c.after)
		common := commonLinesAtEnd(c.before[start:], c.after[start:])
		old := &piece{text: c.before[:len(c.before)-common], starts: []int{start}}
		changed := &piece{text: c.after[:len(c.after)-common], starts: []int{start}}
		for ctx.Err() == nil && (!old.atEnd() || !changed.atEnd()) {
			skipped := commonLinesAtStart(old.rest(), changed.rest())
			oldLine := plaintext.FirstLine(old.rest()[skipped:])
			changedLine := plaintext.FirstLine(changed.rest()[skipped:])
			if c.hash(oldLine) == c.hash(changedLine) {
				old.restart(skipped + len(oldLine))
				changed.restart(skipped + len(changedLine))
				continue
			}
			old.restart(skipped)
			changed.restart(skipped)
			c.fill(old, changed)
			for _, diff := range lcs.DiffRunes(symbols(old, changed)) {
				found := change{removed: old.lines(diff.Start, diff.End), added: changed.lines(diff.ReplStart, diff.ReplEnd)}
				if !yield(found) {
					return
				}
			}
		}
	}
}

// fill adds lines to both pieces until they end in the same run of lines, or are full.
func (c comparison) fill(old, changed *piece) {
	pieces := [2]*piece{old, changed}
	// runs maps the hash of each run of syncLines lines to the number of lines up to its end.
	runs := [2]map[uint64]int{{}, {}}
	var latest [2]uint64
	for count := 1; count <= pieceLines && (!old.atEnd() || !changed.atEnd()); count++ {
		for side, p := range pieces {
			if p.atEnd() {
				continue
			}
			line := plaintext.FirstLine(p.rest())
			hash := c.hash(line)
			p.add(len(line), hash)
			// The shift pushes a line out of the hash once syncLines more have followed it.
			latest[side] = latest[side]<<(64/syncLines) ^ hash
			if otherCount, found := runs[1-side][latest[side]]; found {
				pieces[1-side].truncate(otherCount)
				return
			}
			if _, seen := runs[side][latest[side]]; !seen {
				runs[side][latest[side]] = count
			}
		}
	}
}

// hash returns the value by which a line is compared. Its seed is random, so no text can be made to collide.
func (c comparison) hash(line []byte) uint64 {
	if c.exact || !bytes.HasSuffix(line, newline) {
		return maphash.Bytes(c.seed, line)
	}
	// The hash is inverted, so that the line differs from the same text without a line end.
	body, _ := cutLine(line)
	return ^maphash.Bytes(c.seed, body)
}

// piece is the run of lines of one text that is being compared. It advances through the text.
type piece struct {
	text   []byte
	hashes []uint64
	// starts has the offset of each line, and then that of the piece's end.
	starts []int
}

func (p *piece) end() int     { return p.starts[len(p.starts)-1] }
func (p *piece) rest() []byte { return p.text[p.end():] }
func (p *piece) atEnd() bool  { return p.end() == len(p.text) }

// restart empties the piece, and places it that many bytes after its end.
func (p *piece) restart(skipped int) {
	p.starts = append(p.starts[:0], p.end()+skipped)
	p.hashes = p.hashes[:0]
}

func (p *piece) add(length int, hash uint64) {
	p.starts = append(p.starts, p.end()+length)
	p.hashes = append(p.hashes, hash)
}

func (p *piece) truncate(lines int) {
	p.starts = p.starts[:lines+1]
	p.hashes = p.hashes[:lines]
}

func (p *piece) lines(first, end int) byteRange {
	return byteRange{start: p.starts[first], end: p.starts[end]}
}

// symbols numbers the lines of two pieces, and gives equal lines the same number.
func symbols(old, changed *piece) (oldSymbols, changedSymbols []rune) {
	numbers := map[uint64]rune{}
	number := func(hashes []uint64) []rune {
		numbered := make([]rune, len(hashes))
		for i, hash := range hashes {
			if _, known := numbers[hash]; !known {
				numbers[hash] = rune(len(numbers))
			}
			numbered[i] = numbers[hash]
		}
		return numbered
	}
	return number(old.hashes), number(changed.hashes)
}

// compareBlock is how many bytes are compared at once, which is much quicker than one by one.
const compareBlock = 256

// commonLinesAtStart returns the length of the whole lines with which both texts start.
func commonLinesAtStart(a, b []byte) int {
	shorter := min(len(a), len(b))
	length := 0
	for length+compareBlock <= shorter && bytes.Equal(a[length:][:compareBlock], b[length:][:compareBlock]) {
		length += compareBlock
	}
	for length < shorter && a[length] == b[length] {
		length++
	}
	return bytes.LastIndexByte(a[:length], '\n') + 1
}

// commonLinesAtEnd returns the length of the whole lines with which both texts end.
func commonLinesAtEnd(a, b []byte) int {
	whole := a
	for min(len(a), len(b)) >= compareBlock && bytes.Equal(a[len(a)-compareBlock:], b[len(b)-compareBlock:]) {
		a = a[:len(a)-compareBlock]
		b = b[:len(b)-compareBlock]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a = a[:len(a)-1]
		b = b[:len(b)-1]
	}
	common := whole[len(a):]
	if endsLine(a) && endsLine(b) {
		return len(common)
	}
	return len(common) - len(plaintext.FirstLine(common))
}

func endsLine(text []byte) bool { return len(text) == 0 || text[len(text)-1] == '\n' }
