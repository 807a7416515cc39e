package files

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
)

// scanLongLine searches a line that does not fit the buffer, and returns where the next starts.
func (s *scanner) scanLongLine(ctx context.Context, file io.ReaderAt, start, size int64) (int64, error) {
	next, err := skipLines(ctx, file, start, 1, size)
	if err != nil {
		return 0, err
	}
	if next-start < 2 {
		return 0, io.ErrUnexpectedEOF // the file has changed since the last read
	}
	var ending [2]byte
	if _, err := file.ReadAt(ending[:], next-2); err != nil {
		return 0, err
	}
	beforeLineEnd, _ := cutLine(ending[:])
	lineEndSize := int64(len(ending) - len(beforeLineEnd))
	line := io.NewSectionReader(cancellableFile{ctx: ctx, file: file}, start, next-start-lineEndSize)
	column, err := s.indexInLong(ctx, line)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return 0, err
	}
	// The margin holds the excerpt, and the rest of a secret that starts or ends in that.
	margin := 2*maxLine + s.secrets.Longest()
	from := max(column-int64(margin), 0)
	around := slices.Grow(s.buffer[:0], 2*margin)[:2*margin]
	n, err := line.ReadAt(around, from)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	if column < 0 {
		s.addNonMatch(excerpt(around[:n], 0, s.secrets))
	} else {
		s.addMatch(excerpt(around[:n], int(column-from), s.secrets))
	}
	return next, nil
}

// indexInLong returns where the first match in a long line starts, or -1.
func (s *scanner) indexInLong(ctx context.Context, line *io.SectionReader) (int64, error) {
	if s.regexp == nil {
		return s.indexInWindows(line, len(s.literal), s.indexOfLiteral)
	}
	mayMatch, err := s.longLineMayMatch(line)
	if err != nil || !mayMatch {
		return -1, err
	}
	return int64(s.regexp.indexIn(ctx, bufio.NewReader(line))), nil
}

// longLineMayMatch reports whether the line contains one of the needles. If there are no needles, any line may match.
func (s *scanner) longLineMayMatch(line io.ReaderAt) (bool, error) {
	for i := range s.needles {
		at, err := s.indexInWindows(line, maxNeedle, s.needles[i].index)
		if err != nil {
			return false, err
		}
		if at >= 0 {
			return true, nil
		}
	}
	return len(s.needles) == 0, nil
}

// indexInWindows searches a line one buffer at a time, for text of at most the given length.
// The buffers overlap by that length, so no match is split between two of them.
func (s *scanner) indexInWindows(line io.ReaderAt, length int, index func([]byte) int) (int64, error) {
	for offset := int64(0); ; offset += int64(len(s.buffer) - length) {
		n, err := line.ReadAt(s.buffer, offset)
		if at := index(s.buffer[:n]); at >= 0 {
			return offset + int64(at), nil
		}
		if errors.Is(err, io.EOF) {
			return -1, nil
		}
		if err != nil {
			return -1, err
		}
	}
}

// cancellableFile fails its reads once ctx is done. One line may be as long as the whole file.
type cancellableFile struct {
	ctx  context.Context
	file io.ReaderAt
}

func (c cancellableFile) ReadAt(buffer []byte, offset int64) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.file.ReadAt(buffer, offset)
}
