// Package files is the built-in file tools. They see only guarded handles, so
// nothing here decides what may be touched.
package files

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// printable quotes a name that could pass for more than one line of a listing.
func printable(name string) string {
	if isPlainASCII(name) || utf8.ValidString(name) && !strings.ContainsFunc(name, func(r rune) bool { return unicode.IsControl(r) || r == '\u2028' || r == '\u2029' }) {
		return name
	}
	return strconv.Quote(name)
}

func isPlainASCII(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}

// readable replaces the bytes that a reply cannot carry.
func readable(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
