package files

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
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
	kept, _ := cutLine(ending[:])
	line := io.NewSectionReader(cancellable{ctx, file}, start, next-start-int64(len(ending)-len(kept)))
	column, err := s.indexInLong(ctx, line)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return 0, err
	}
	from := max(column-2*maxLine, 0)
	n, err := line.ReadAt(s.buffer[:4*maxLine], from)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	if column < 0 {
		s.other(excerpt(s.buffer[:n], 0))
	} else {
		s.match(excerpt(s.buffer[:n], int(column-from)))
	}
	return next, nil
}

func (s *scanner) indexInLong(ctx context.Context, line *io.SectionReader) (int64, error) {
	if s.regexp == nil {
		return s.slide(line, len(s.literal), s.indexOfLiteral)
	}
	for i := range s.needles {
		if at, err := s.slide(line, maxNeedle, s.needles[i].index); at >= 0 {
			break
		} else if err != nil || i == len(s.needles)-1 {
			return -1, err
		}
	}
	return int64(s.regexp.indexIn(ctx, bufio.NewReader(line))), nil
}

// slide looks for something of at most the given length, in windows that overlap by that much.
func (s *scanner) slide(line io.ReaderAt, length int, index func([]byte) int) (int64, error) {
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

// cancellable ends the reading of a line that may be as long as its file.
type cancellable struct {
	ctx  context.Context
	file io.ReaderAt
}

func (c cancellable) ReadAt(buffer []byte, offset int64) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.file.ReadAt(buffer, offset)
}
