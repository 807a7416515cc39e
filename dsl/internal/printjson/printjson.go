// Package printjson writes JSON for people to read, with "<", ">" and "&" as themselves.
package printjson

import (
	"encoding/json"
	"io"
	"strings"

	"github.com/fencegen/fencegen/templates/escape"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Write writes the value with indentation, whole or not at all.
// It also escapes the characters that the encoder leaves alone and a terminal would obey or hide.
func Write[T any](w io.Writer, value T) error {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	var out strings.Builder
	out.Grow(encoded.Len())
	for line := range strings.Lines(encoded.String()) {
		out.WriteString(escape.Printable(strings.TrimSuffix(line, "\n")))
		out.WriteByte('\n')
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// Compact returns the value on one line. It is for values that always encode, such as strings and decoded JSON.
// Unlike [Write], it does not make the text safe for a terminal.
func Compact[T any](value T) policy.JSON {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return policy.JSON(strings.TrimSuffix(encoded.String(), "\n"))
}
