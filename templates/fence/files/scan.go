package files

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"sync"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/plaintext"
)

// blockSize is all of a file that a scanner holds at once.
const blockSize = 128 << 10

var blocks = sync.Pool{New: func() any { return new([blockSize]byte) }}

var errBinary = errors.New("it is binary, or UTF-16 without a byte order mark")

// hit is a line that a search shows.
type hit struct {
	number int64
	text   string
	// matches is false for a line of context, and startsGroup for one that follows the last shown.
	matches, startsGroup bool
}

// scanner searches one file after another. It is for one goroutine.
type scanner struct {
	*matcher
	context int
	buffer  []byte
	show    func(hit)

	// number is that of the next line, and shown that of the last one shown.
	number, shown int64
	// before are the latest lines not shown, and owed is how many must still follow a match.
	before []string
	owed   int
	// ahead is where in the block each needle occurs next.
	ahead [maxNeedles]int
}

// errUTF16 ends a scan of raw bytes that start with a UTF-16 byte order mark.
var errUTF16 = errors.New("it is UTF-16")

// scan looks for a byte order mark only in the first block, which spares each file a read of its own for it.
func (s *scanner) scan(ctx context.Context, content *confine.Content) error {
	err := s.scanText(ctx, content, cmp.Or(content.Size, math.MaxInt64))
	if errors.Is(err, errUTF16) {
		return s.scanText(ctx, textOf(ctx, content), math.MaxInt64)
	}
	return err
}

// scanText searches up to size, or to the end of the text if that comes first.
func (s *scanner) scanText(ctx context.Context, content io.ReaderAt, size int64) error {
	s.number = 1
	s.shown = -1
	s.before = s.before[:0]
	s.owed = 0
	for offset := int64(0); offset < size; {
		n, err := content.ReadAt(s.buffer[:min(int64(len(s.buffer)), size-offset)], offset)
		if errors.Is(err, io.EOF) {
			size, err = offset+int64(n), nil
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		block, last := s.buffer[:n], offset+int64(n) == size
		if offset == 0 {
			if plaintext.EncodingOf(block) != plaintext.UTF8 {
				return errUTF16
			}
			if plaintext.IsBinary(block) {
				return errBinary
			}
			block = bytes.TrimPrefix(block, []byte(plaintext.ByteOrderMark))
			offset = int64(n - len(block))
		}
		if !last {
			// The rest of a line is read again with the next block.
			block = block[:bytes.LastIndexByte(block, '\n')+1]
		}
		if last || len(block) > 0 {
			s.scanBlock(ctx, block, last)
			offset += int64(len(block))
		} else if offset, err = s.scanLongLine(ctx, content, offset, size); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// scanBlock searches whole lines. It counts them only as far as a number can still be needed.
func (s *scanner) scanBlock(ctx context.Context, block []byte, last bool) {
	for i := range s.needles {
		s.ahead[i] = -1
	}
	passed := 0
	for from := 0; from < len(block); {
		at := s.candidate(block, from)
		if at == len(block) || ctx.Err() != nil {
			break
		}
		start := from + bytes.LastIndexByte(block[from:at], '\n') + 1
		line, rest := cutLine(block[start:])
		from = len(block) - len(rest)
		if column := s.index(ctx, line); column >= 0 {
			s.pass(block[passed:start])
			s.match(excerpt(line, column))
			passed = from
		}
	}
	if !last || s.owed > 0 {
		s.pass(block[passed:])
	}
}

// candidate returns the first place at or after from whose line may match, or the block's length.
func (s *scanner) candidate(block []byte, from int) int {
	if len(s.needles) == 0 {
		return from
	}
	first := len(block)
	for i := range s.needles {
		if s.ahead[i] < from {
			s.ahead[i] = len(block)
			if at := s.needles[i].index(block[from:]); at >= 0 {
				s.ahead[i] = from + at
			}
		}
		first = min(first, s.ahead[i])
	}
	return first
}

func cutLine(text []byte) (line, rest []byte) {
	line, rest, _ = bytes.Cut(text, newline)
	return bytes.TrimSuffix(line, []byte("\r")), rest
}

// pass goes over whole lines that do not match, and looks only at those that can be context.
func (s *scanner) pass(lines []byte) {
	var line []byte
	for s.owed > 0 && len(lines) > 0 {
		line, lines = cutLine(lines)
		s.other(excerpt(line, 0))
	}
	near := len(lines)
	for i := 0; i < s.context && near > 0; i++ {
		near = bytes.LastIndexByte(lines[:near-1], '\n') + 1
	}
	s.number += int64(bytes.Count(lines[:near], newline))
	for lines = lines[near:]; len(lines) > 0; {
		line, lines = cutLine(lines)
		s.other(excerpt(line, 0))
	}
}

func (s *scanner) match(text string) {
	for i, line := range s.before {
		s.emit(s.number-int64(len(s.before)-i), line, false)
	}
	s.emit(s.number, text, true)
	s.number, s.before, s.owed = s.number+1, s.before[:0], s.context
}

func (s *scanner) other(text string) {
	if s.owed > 0 {
		s.emit(s.number, text, false)
		s.owed--
	} else if s.before = append(s.before, text); len(s.before) > s.context {
		s.before = s.before[1:]
	}
	s.number++
}

func (s *scanner) emit(number int64, text string, matches bool) {
	s.show(hit{number: number, text: text, matches: matches, startsGroup: number != s.shown+1})
	s.shown = number
}
