package policy

import (
	"encoding/json"

	// The MCP SDK's own decoder. It scans a long string several times as fast as the standard one.
	fastjson "github.com/segmentio/encoding/json"
)

// MaxNesting bounds the depth of JSON, since the SDK's cost of decoding it grows with depth times size.
const MaxNesting = 100

// NestsTooDeep reads as much of the text as is JSON.
func NestsTooDeep(text []byte) bool {
	for t := fastjson.NewTokenizer(text); t.Next(); {
		if t.Depth >= MaxNesting && (t.Delim == '[' || t.Delim == '{') {
			return true
		}
	}
	return false
}

// ValidJSON is [json.Valid] for text that does not nest too deep.
func ValidJSON(text []byte) bool { return !NestsTooDeep(text) && fastjson.Valid(text) }

// tokens reads valid JSON.
type tokens struct{ *fastjson.Tokenizer }

func newTokens(text []byte) tokens { return tokens{fastjson.NewTokenizer(text)} }

// next is [json.Decoder.Token], with numbers as text. It leaves out commas and colons.
func (t tokens) next() json.Token {
	for t.Next() {
		switch t.Kind().Class() {
		case fastjson.String:
			return string(t.String())
		case fastjson.Num:
			return json.Number(t.Value)
		case fastjson.Bool:
			return t.Bool()
		case fastjson.Null:
			return nil
		}
		if t.Delim != ',' && t.Delim != ':' {
			return t.Delim
		}
	}
	return nil
}

// skipValue passes over the next value, with all that it holds.
func (t tokens) skipValue() {
	depth := 0
	for t.Next() {
		switch t.Delim {
		case ',', ':':
			continue
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		}
		if depth == 0 {
			return
		}
	}
}
