package plaintext

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"unicode/utf8"
)

// sampleSize is how much of each end of a file is read to learn how it is written.
const sampleSize = 64 << 10

// Ends holds the first and the last part of a file's text, which show its encoding and its line ends.
// Text that is appended to the file must match them.
type Ends struct {
	encoding Encoding
	head     []byte
	tail     []byte
}

// ReadEnds reads both ends of a file of the given size. It fails with ErrBadUTF16 if the file has a
// UTF-16 byte order mark but is not UTF-16 text.
func ReadEnds(file io.ReaderAt, size int64) (Ends, error) {
	head, err := readSample(file, 0, size)
	if err != nil {
		return Ends{}, err
	}
	ends := Ends{encoding: EncodingOf(head), head: head, tail: head}
	if size > sampleSize {
		ends.tail, err = readSample(file, size-sampleSize, size)
		if err != nil {
			return Ends{}, err
		}
	}
	if ends.encoding == UTF8 {
		return ends, nil
	}
	decoder := ends.encoding.utf16().NewDecoder()
	ends.head, err = decoder.Bytes(ends.head)
	if err != nil {
		return Ends{}, err
	}
	if size%2 != 0 || IsBinary(ends.head) {
		return Ends{}, ErrBadUTF16
	}
	ends.tail, err = decoder.Bytes(ends.tail)
	return ends, err
}

func readSample(file io.ReaderAt, start, size int64) ([]byte, error) {
	sample := make([]byte, min(size-start, sampleSize))
	_, err := io.ReadFull(io.NewSectionReader(file, start, size-start), sample)
	return sample, err
}

// MatchLineEnds makes the lines of an addition end as the last line of the file does.
// It changes nothing if the file is binary or shows no line end.
func (e Ends) MatchLineEnds(added string) string {
	ending := LastEnding(e.tail)
	if ending == "" {
		ending = LastEnding(e.head)
	}
	if ending == "" || IsBinary(e.head) {
		return added
	}
	// An LF that follows the file's last CR completes a line end.
	rest, startsWithLF := strings.CutPrefix(added, LF)
	if startsWithLF && bytes.HasSuffix(e.tail, []byte("\r")) {
		return LF + WithEnding(rest, ending)
	}
	return WithEnding(added, ending)
}

// Encode returns the bytes that add UTF-8 text to the file.
func (e Ends) Encode(ctx context.Context, added []byte) ([]byte, error) {
	if e.encoding != UTF8 && !utf8.Valid(added) {
		return nil, errors.New("the file is UTF-16, so only valid UTF-8 text can be added to it")
	}
	data, err := e.encoding.Encode(ctx, added)
	if err != nil {
		return nil, err
	}
	// The file has its byte order mark already.
	return data[len(e.encoding):], nil
}
