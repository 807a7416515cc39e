package generator

import (
	"encoding/json"
	"reflect"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// A locked schema or description can have thousands of characters. This file writes one as a sum of
// short strings, a line for each. The sum is the text itself, byte for byte.

// mostLines keeps the sum within the depth of expressions that Go's tools take.
const mostLines = 2000

// lockedText returns the code of a field of a [policy.Definition].
func lockedText(field reflect.Value) string {
	if field.Type() == reflect.TypeFor[policy.JSON]() {
		return sumOf(jsonLines("", field.String(), ""))
	}
	return sumOf(proseLines(field.String()))
}

// sumOf returns the code of the pieces joined. If there are several, the first is empty, so that all the others line up.
func sumOf(pieces []string) string {
	if len(pieces) <= 1 || len(pieces) > mostLines {
		return quote(strings.Join(pieces, ""))
	}
	code := []string{`""`}
	for _, piece := range pieces {
		code = append(code, quote(piece))
	}
	return strings.Join(code, " +\n")
}

// proseLines cuts a text after each line break, and after a space where a line would be too long.
func proseLines(text string) []string {
	var pieces []string
	for line := range strings.Lines(text) {
		piece := ""
		for word := range strings.SplitAfterSeq(line, " ") {
			if piece != "" && len(piece)+len(word) > longestLine {
				pieces = append(pieces, piece)
				piece = ""
			}
			piece += word
		}
		pieces = append(pieces, piece)
	}
	return pieces
}

// jsonLines cuts a JSON value that is too long for a line between its members, and does the same inside each.
// before and after are the text that shares the value's first and last line.
func jsonLines(before, value, after string) []string {
	whole := before + value + after
	if len(whole) <= longestLine {
		return []string{whole}
	}
	members := membersOf(value)
	if len(members) == 0 {
		return proseLines(whole)
	}
	pieces := []string{before + value[:1]}
	start := 1
	for _, m := range members {
		end := m.end
		if value[end] == ',' {
			end++
		}
		pieces = append(pieces, jsonLines(value[start:m.start], value[m.start:m.end], value[m.end:end])...)
		start = end
	}
	return append(pieces, value[start:]+after)
}

// span is where a value lies in a JSON text.
type span struct{ start, end int }

// membersOf finds the values of an object or an array. It returns nil for any other text.
func membersOf(value string) []span {
	isObject := strings.HasPrefix(value, "{")
	if !isObject && !strings.HasPrefix(value, "[") || !json.Valid([]byte(value)) {
		return nil
	}
	// The text is valid, so the decoder returns no error.
	decoder := json.NewDecoder(strings.NewReader(value))
	_, _ = decoder.Token()
	var members []span
	for decoder.More() {
		if isObject {
			_, _ = decoder.Token()
		}
		var member json.RawMessage
		_ = decoder.Decode(&member)
		end := int(decoder.InputOffset())
		members = append(members, span{start: end - len(member), end: end})
	}
	return members
}
