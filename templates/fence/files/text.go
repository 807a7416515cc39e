package files

import (
	"context"
	"io"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/plaintext"
)

// fileText is an open file as the tools show it: UTF-16 is decoded, and any other file is read as it is.
type fileText struct {
	io.ReaderAt
	content *confine.Content
	// decoded is nil unless the file is UTF-16.
	decoded *plaintext.Reader
}

func encodingOf(content *confine.Content) plaintext.Encoding {
	var mark [2]byte
	n, _ := content.ReadAt(mark[:], 0) // The next read meets the same error.
	return plaintext.EncodingOf(mark[:n])
}

func textOf(ctx context.Context, content *confine.Content) fileText {
	encoding := encodingOf(content)
	if encoding == plaintext.UTF8 {
		return fileText{ReaderAt: content, content: content}
	}
	decoded := plaintext.NewReader(ctx, content, encoding)
	return fileText{ReaderAt: decoded, content: content, decoded: decoded}
}

// size returns the length of the text, for which UTF-16 must be decoded to its end.
func (t fileText) size() (int64, error) {
	if t.decoded != nil {
		return t.decoded.Size()
	}
	return t.content.Size, nil
}

// readString reads all of source, whose length is about expected. It allocates the text
// once, where reading bytes and converting them would allocate it twice.
func readString(source io.Reader, expected int64) (string, error) {
	buffer := blocks.Get().(*[blockSize]byte)
	defer blocks.Put(buffer)
	var text strings.Builder
	text.Grow(int(expected))
	_, err := io.CopyBuffer(&text, source, buffer[:])
	return text.String(), err
}
