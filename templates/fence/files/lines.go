package files

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/fencegen/fencegen/templates/fence/plaintext"
)

const scanChunk = 32 << 10

// skipLines returns the offset just past count more lines, or where the file ends.
// It reads no further than stop, and returns that if the lines go on beyond it.
func skipLines(ctx context.Context, file io.ReaderAt, offset, count, stop int64) (int64, error) {
	buffer := make([]byte, scanChunk)
	for count > 0 && offset < stop {
		n, err := file.ReadAt(buffer[:min(scanChunk, stop-offset)], offset)
		chunk := buffer[:n]
		if lines := int64(bytes.Count(chunk, newline)); lines < count {
			offset, count = offset+int64(n), count-lines
		} else {
			for ; count > 0; count-- {
				length := bytes.IndexByte(chunk, '\n') + 1
				offset, chunk = offset+int64(length), chunk[length:]
			}
		}
		if errors.Is(err, io.EOF) {
			break
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return 0, err
		}
	}
	return offset, nil
}

// lastLines returns the offset at which the last count lines start.
func lastLines(ctx context.Context, file io.ReaderAt, size, count int64) (int64, error) {
	buffer := make([]byte, scanChunk)
	// The last byte is left out: a newline there ends a line, and starts none.
	for end := size - 1; end > 0; end -= scanChunk {
		start := max(end-scanChunk, 0)
		chunk := buffer[:end-start]
		_, err := file.ReadAt(chunk, start)
		if err := errors.Join(err, ctx.Err()); err != nil {
			return 0, err
		}
		for at := bytes.LastIndexByte(chunk, '\n'); at >= 0; at = bytes.LastIndexByte(chunk[:at], '\n') {
			if count--; count == 0 {
				return start + int64(at) + 1, nil
			}
		}
	}
	return 0, nil
}

var newline = []byte{'\n'}

func isBinaryText(start string) bool {
	return strings.Contains(start[:min(len(start), plaintext.BinaryProbe)], "\x00")
}

// maxLine is how much of one line a search shows.
const maxLine = 500

// excerpt returns a line, or the part of a long one around an offset.
func excerpt(line []byte, at int) string {
	if len(line) <= maxLine {
		return readable(string(line))
	}
	start, before, after := max(min(at-maxLine/4, len(line)-maxLine), 0), "", ""
	end := start + maxLine
	if start > 0 {
		before = "[…]"
		for limit := start + utf8.UTFMax; start < limit && !utf8.RuneStart(line[start]); {
			start++
		}
	}
	if end < len(line) {
		after = "[…]"
		for limit := end - utf8.UTFMax; end > limit && !utf8.RuneStart(line[end]); {
			end--
		}
	}
	return before + readable(string(line[start:end])) + after
}
