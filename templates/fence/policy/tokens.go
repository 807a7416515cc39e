package policy

import (
	"bytes"
	"encoding/json"
	"strconv"
	"unicode"
	"unicode/utf16"

	// The MCP SDK's own decoder. It scans a long string several times as fast as the standard one.
	fastjson "github.com/segmentio/encoding/json"
)

// MaxNesting bounds the depth of JSON, since the SDK's cost of decoding it grows with depth times size.
const MaxNesting = 100

// NestsTooDeep reports whether the text nests deeper than MaxNesting. It stops at the first thing that is not JSON.
func NestsTooDeep(text []byte) bool {
	// Counting is much faster than reading, and settles it for most texts.
	if bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) <= MaxNesting {
		return false
	}
	t := fastjson.NewTokenizer(text)
	for t.Next() {
		if t.Depth >= MaxNesting && (t.Delim == '[' || t.Delim == '{') {
			return true
		}
	}
	return false
}

// ValidJSON is [json.Valid] for text that does not nest too deep.
func ValidJSON(text []byte) bool { return !NestsTooDeep(text) && fastjson.Valid(text) }

// unicodeEscapeLength is that of an escape such as \u00e9.
const unicodeEscapeLength = 6

// hasLoneSurrogate finds an escape that encoding/json would silently turn into
// U+FFFD, so that a file would get other text, or another name, than was sent.
func hasLoneSurrogate(raw []byte) bool {
	for {
		backslash := bytes.IndexByte(raw, '\\')
		if backslash < 0 {
			return false
		}
		raw = raw[backslash:]
		// Skip the escaped character too, since it may be a backslash.
		skip := 2
		if first := escapedCodeUnit(raw); utf16.IsSurrogate(first) {
			second := escapedCodeUnit(raw[unicodeEscapeLength:])
			if utf16.DecodeRune(first, second) == unicode.ReplacementChar {
				return true
			}
			skip = 2 * unicodeEscapeLength
		}
		raw = raw[min(skip, len(raw)):]
	}
}

// escapedCodeUnit returns the UTF-16 code unit of the escape at the start of the text, or 0 if there is none.
func escapedCodeUnit(text []byte) rune {
	if len(text) < unicodeEscapeLength || !bytes.HasPrefix(text, []byte(`\u`)) {
		return 0
	}
	code, _ := strconv.ParseUint(string(text[2:unicodeEscapeLength]), 16, 16)
	return rune(code)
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
