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

// blockSize is the most bytes of a file that a scanner holds at once.
const blockSize = 128 << 10

var blocks = sync.Pool{New: func() any { return new([blockSize]byte) }}

var errBinary = errors.New("it is binary, or UTF-16 without a byte order mark")

// scanner searches one file after another. It is not safe for concurrent use.
type scanner struct {
	*matcher
	lineWindow
	buffer []byte
	// ahead holds the offset in the block at which each needle occurs next.
	ahead [maxNeedles]int
}

// errUTF16 ends a scan of raw bytes that start with a UTF-16 byte order mark.
var errUTF16 = errors.New("it is UTF-16")

// scan searches one file. It starts on the raw bytes, and starts again on the decoded text if they
// turn out to be UTF-16. Checking the encoding first would cost every file one more read.
func (s *scanner) scan(ctx context.Context, content *confine.Content) error {
	err := s.scanText(ctx, content, cmp.Or(content.Size, math.MaxInt64))
	if errors.Is(err, errUTF16) {
		return s.scanText(ctx, textOf(ctx, content), math.MaxInt64)
	}
	return err
}

// scanText searches up to size, or to the end of the text if that comes first.
func (s *scanner) scanText(ctx context.Context, content io.ReaderAt, size int64) error {
	s.startFile()
	for offset := int64(0); offset < size; {
		n, err := content.ReadAt(s.buffer[:min(int64(len(s.buffer)), size-offset)], offset)
		if errors.Is(err, io.EOF) {
			size = offset + int64(n)
			err = nil
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		block := s.buffer[:n]
		last := offset+int64(n) == size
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
			continue
		}
		offset, err = s.scanLongLine(ctx, content, offset, size)
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// scanBlock searches a block of whole lines. In a file's last block, it does not count the lines after the last one shown.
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
			s.addNonMatches(block[passed:start])
			s.addMatch(excerpt(line, column, s.secrets))
			passed = from
		}
	}
	if !last || s.toFollow > 0 {
		s.addNonMatches(block[passed:])
	}
}

// candidate returns the first offset at or after from whose line may match, or the block's length.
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
