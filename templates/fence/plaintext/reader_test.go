package plaintext

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf16"
)

func TestReaderGivesAnyPartOfTheText(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	// The first emoji lies across the end of the first chunk.
	text := strings.Repeat("a", chunkSize/2-1) + "😀" + strings.Repeat("é日😀\r\n", chunkSize/2)
	for encoding, order := range map[Encoding]binary.ByteOrder{UTF16LE: binary.LittleEndian, UTF16BE: binary.BigEndian} {
		data, err := binary.Append(nil, order, utf16.Encode([]rune(ByteOrderMark+text)))
		if err != nil {
			t.Fatal(err)
		}
		reader := NewReader(t.Context(), bytes.NewReader(data), EncodingOf(data))
		for range 200 {
			offset := random.IntN(len(text) + 1000)
			buffer := make([]byte, 1+random.IntN(2*chunkSize))
			n, err := reader.ReadAt(buffer, int64(offset))
			want := text[min(offset, len(text)):min(offset+len(buffer), len(text))]
			if string(buffer[:n]) != want || errors.Is(err, io.EOF) != (n < len(buffer)) {
				t.Fatalf("%d bytes at %d: got %d, %v", len(buffer), offset, n, err)
			}
		}
		encoded, err := encoding.Encode(t.Context(), []byte(text))
		if err != nil || !bytes.Equal(encoded, data) || encoding.FileSize([]byte(text)) != int64(len(data)) {
			t.Errorf("%q: encoding gave %d bytes for %d, %v", encoding, len(encoded), len(data), err)
		}
	}
}
