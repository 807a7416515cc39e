package serve

import (
	"bytes"
	"encoding/json"
	"fmt"
	"runtime"
	"strconv"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	fastjson "github.com/segmentio/encoding/json"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// The SDK copies what it decodes several times, and turns each JSON value into a Go value many times
// its size. So it is given only the envelope, which is the message without the tool's arguments.
// These constants bound the envelope.
const (
	maxEnvelope = policy.MiB
	// maxTokens counts the keys, values and punctuation of the envelope.
	maxTokens = 10_000
	// envelopeCopies and tokenSize estimate the memory that the SDK takes to decode the envelope.
	envelopeCopies = 4
	tokenSize      = 64

	maxBatch = 1024
	// maxEcho is the most text that an error repeats of a request.
	maxEcho = 1024
	// collectAbove is the size of a request from which the garbage collector is run before decoding. That
	// frees the pieces it was read in and the requests before it, which the memory bound does not count.
	collectAbove = 4 << 20
)

// Message is one JSON-RPC message from a client.
type Message struct {
	// Request is nil for a response. It lacks a tool's arguments.
	Request *jsonrpc.Request
	// Response is the client's answer to a question.
	Response *jsonrpc.Response
	// Revision is the one that the request's _meta names, if any.
	Revision string
	// Weight estimates the bytes of memory that the message holds until it is answered.
	Weight int

	// id is echoed as it was sent. The SDK would round a large number.
	id json.RawMessage
	// tool and arguments are those of a tools/call.
	tool      string
	arguments json.RawMessage
	// size is the length of the params as they were sent.
	size int
}

// IsCall reports whether the message awaits a response.
func (m *Message) IsCall() bool { return m.Request != nil && m.Request.IsCall() }

// IsModern reports whether the message is a request that needs no session.
func (m *Message) IsModern() bool { return m.Revision >= ModernProtocol }

// OpensSession reports whether the message is an older revision's initialize.
func (m *Message) OpensSession() bool {
	return m.IsCall() && m.Request.Method == "initialize" && !m.IsModern()
}

// Split returns the messages in a line or a body, which is one message or a batch of them.
func Split(data []byte) (messages []json.RawMessage, isBatch bool, rejection *Rejection) {
	if len(data) >= collectAbove {
		runtime.GC()
	}
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF")))
	if !policy.ValidJSON(data) {
		text := fmt.Sprintf("the message is not JSON of at most %d levels", policy.MaxNesting)
		return nil, false, reject(idOf(data), jsonrpc.CodeParseError, text)
	}
	if data[0] != '[' {
		return []json.RawMessage{data}, false, nil
	}
	if !fitsBatch(data) || fastjson.Unmarshal(data, &messages) != nil || len(messages) == 0 {
		return nil, true, reject(nil, jsonrpc.CodeInvalidRequest, fmt.Sprintf("a batch holds 1 to %d messages", maxBatch))
	}
	return messages, true, nil
}

// fitsBatch counts the items of an array without keeping them.
func fitsBatch(array []byte) bool {
	for tokens := fastjson.NewTokenizer(array); tokens.Next(); {
		if tokens.Depth == 1 && tokens.Index >= maxBatch {
			return false
		}
	}
	return true
}

// Decode reads one of the messages that Split returned. The message refers to parts of data.
//
// It replaces jsonrpc.DecodeMessage for requests. That function copies the tool's arguments several
// times, which would break the server's memory bound. BenchmarkDecode compares the two.
func Decode(data json.RawMessage) (*Message, *Rejection) {
	var fields struct {
		Version json.RawMessage `json:"jsonrpc"`
		ID      json.RawMessage `json:"id"`
		Method  json.RawMessage `json:"method"`
		Params  json.RawMessage `json:"params"`
	}
	err := parseInPlace(data, &fields)
	if err == nil && fields.Method == nil {
		return decodeResponse(data)
	}
	message := &Message{Request: &jsonrpc.Request{Params: fields.Params}, size: len(fields.Params)}
	if isID(fields.ID) {
		message.id = fields.ID
		message.Request.ID = makeID(fields.ID)
	}
	switch {
	case err != nil || string(fields.Version) != `"2.0"`:
		return nil, message.Reject(jsonrpc.CodeInvalidRequest, notJSONRPC)
	case fields.ID != nil && !message.IsCall():
		return nil, reject(nil, jsonrpc.CodeInvalidRequest, fmt.Sprintf("an id is a string or a number, of at most %d bytes", maxEcho))
	case len(fields.Method) > maxEcho || parseInPlace(fields.Method, &message.Request.Method) != nil:
		return nil, message.Reject(jsonrpc.CodeInvalidRequest, notJSONRPC)
	}
	if message.Request.Method == "tools/call" {
		message.setArgumentsAside()
	}
	weight, fits := weigh(message.Request.Params)
	if !fits {
		return nil, message.Reject(jsonrpc.CodeInvalidRequest, tooComplex)
	}
	// The capacity also counts white space that was trimmed, which stays in memory.
	message.Weight = cap(data) + weight
	message.Revision = revisionIn(message.Request.Params)
	return message, nil
}

const notJSONRPC = "the message is not a JSON-RPC 2.0 request or response"

var tooComplex = fmt.Sprintf("Refused (limit): apart from a tool's arguments, a message holds at most %s and %d JSON tokens. Send less.", maxEnvelope, maxTokens)

func decodeResponse(data []byte) (*Message, *Rejection) {
	weight, fits := weigh(data)
	if !fits {
		return nil, reject(nil, jsonrpc.CodeInvalidRequest, tooComplex)
	}
	decoded, err := jsonrpc.DecodeMessage(data)
	response, isResponse := decoded.(*jsonrpc.Response)
	if err != nil || !isResponse {
		return nil, reject(idOf(data), jsonrpc.CodeInvalidRequest, notJSONRPC)
	}
	return &Message{Response: response, Weight: cap(data) + weight}, nil
}

// parseInPlace decodes valid JSON. The raw messages in the result are parts of data.
func parseInPlace[T any](data []byte, into *T) error {
	_, err := fastjson.Parse(data, into, fastjson.DontMatchCaseInsensitiveStructFields|fastjson.DontCopyRawMessage)
	return err
}

// setArgumentsAside moves a call's arguments to m.arguments, and leaves in its params only the members that the SDK reads.
func (m *Message) setArgumentsAside() {
	var params struct {
		Meta           json.RawMessage `json:"_meta,omitempty"`
		Name           json.RawMessage `json:"name,omitempty"`
		Arguments      json.RawMessage `json:"arguments,omitempty"`
		InputResponses json.RawMessage `json:"inputResponses,omitempty"`
		RequestState   json.RawMessage `json:"requestState,omitempty"`
	}
	if !bytes.HasPrefix(m.Request.Params, []byte("{")) || parseInPlace(m.Request.Params, &params) != nil {
		return // The SDK reports what is wrong with the params.
	}
	envelopeSize := len(params.Meta) + len(params.Name) + len(params.InputResponses) + len(params.RequestState)
	if envelopeSize > int(maxEnvelope) {
		return // Decode refuses such params, so they need not be copied.
	}
	_ = parseInPlace(params.Name, &m.tool) // The SDK reports a name that is no string.
	m.arguments = params.Arguments
	params.Arguments = nil
	m.Request.Params, _ = fastjson.Append(nil, &params, fastjson.TrustRawMessage) // Valid JSON always encodes.
}

// weigh estimates the memory that the SDK takes to decode valid JSON, and reports whether the JSON is within the envelope's limits.
func weigh(data []byte) (weight int, fits bool) {
	if len(data) > int(maxEnvelope) {
		return 0, false
	}
	count := 0
	for tokens := fastjson.NewTokenizer(data); tokens.Next(); {
		count++
	}
	return envelopeCopies*len(data) + tokenSize*count, count <= maxTokens
}

func revisionIn(params []byte) string {
	var fields struct {
		Meta struct {
			Revision string `json:"io.modelcontextprotocol/protocolVersion"`
		} `json:"_meta"`
	}
	_ = parseInPlace(params, &fields) // Malformed params name no revision.
	return fields.Meta.Revision
}

// isID reports whether a JSON value can be echoed as the id of a response.
func isID(value []byte) bool {
	return len(value) <= maxEcho && utf8.Valid(value) && makeID(value).IsValid()
}

// makeID returns the SDK's form of an id. It is not valid unless the value is a string or a number.
func makeID(value []byte) jsonrpc.ID {
	// Most ids are small whole numbers, which need no decoder.
	if number, err := strconv.ParseUint(string(value), 10, 32); err == nil && (number == 0 || value[0] != '0') {
		id, _ := jsonrpc.MakeID(float64(number))
		return id
	}
	var decoded any
	if json.Unmarshal(value, &decoded) != nil {
		return jsonrpc.ID{}
	}
	id, _ := jsonrpc.MakeID(decoded)
	return id
}

// idOf finds the id in a message that is rejected, or returns nil.
func idOf(message []byte) json.RawMessage {
	var fields struct{ ID json.RawMessage }
	if json.Unmarshal(message, &fields) != nil || !isID(fields.ID) {
		return nil
	}
	return fields.ID
}
