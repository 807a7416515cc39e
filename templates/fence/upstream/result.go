package upstream

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"strings"

	fastjson "github.com/segmentio/encoding/json"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

const (
	// maxBlocks and maxMembers bound the memory that a result takes once it is split up.
	maxBlocks  = 10_000
	maxMembers = 10_000
	// reservedMeta starts the keys of _meta with which an upstream speaks of itself and its connection.
	reservedMeta = "io.modelcontextprotocol/"
)

var (
	errMalformed  = errors.New("the upstream's answer is not the result of a tool")
	errTooComplex = errors.New("the upstream's answer has too many parts")
)

// parseResult splits a valid JSON object into the parts that are passed on. They are parts of raw.
func parseResult(raw []byte) (guard.Result, error) {
	if hasTooManyParts(raw) {
		return guard.Result{}, errTooComplex
	}
	var members map[string]json.RawMessage
	if parseInPlace(raw, &members) != nil {
		return guard.Result{}, errMalformed
	}
	relayed := &guard.Relayed{}
	result := guard.Result{Relayed: relayed}
	var err error
	for name, value := range members {
		switch {
		case string(value) == "null":
		case name == "content":
			relayed.Blocks, err = parseBlocks(value)
		case name == "structuredContent":
			relayed.Structured = value
		case name == "isError":
			err = parseInPlace(value, &result.IsError)
		case name == "_meta":
			err = parseInPlace(value, &relayed.Meta)
			maps.DeleteFunc(relayed.Meta, func(key string, _ json.RawMessage) bool { return strings.HasPrefix(key, reservedMeta) })
		case !isOurs(name):
			if relayed.Others == nil {
				relayed.Others = map[string]json.RawMessage{}
			}
			relayed.Others[name] = value
		}
		if err != nil {
			return guard.Result{}, errMalformed
		}
	}
	return result, nil
}

// ownMembers are those that only this server may set in a result. With the last three, an upstream could put a question to the user.
var ownMembers = []string{"content", "structuredContent", "isError", "_meta", "resultType", "inputRequests", "requestState"}

// isOurs ignores letter case, as some clients' decoders do.
func isOurs(name string) bool {
	for _, own := range ownMembers {
		if strings.EqualFold(name, own) {
			return true
		}
	}
	return false
}

// hasTooManyParts counts the members of the result, and the items of its content and _meta, without keeping them.
func hasTooManyParts(raw []byte) bool {
	// A text with few commas cannot have many parts, and most do not need the slower count.
	if bytes.Count(raw, []byte(",")) < maxMembers {
		return false
	}
	var member string
	for tokens := fastjson.NewTokenizer(raw); tokens.Next(); {
		switch {
		case tokens.Depth == 1 && tokens.Index >= maxMembers:
			return true
		case tokens.Depth == 1 && tokens.IsKey:
			member = string(tokens.String())
		case tokens.Depth == 2 && tokens.Index >= maxBlocks && (member == "content" || member == "_meta"):
			return true
		}
	}
	return false
}

func parseBlocks(content []byte) ([]guard.Block, error) {
	var items []json.RawMessage
	if err := parseInPlace(content, &items); err != nil {
		return nil, err
	}
	blocks := make([]guard.Block, len(items))
	for i, item := range items {
		var fields struct {
			Type string `json:"type"`
		}
		if parseInPlace(item, &fields) != nil || fields.Type == "" {
			return nil, errMalformed
		}
		blocks[i] = guard.Block{Type: fields.Type, JSON: item}
	}
	return blocks, nil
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

// parseInPlace decodes JSON. The raw messages in the result are parts of data.
func parseInPlace[T any](data []byte, into *T) error {
	_, err := fastjson.Parse(data, into, fastjson.DontMatchCaseInsensitiveStructFields|fastjson.DontCopyRawMessage)
	return err
}
