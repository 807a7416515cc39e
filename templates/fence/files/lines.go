package files

import (
	"bytes"
	"context"
	"errors"
	"io"
	"unicode/utf8"

	"github.com/fencegen/fencegen/templates/fence/secret"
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
			offset += int64(n)
			count -= lines
		} else {
			for ; count > 0; count-- {
				length := bytes.IndexByte(chunk, '\n') + 1
				offset += int64(length)
				chunk = chunk[length:]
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
			count--
			if count == 0 {
				return start + int64(at) + 1, nil
			}
		}
	}
	return 0, nil
}

var newline = []byte{'\n'}

// cutLine returns the first line of a text without its line end, and the text after that line.
func cutLine(text []byte) (line, rest []byte) {
	line, rest, _ = bytes.Cut(text, newline)
	return bytes.TrimSuffix(line, []byte("\r")), rest
}

// startOfLastLines returns the offset at which the last count lines of a text start.
func startOfLastLines(text []byte, count int) int {
	start := len(text)
	for i := 0; i < count && start > 0; i++ {
		start = bytes.LastIndexByte(text[:start-1], '\n') + 1
	}
	return start
}

// maxLine is how many bytes of one line a search shows.
const maxLine = 500

// excerpt returns a line, or the part of a long one around an offset. It does not cut inside a character,
// and blanks a secret that the cut would split.
func excerpt(line []byte, at int, secrets *secret.Set) string {
	const omitted = "[…]"
	if len(line) <= maxLine {
		return readable(string(line))
	}
	start := max(min(at-maxLine/4, len(line)-maxLine), 0)
	end := start + maxLine
	var prefix, suffix string
	if start > 0 {
		prefix = omitted
		latest := start + utf8.UTFMax
		for start < latest && !utf8.RuneStart(line[start]) {
			start++
		}
	}
	if end < len(line) {
		suffix = omitted
		earliest := end - utf8.UTFMax
		for end > earliest && !utf8.RuneStart(line[end]) {
			end--
		}
	}
	from := max(start-secrets.Longest(), 0)
	around := string(line[from:min(end+secrets.Longest(), len(line))])
	return prefix + readable(secrets.BlankPart(around, start-from, end-from)) + suffix
}
