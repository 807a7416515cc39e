package client

import (
	"bytes"
	"regexp"
	"sync"

	fastjson "github.com/segmentio/encoding/json"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// message has the members of a JSON-RPC message, as parts of its text. One that is absent is nil.
// One that was begun and not finished is empty.
type message struct {
	version []byte
	id      []byte
	method  []byte
	params  []byte
	result  []byte
	failure []byte
	// incomplete is set if the result has a resultType other than "complete".
	incomplete error
	// flaw says why the text is not a well-formed message. The members before the flaw are still set.
	flaw error
}

// expectation is a set of the kinds of token that may come next.
type expectation uint8

const (
	aValue expectation = 1 << iota
	aKey
	aColon
	aComma
	aClose
)

// scanner validates a message, bounds its depth and finds its members, all in one pass.
// With the library's functions that takes four passes, and tells nothing about a message that is cut off.
// The tokenizer checks each token and that brackets match. The scanner checks the order of the tokens.
type scanner struct {
	message
	text   []byte
	tokens *fastjson.Tokenizer
	next   expectation
	// isObject tells, for each depth that is open, an object from an array.
	isObject [policy.MaxNesting + 1]bool
	depth    int
	// member is where the top-level value being read belongs, or nil. That value starts at start.
	member *[]byte
	start  int
	// atResultType is set between the key resultType of the result and its value.
	atResultType bool
}

// scan reads one message.
func scan(text []byte) message {
	if !bytes.HasPrefix(text, []byte("{")) {
		return message{flaw: errNotJSON}
	}
	s := scanner{text: text, tokens: fastjson.NewTokenizer(text), next: aValue}
	for s.flaw == nil && s.tokens.Next() {
		s.flaw = s.step()
	}
	if s.flaw == nil && (s.tokens.Err != nil || s.next != 0) {
		s.flaw = errNotJSON
	}
	if s.flaw != nil && s.id == nil && (s.result != nil || s.failure != nil) {
		s.id = idAtEnd(text)
	}
	return s.message
}

// step takes one token.
func (s *scanner) step() error {
	first := s.tokens.Value[0]
	switch {
	case first == ':' && s.next&aColon != 0:
		s.next = aValue
	case first == ',' && s.next&aComma != 0:
		s.next = s.item()
	case (first == '}' || first == ']') && s.next&aClose != 0:
		s.depth--
		s.endValue()
	case first == '"' && s.next&aKey != 0:
		return s.key()
	case (first == '{' || first == '[' || s.tokens.Delim == 0) && s.next&aValue != 0:
		return s.value()
	default:
		return errNotJSON
	}
	return nil
}

// item returns what an item of the innermost object or array starts with.
func (s *scanner) item() expectation {
	if s.isObject[s.depth] {
		return aKey
	}
	return aValue
}

func (s *scanner) key() error {
	s.next = aColon
	switch {
	case s.depth == 1:
		s.member = s.memberNamed(s.tokens.String())
		if s.member == nil {
			return nil
		}
		if *s.member != nil {
			return errNotJSONRPC
		}
		*s.member = []byte{}
	case s.depth == 2 && s.member == &s.result:
		s.atResultType = string(s.tokens.String()) == "resultType"
	}
	return nil
}

func (s *scanner) memberNamed(name []byte) *[]byte {
	switch string(name) {
	case "jsonrpc":
		return &s.version
	case "id":
		return &s.id
	case "method":
		return &s.method
	case "params":
		return &s.params
	case "result":
		return &s.result
	case "error":
		return &s.failure
	}
	return nil
}

// value takes the first token of a value.
func (s *scanner) value() error {
	if s.depth == 1 {
		s.start = s.offset() - len(s.tokens.Value)
	}
	if s.atResultType {
		s.atResultType = false
		s.checkResultType()
	}
	if s.tokens.Delim == 0 {
		s.endValue()
		return nil
	}
	if s.depth == policy.MaxNesting {
		return errTooDeep
	}
	s.depth++
	s.isObject[s.depth] = s.tokens.Delim == '{'
	s.next = s.item() | aClose
	return nil
}

func (s *scanner) endValue() {
	s.next = aComma | aClose
	switch {
	case s.depth == 0:
		s.next = 0
	case s.depth == 1 && s.member != nil:
		end := s.offset()
		*s.member = s.text[s.start:end:end]
	}
}

func (s *scanner) checkResultType() {
	name := ""
	if s.tokens.Value[0] == '"' {
		name = string(s.tokens.String())
	}
	switch name {
	case "complete":
	case "input_required":
		s.incomplete = errInputRequired
	default:
		s.incomplete = errIncomplete
	}
}

// offset returns where the current token ends.
func (s *scanner) offset() int { return len(s.text) - s.tokens.Remaining() }

// idAtEnd finds the id among the last members of a flawed message, where the TypeScript SDK puts it.
func idAtEnd(text []byte) []byte {
	const searchedBytes = 128
	found := lastID().FindSubmatch(text[max(len(text)-searchedBytes, 0):])
	if found == nil {
		return nil
	}
	return found[1]
}

// lastID is compiled when it is first needed, so that it does not slow a server's start.
var lastID = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`,\s*"id"\s*:\s*(\d+)\s*(?:,\s*"jsonrpc"\s*:\s*"2\.0"\s*)?\}$`)
})

// ParseInPlace decodes valid JSON. The raw messages in the result are parts of data.
func ParseInPlace[T any](data []byte, into *T) error {
	_, err := fastjson.Parse(data, into, fastjson.DontMatchCaseInsensitiveStructFields|fastjson.DontCopyRawMessage)
	return err
}
