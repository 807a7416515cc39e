package plaintext

import (
	"context"
	"errors"
	"io"
	"sort"

	"golang.org/x/text/transform"
)

// chunkSize is how many bytes are converted at a time.
const chunkSize = 32 << 10

// Reader reads a UTF-16 file as UTF-8, without its byte order mark. It holds
// one chunk of the text at a time. It is not safe for concurrent use.
type Reader struct {
	ctx     context.Context
	file    io.ReaderAt
	decoder transform.Transformer
	// starts says where each chunk begins, as far as the file has been read.
	starts []chunkStart
	// complete is set once the last element of starts is the end of the file.
	complete bool
	// current is the number of the chunk that text holds, or -1.
	current int
	// data is the current chunk as the file stores it, and text is the same chunk in UTF-8.
	data []byte
	text []byte
}

type chunkStart struct {
	inFile int64
	inText int64
}

// NewReader returns a Reader whose reads fail once ctx is done.
func NewReader(ctx context.Context, file io.ReaderAt, encoding Encoding) *Reader {
	return &Reader{
		ctx:     ctx,
		file:    file,
		decoder: encoding.utf16().NewDecoder(),
		starts:  []chunkStart{{inFile: int64(len(encoding))}},
		current: -1,
		data:    make([]byte, chunkSize),
		text:    make([]byte, 2*chunkSize),
	}
}

// Size returns the length of the text. To find it, it decodes the whole file.
func (r *Reader) Size() (int64, error) {
	for !r.complete {
		if err := r.load(len(r.starts) - 1); err != nil {
			return 0, err
		}
	}
	return r.starts[len(r.starts)-1].inText, nil
}

// ReadAt implements [io.ReaderAt]. The offset counts bytes of the UTF-8 text.
func (r *Reader) ReadAt(buffer []byte, offset int64) (int, error) {
	filled := 0
	for filled < len(buffer) {
		at := offset + int64(filled)
		number := sort.Search(len(r.starts), func(i int) bool { return r.starts[i].inText > at }) - 1
		if r.complete && number == len(r.starts)-1 {
			return filled, io.EOF
		}
		if err := r.load(number); err != nil {
			return filled, err
		}
		if within := at - r.starts[number].inText; within < int64(len(r.text)) {
			filled += copy(buffer[filled:], r.text[within:])
		}
	}
	return filled, nil
}

var errChanged = errors.New("the file changed while it was read")

// load decodes one chunk, and so learns where the next begins.
func (r *Reader) load(number int) error {
	if err := r.ctx.Err(); err != nil {
		return err
	}
	if number == r.current {
		return nil
	}
	r.current = -1
	start := r.starts[number]
	read, err := r.file.ReadAt(r.data, start.inFile)
	atEnd := errors.Is(err, io.EOF)
	if err != nil && !atEnd {
		return err
	}
	// The first half of a surrogate pair is left for the next chunk.
	decoded, used, err := r.decoder.Transform(r.text[:cap(r.text)], r.data[:read], atEnd)
	if err != nil && !errors.Is(err, transform.ErrShortSrc) {
		return err
	}
	next := chunkStart{inFile: start.inFile + int64(used), inText: start.inText + int64(decoded)}
	if number == len(r.starts)-1 {
		r.starts = append(r.starts, next)
		r.complete = atEnd
	} else if next != r.starts[number+1] {
		return errChanged
	}
	r.text = r.text[:decoded]
	r.current = number
	return nil
}
