package policy

import (
	"bytes"
	"encoding/json"

	// The MCP SDK's own decoder. It scans a long string several times as fast as the standard one.
	fastjson "github.com/segmentio/encoding/json"
)

// ValidJSON is [json.Valid], with its limit on nesting, which the fast scanner lacks.
func ValidJSON(text []byte) bool {
	const deepest = 10_000
	if bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > deepest {
		return json.Valid(text)
	}
	return fastjson.Valid(text)
}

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
