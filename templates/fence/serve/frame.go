package serve

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	fastjson "github.com/segmentio/encoding/json"
)

// oversized is a line that was skipped, and the id of its request if that could be told.
type oversized struct{ id jsonrpc.ID }

func (*oversized) Error() string { return "the line is too long" }

// readLine returns a line of at most limit bytes, which is the caller's to keep.
func readLine(in *bufio.Reader, limit int) ([]byte, error) {
	var line []byte
	for {
		chunk, err := in.ReadSlice('\n')
		line = append(line, chunk...)
		more := errors.Is(err, bufio.ErrBufferFull)
		switch {
		case len(bytes.TrimRight(line, "\r\n")) > limit:
			return nil, skipLine(in, line, more)
		case more:
		case errors.Is(err, io.EOF) && len(line) > 0:
			return line, nil
		default:
			return line, err
		}
	}
}

// skipLine keeps only the two ends of the line. Clients put the id at one of
// them, and a client that is not told it waits for ever.
func skipLine(in *bufio.Reader, start []byte, more bool) error {
	const kept = 256
	lastOf := func(text []byte) []byte { return slices.Clone(text[max(len(text)-kept, 0):]) }
	head, tail := slices.Clone(start[:min(len(start), kept)]), lastOf(start)
	for more {
		chunk, err := in.ReadSlice('\n')
		tail, more = lastOf(append(tail, lastOf(chunk)...)), errors.Is(err, bufio.ErrBufferFull)
	}
	const id, other = `"id"\s*:\s*(-?\d+|"[^"\\]*")\s*`, `"(?:jsonrpc|method)"\s*:\s*"[^"\\]*"\s*`
	found := regexp.MustCompile(`^\s*\{\s*(?:` + other + `,\s*)*` + id + `,`).FindSubmatch(head)
	if found == nil {
		found = regexp.MustCompile(`,\s*` + id + `(?:,\s*` + other + `)*\}\s*$`).FindSubmatch(tail)
	}
	if found == nil {
		return &oversized{}
	}
	return &oversized{idOf([]byte(`{"id":` + string(found[1]) + `}`))}
}

// idOf finds the id in a message that is turned away.
func idOf(message []byte) jsonrpc.ID {
	var fields struct{ ID any }
	_ = json.Unmarshal(message, &fields) // without one, the answer's id is null
	id, _ := jsonrpc.MakeID(fields.ID)
	return id
}

// decodeMessage is [jsonrpc.DecodeMessage] for valid JSON. It reads a request itself, since the SDK takes two 32KiB buffers for that.
func decodeMessage(message []byte) (jsonrpc.Message, error) {
	var fields struct {
		Version string          `json:"jsonrpc"`
		ID      any             `json:"id"`
		Method  string          `json:"method"`
		Params  json.RawMessage `json:"params"`
	}
	_, err := fastjson.Parse(message, &fields, fastjson.DontMatchCaseInsensitiveStructFields|fastjson.DontCopyRawMessage)
	if err != nil || fields.Version != "2.0" || fields.Method == "" {
		return jsonrpc.DecodeMessage(message)
	}
	id, err := jsonrpc.MakeID(fields.ID)
	return &jsonrpc.Request{ID: id, Method: fields.Method, Params: fields.Params}, err
}

// encodeResponse copies a result as it is, where the SDK would scan it once more.
func encodeResponse(response *jsonrpc.Response) ([]byte, error) {
	id, err := json.Marshal(response.ID.Raw())
	switch {
	case err != nil:
		return nil, err
	case response.Error == nil:
		return slices.Concat([]byte(`{"jsonrpc":"2.0","id":`), id, []byte(`,"result":`), response.Result, []byte("}\n")), nil
	case response.ID.IsValid():
		encoded, err := jsonrpc.EncodeMessage(response)
		return append(encoded, '\n'), err
	}
	problem, err := json.Marshal(response.Error)
	return slices.Concat([]byte(`{"jsonrpc":"2.0","id":null,"error":`), problem, []byte("}\n")), err
}

// batch gathers the answers to an array of requests, which revision 2025-03-26 allows.
type batch struct {
	awaited int
	answers [][]byte
}

// add takes one answer, or none for a nil line, and returns the line to send once all are in.
func (b *batch) add(line []byte) []byte {
	if b == nil {
		return line
	}
	if line != nil {
		b.answers = append(b.answers, bytes.TrimSpace(line))
	}
	if b.awaited--; b.awaited > 0 || len(b.answers) == 0 {
		return nil
	}
	return slices.Concat([]byte("["), bytes.Join(b.answers, []byte(",")), []byte("]\n"))
}
