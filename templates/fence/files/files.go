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
	if utf8.ValidString(name) && !strings.ContainsFunc(name, func(r rune) bool { return unicode.IsControl(r) || r == '\u2028' || r == '\u2029' }) {
		return name
	}
	return strconv.Quote(name)
}
