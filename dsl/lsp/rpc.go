package lsp

// This file is JSON-RPC with the protocol's Content-Length headers. It and protocol.go are written by hand,
// because go.lsp.dev/protocol and its jsonrpc2 add four modules and almost 5 MB to the binary, for a dozen methods.

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// maxMessage leaves room for the largest policy or lock, with the escapes that JSON adds.
const maxMessage = 32 * policy.MiB

var errTooLarge = fmt.Errorf("a message of more than %s was skipped", maxMessage)

// The error codes of JSON-RPC and of the protocol.
const (
	codeParseError     = -32700
	codeInvalidRequest = -32600
	codeMethodNotFound = -32601
	codeInvalidParams  = -32602
	codeInternalError  = -32603
	codeNotInitialized = -32002
)

// message is a request, a notification, which has no ID, or a response, which has no method.
type message struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *rpcError       `json:"error,omitempty"`
}

type rpcError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (e *rpcError) Error() string { return e.Message }

func decodeMessage(body []byte) (message, *rpcError) {
	var decoded message
	err := json.Unmarshal(body, &decoded)
	if _, isNoJSON := errors.AsType[*json.SyntaxError](err); isNoJSON {
		return message{}, &rpcError{Code: codeParseError, Message: "the message is not JSON: " + err.Error()}
	}
	isResponse := decoded.Result != nil || decoded.Error != nil
	if err != nil || decoded.Method == "" && !isResponse {
		return decoded, &rpcError{Code: codeInvalidRequest, Message: "the message is not a JSON object with a method, a result or an error"}
	}
	return decoded, nil
}

// frame is the body of one message, or the reason why there is none.
type frame struct {
	body []byte
	err  error
}

// readFrames sends each frame of the input. Only errTooLarge is followed by more frames,
// since after any other error it is not known where the next message starts.
func readFrames(ctx context.Context, in *bufio.Reader) <-chan frame {
	frames := make(chan frame)
	go func() {
		for {
			body, err := readFrame(in)
			select {
			case frames <- frame{body: body, err: err}:
			case <-ctx.Done():
				return
			}
			if err != nil && !errors.Is(err, errTooLarge) {
				return
			}
		}
	}()
	return frames
}

var errCutShort = errors.New("the input ended in the middle of a message")

// readFrame returns [io.EOF] only if the input ends between two messages.
func readFrame(in *bufio.Reader) ([]byte, error) {
	if _, err := in.Peek(1); err != nil {
		return nil, err
	}
	length, err := readHeaders(in)
	if err != nil {
		return nil, err
	}
	if length > int64(maxMessage) {
		if _, err := io.CopyN(io.Discard, in, length); err != nil {
			return nil, errCutShort
		}
		return nil, errTooLarge
	}
	body := make([]byte, length)
	if _, err := io.ReadFull(in, body); err != nil {
		return nil, errCutShort
	}
	return body, nil
}

// readHeaders reads up to the empty line, and returns the Content-Length. A line must fit the reader's buffer.
func readHeaders(in *bufio.Reader) (int64, error) {
	length := int64(-1)
	for {
		line, err := in.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			return 0, errors.New("a header of the message is too long")
		}
		if err != nil {
			return 0, errCutShort
		}
		header := strings.TrimSpace(string(line))
		if header == "" {
			break
		}
		name, value, hasColon := strings.Cut(header, ":")
		if strings.EqualFold(name, "Content-Length") {
			length, err = strconv.ParseInt(strings.TrimSpace(value), 10, 64)
		}
		if err != nil || !hasColon {
			return 0, fmt.Errorf("%.60q is not a header of the Language Server Protocol", header)
		}
	}
	if length < 0 {
		return 0, errors.New("the message has no valid Content-Length header")
	}
	return length, nil
}

// sender writes messages. After an error it writes no more.
type sender struct {
	w   io.Writer
	err error
}

func (s *sender) notify(method string, params any) {
	s.send(message{Method: method, Params: s.encode(params)})
}

func (s *sender) reply(id json.RawMessage, result any) {
	s.send(message{ID: id, Result: s.encode(result)})
}

// fail answers with an error. The id is nil if the request could not be read.
func (s *sender) fail(id json.RawMessage, err error) {
	failure, hasCode := errors.AsType[*rpcError](err)
	if !hasCode {
		failure = &rpcError{Code: codeInternalError, Message: err.Error()}
	}
	if id == nil {
		id = json.RawMessage("null")
	}
	s.send(message{ID: id, Error: failure})
}

func (s *sender) send(m message) {
	m.Version = "2.0"
	body := s.encode(m)
	if s.err == nil {
		_, s.err = fmt.Fprintf(s.w, "Content-Length: %d\r\n\r\n%s", len(body), body)
	}
}

func (s *sender) encode(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		s.err = err
	}
	return encoded
}
