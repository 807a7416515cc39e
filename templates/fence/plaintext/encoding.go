package plaintext

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ByteOrderMark is the mark with which a UTF-8 file may start.
const ByteOrderMark = "\uFEFF"

// Encoding is how a file stores its text. Its value is the byte order mark that selects it.
type Encoding string

// UTF8 stands for every file that has no UTF-16 byte order mark. Its bytes are never converted.
const (
	UTF8    Encoding = ""
	UTF16LE Encoding = "\xff\xfe"
	UTF16BE Encoding = "\xfe\xff"
)

// ErrBadUTF16 is returned for a file that cannot be decoded and encoded again without damage.
var ErrBadUTF16 = errors.New("the file has a UTF-16 byte order mark, but is not valid UTF-16 text, so a change would damage it")

// EncodingOf tells a file's encoding from its first bytes.
func EncodingOf(start []byte) Encoding {
	switch {
	case bytes.HasPrefix(start, []byte(UTF16LE)):
		return UTF16LE
	case bytes.HasPrefix(start, []byte(UTF16BE)):
		return UTF16BE
	}
	return UTF8
}

func (e Encoding) utf16() encoding.Encoding {
	if e == UTF16BE {
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
}

// Decode returns the text of a whole file. In UTF-16, what is not valid becomes U+FFFD.
func (e Encoding) Decode(ctx context.Context, data []byte) ([]byte, error) {
	if e == UTF8 {
		return data, nil
	}
	reader := NewReader(ctx, bytes.NewReader(data), e)
	size, err := reader.Size()
	if err != nil {
		return nil, err
	}
	text := make([]byte, size)
	_, err = io.ReadFull(io.NewSectionReader(reader, 0, size), text)
	return text, err
}

// DecodeExactly is Decode for text that will be written back. It fails with
// ErrBadUTF16 unless Encode would give the same bytes again.
func (e Encoding) DecodeExactly(ctx context.Context, data []byte) ([]byte, error) {
	text, err := e.Decode(ctx, data)
	if err != nil || e == UTF8 {
		return text, err
	}
	// The little-endian mark of UTF-32 starts like that of UTF-16. Such a file decodes to text with NULs.
	if IsBinary(text) {
		return nil, ErrBadUTF16
	}
	if !bytes.Contains(text, []byte("\uFFFD")) {
		return text, nil
	}
	// U+FFFD is either really in the file, or stands for bytes that could not be decoded.
	again, err := e.Encode(ctx, text)
	if err == nil && !bytes.Equal(again, data) {
		return nil, ErrBadUTF16
	}
	return text, err
}

// Encode returns the bytes of a whole file that holds the text.
func (e Encoding) Encode(ctx context.Context, text []byte) ([]byte, error) {
	if e == UTF8 {
		return text, nil
	}
	data := bytes.NewBuffer(make([]byte, 0, e.FileSize(text)))
	data.WriteString(string(e))
	writer := transform.NewWriter(data, e.utf16().NewEncoder())
	for piece := range slices.Chunk(text, chunkSize) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if _, err := writer.Write(piece); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return data.Bytes(), err
}

// FileSize returns the length of what Encode makes of valid text.
func (e Encoding) FileSize(text []byte) int64 {
	if e == UTF8 {
		return int64(len(text))
	}
	size := int64(len(e))
	for _, b := range text {
		if b >= 0xF0 {
			size += 4 // A character of four bytes becomes a surrogate pair.
		} else if utf8.RuneStart(b) {
			size += 2
		}
	}
	return size
}

// BinaryProbe is how much of a file must be free of NUL for it to be text, as in git.
const BinaryProbe = 8000

// IsBinary reports whether a file is binary, given the start of its decoded text.
func IsBinary(start []byte) bool {
	return bytes.IndexByte(start[:min(len(start), BinaryProbe)], 0) >= 0
}
