package serve

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// smallLine is the size of the read buffer. A line that fits in it is read without waiting for memory.
const smallLine = 64 << 10

// lineReader reads the lines of stdin.
type lineReader struct {
	in    *bufio.Reader
	limit int
	// awaitRoom is called before the rest of a large line is read. If it returns false, the line is refused.
	awaitRoom func() bool
}

// read returns the next line, which the caller may keep. For a line that it had to skip, it returns a rejection.
func (r *lineReader) read() ([]byte, *Rejection, error) {
	var pieces [][]byte
	size := 0
	for {
		piece, err := r.in.ReadSlice('\n')
		more := errors.Is(err, bufio.ErrBufferFull)
		if !more {
			piece = bytes.TrimRight(piece, "\r\n")
		}
		pieces = append(pieces, bytes.Clone(piece))
		size += len(piece)
		if size > r.limit {
			cause := fmt.Sprintf("Refused (limit): the request is longer than %d bytes. Send less at a time.", r.limit)
			return nil, r.skip(pieces, more, cause), nil
		}
		if more {
			if len(pieces) == 1 && !r.awaitRoom() {
				return nil, r.skip(pieces, more, tooManyCalls), nil
			}
			continue
		}
		isUnterminatedLine := errors.Is(err, io.EOF) && size > 0
		if err != nil && !isUnterminatedLine {
			return nil, nil, err
		}
		if len(pieces) == 1 {
			return pieces[0], nil, nil
		}
		return slices.Concat(pieces...), nil, nil
	}
}

// skip discards the rest of a line and returns its rejection. It looks for the request's id at the two
// ends of the line, where clients put it, since a client waits for ever for a reply that has no id.
func (r *lineReader) skip(pieces [][]byte, more bool, cause string) *Rejection {
	const kept = 256
	head := pieces[0][:min(len(pieces[0]), kept)]
	var tail []byte
	keepEnd := func(piece []byte) {
		tail = append(tail, piece[max(len(piece)-kept, 0):]...)
		tail = tail[max(len(tail)-kept, 0):]
	}
	for _, piece := range pieces {
		keepEnd(piece)
	}
	for more {
		piece, err := r.in.ReadSlice('\n')
		keepEnd(piece)
		more = errors.Is(err, bufio.ErrBufferFull)
	}
	return reject(idAtEitherEnd(head, tail), jsonrpc.CodeInvalidRequest, cause)
}

// idAtEitherEnd finds the id among the first or the last members of a message, or returns nil.
func idAtEitherEnd(head, tail []byte) json.RawMessage {
	const (
		id    = `"id"\s*:\s*(-?\d+|"[^"\\]*")\s*`
		other = `"(?:jsonrpc|method)"\s*:\s*"[^"\\]*"\s*`
	)
	found := regexp.MustCompile(`^\s*\{\s*(?:` + other + `,\s*)*` + id + `,`).FindSubmatch(head)
	if found == nil {
		found = regexp.MustCompile(`,\s*` + id + `(?:,\s*` + other + `)*\}\s*$`).FindSubmatch(tail)
	}
	if found == nil || !isID(found[1]) {
		return nil
	}
	return found[1]
}
