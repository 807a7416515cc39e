package upstream

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	fastjson "github.com/segmentio/encoding/json"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

const (
	// maxParts bounds the blocks and members of a result, and so the memory that it takes once it is split up.
	maxParts = 10_000
	// reservedMeta starts the keys of _meta with which an upstream speaks of itself and its connection.
	reservedMeta = "io.modelcontextprotocol/"
)

var (
	errMalformed  = errors.New("the upstream's answer is not the result of a tool")
	errTooComplex = errors.New("the upstream's answer has too many parts")
)

// resultReader splits a result in one pass. Decoding it level by level would read a long text three times.
type resultReader struct {
	text   []byte
	tokens *fastjson.Tokenizer
	parts  int

	relayed guard.Relayed
	isError bool
}

// parseResult splits a valid JSON object into the parts that are passed on. They are parts of raw.
func parseResult(raw []byte) (guard.Result, error) {
	r := &resultReader{text: raw, tokens: fastjson.NewTokenizer(raw)}
	r.next()
	if err := r.eachMember(r.readMember); err != nil {
		return guard.Result{}, err
	}
	return guard.Result{Relayed: &r.relayed, IsError: r.isError}, nil
}

func (r *resultReader) readMember(name string) error {
	switch {
	case string(r.tokens.Value) == "null":
		// A null member counts as absent.
	case name == "content":
		return r.readBlocks()
	case name == "structuredContent":
		r.relayed.Structured = r.value()
	case name == "isError":
		if r.tokens.Kind().Class() != fastjson.Bool {
			return errMalformed
		}
		r.isError = r.tokens.Bool()
	case name == "_meta":
		return r.eachMember(r.readMeta)
	case isOwnMember(name):
		r.value()
	default:
		return r.keep(&r.relayed.Others, name)
	}
	return nil
}

func (r *resultReader) readMeta(key string) error {
	if strings.HasPrefix(key, reservedMeta) {
		r.value()
		return nil
	}
	return r.keep(&r.relayed.Meta, key)
}

// keep adds the current value to the members.
func (r *resultReader) keep(members *map[string]json.RawMessage, name string) error {
	if *members == nil {
		*members = map[string]json.RawMessage{}
	}
	(*members)[name] = r.value()
	return r.countPart()
}

func (r *resultReader) countPart() error {
	r.parts++
	if r.parts > maxParts {
		return errTooComplex
	}
	return nil
}

func (r *resultReader) readBlocks() error {
	if r.tokens.Delim != '[' {
		return errMalformed
	}
	for r.next() && r.tokens.Delim != ']' {
		start := r.start()
		var block guard.Block
		err := r.eachMember(func(name string) error {
			if name == "type" && r.tokens.Kind().Class() == fastjson.String {
				block.Type = string(r.tokens.String())
			}
			r.value()
			return nil
		})
		if err != nil || block.Type == "" {
			return errMalformed
		}
		if err := r.countPart(); err != nil {
			return err
		}
		block.JSON = r.text[start:r.end()]
		r.relayed.Blocks = append(r.relayed.Blocks, block)
	}
	return nil
}

// eachMember reads the object that starts at the current token. read is called at the first token of each value, and must go to its last.
func (r *resultReader) eachMember(read func(name string) error) error {
	if r.tokens.Delim != '{' {
		return errMalformed
	}
	for r.next() && r.tokens.Delim != '}' {
		name := string(r.tokens.String())
		r.next()
		if err := read(name); err != nil {
			return err
		}
	}
	return nil
}

// value returns the value that starts at the current token, and goes to its last token.
func (r *resultReader) value() json.RawMessage {
	start := r.start()
	depth := 0
	for {
		switch r.tokens.Delim {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		if depth == 0 || !r.next() {
			return r.text[start:r.end()]
		}
	}
}

// next goes to the next token that is no comma or colon, and reports whether there is one.
func (r *resultReader) next() bool {
	for r.tokens.Next() {
		if r.tokens.Delim != ',' && r.tokens.Delim != ':' {
			return true
		}
	}
	return false
}

// start and end return the offsets of the current token.
func (r *resultReader) start() int { return r.end() - len(r.tokens.Value) }

func (r *resultReader) end() int { return len(r.text) - r.tokens.Remaining() }

// ownMembers are those that only this server may set in a result. With the last three, an upstream could put a question to the user.
var ownMembers = []string{"content", "structuredContent", "isError", "_meta", "resultType", "inputRequests", "requestState"}

// isOwnMember ignores letter case, as some clients' decoders do.
func isOwnMember(name string) bool {
	return slices.ContainsFunc(ownMembers, func(own string) bool { return strings.EqualFold(name, own) })
}

// detach replaces each part of the result with a copy.
func detach(relayed *guard.Relayed) {
	for i, block := range relayed.Blocks {
		relayed.Blocks[i].JSON = bytes.Clone(block.JSON)
	}
	relayed.Structured = bytes.Clone(relayed.Structured)
	for _, members := range []map[string]json.RawMessage{relayed.Meta, relayed.Others} {
		for name, value := range members {
			members[name] = bytes.Clone(value)
		}
	}
}
