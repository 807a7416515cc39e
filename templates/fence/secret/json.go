package secret

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"strings"
)

// BlankJSON blanks what the strings, keys and numbers of valid JSON mean, however they are escaped.
// A number that holds a value becomes a string. All else keeps its bytes, and JSON with no value is returned itself.
func (s *Set) BlankJSON(valid []byte) []byte {
	if s.IsEmpty() || !s.mayBeIn(valid) {
		return valid
	}
	// The tokens are found by hand, since a decoder would not keep the bytes of the others.
	var blanked []byte
	copied := 0
	for at := 0; at < len(valid); {
		end := tokenEnd(valid, at)
		if end == at {
			at++
			continue
		}
		text := decodeToken(valid[at:end])
		if replaced := s.Blank(text); replaced != text {
			blanked = append(blanked, valid[copied:at]...)
			blanked = append(blanked, `"`+escapeForJSON(replaced)+`"`...)
			copied = end
		}
		at = end
	}
	if blanked == nil {
		return valid
	}
	return append(blanked, valid[copied:]...)
}

// mayBeIn rules out most JSON without decoding it. An anchor is there as it is, unless one of its characters is escaped.
func (s *Set) mayBeIn(valid []byte) bool {
	for _, p := range s.patterns {
		if bytes.Contains(valid, []byte(p.anchor)) {
			return true
		}
	}
	return escapesPlainCharacter(valid)
}

// escapesPlainCharacter reports whether the JSON may have an escape such as \u0041, which libraries do not write.
func escapesPlainCharacter(valid []byte) bool {
	for {
		_, rest, found := bytes.Cut(valid, []byte(`\u00`))
		if !found || len(rest) < 2 {
			return false
		}
		var character [1]byte
		_, err := hex.Decode(character[:], rest[:2])
		if err == nil && isPlain(character[0]) {
			return true
		}
		valid = rest
	}
}

// tokenEnd returns the end of the string or number that starts at the offset. If neither does, it returns the offset.
func tokenEnd(valid []byte, start int) int {
	end := start
	switch first := valid[start]; {
	case first == '"':
		end++
		for end < len(valid) && valid[end] != '"' {
			if valid[end] == '\\' {
				end++
			}
			end++
		}
		return min(end+1, len(valid))
	case first == '-' || '0' <= first && first <= '9':
		for end < len(valid) && strings.IndexByte("0123456789+-.eE", valid[end]) >= 0 {
			end++
		}
	}
	return end
}

// decodeToken returns the text of a string, or a number as it is written.
func decodeToken(token []byte) string {
	if bytes.IndexByte(token, '\\') < 0 {
		return string(bytes.Trim(token, `"`))
	}
	var text string
	if err := json.Unmarshal(token, &text); err != nil {
		return string(token) // The JSON was not valid. A value in it is still blanked.
	}
	return text
}

// escapeForJSON escapes a text for a JSON string. It leaves <, > and & as they are, since a model reads them.
func escapeForJSON(text string) string { return inJSON(text, isSeparator) }
