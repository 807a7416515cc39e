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

// smallLine is the size of a line that is read without asking for room.
const smallLine = 64 << 10

// lineReader reads the lines of stdin.
type lineReader struct {
	in    *bufio.Reader
	limit int
	// awaitRoom is called before the rest of a large line is read. If it returns false, the line is refused.
	awaitRoom func() bool
}

// read returns a line, which is the caller's to keep, or the answer to one that it skipped.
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
		switch {
		case size > r.limit:
			return nil, r.skip(pieces, more, fmt.Sprintf("Refused (limit): the request is longer than %d bytes. Send less at a time.", r.limit)), nil
		case more && len(pieces) == 1 && !r.awaitRoom():
			return nil, r.skip(pieces, more, tooManyCalls), nil
		case more:
		case err != nil && (!errors.Is(err, io.EOF) || size == 0):
			return nil, nil, err
		case len(pieces) == 1:
			return pieces[0], nil, nil
		default:
			return slices.Concat(pieces...), nil, nil
		}
	}
}

// skip keeps only the two ends of a line. Clients put the id at one of
// them, and a client that is not told it waits for ever.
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
